"""A site's rows in the study's terms, without outcomes."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wardlink_common.arrays import Floats


@dataclass(frozen=True)
class StudyRows:
    ids: tuple[str, ...]
    """Each row's patient."""
    keys: pd.DataFrame
    """The columns that name a row in an output: the id as it was given, and the day in a daily study."""
    terms: Floats
    numbers: dict[str, Floats]
    texts: dict[str, tuple[str, ...]]
    start: Floats
    """The date of admission, in days since 1970; NaN where the study names no such column."""
    prediction_time: Floats
    """In days after admission. Nothing later may enter the row. Infinite where the study sets none."""
    folder: Path
    """Where the paths of images start from."""
    tallies: Counter[str]
