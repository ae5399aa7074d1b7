"""The two ways in to a site's data: with outcomes for a study, and without them for prediction."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from wardlink_client.cohort import Cohort, read_cohort
from wardlink_client.tables.features import read_extras, read_terms
from wardlink_client.tables.reading import TableSource, read_table
from wardlink_client.tables.rows import StudyRows
from wardlink_common.policy import Policy
from wardlink_common.study import Study


def load_cohort(source: TableSource, study: Study, policy: Policy, label: str) -> Cohort:
    return read_cohort(read_table(source, label), study, policy)


def load_rows(source: TableSource, study: Study, label: str) -> StudyRows:
    table, tallies = read_table(source, label), Counter[str]()
    keys = pd.DataFrame({study.id: table.column(study.id).to_numpy()})
    folder = Path() if isinstance(source, pd.DataFrame) else Path(source).parent
    terms, never = read_terms(table, study, tallies), np.full(len(keys), np.inf)
    numbers, texts = read_extras(table, study)
    return StudyRows(tuple(table.text(study.id)), keys, terms, numbers, texts, never * np.nan, never, folder, tallies)
