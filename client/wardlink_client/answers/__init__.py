"""The true answer to each kind of question, before the gate perturbs and releases it."""

from wardlink_client.answers.registry import ANSWERS
from wardlink_common.discovery import import_all

__all__ = ["ANSWERS"]
import_all(__name__)
import_all("wardlink_common.models")  # a kind of record is readable once its module is imported
