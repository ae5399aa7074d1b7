"""The study file: what a hospital approves."""

from wardlink_common.study.definition import Study
from wardlink_common.study.loading import load_study

__all__ = ["Study", "load_study"]
