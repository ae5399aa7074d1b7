"""The true answer to each kind of question, before the gate perturbs and releases it."""

from wardlink_client.answers import cohort, columns, fitting, scores, trees
from wardlink_client.answers.registry import ANSWERS

__all__ = ["ANSWERS", "cohort", "columns", "fitting", "scores", "trees"]
