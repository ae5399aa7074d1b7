"""Explanations of single patients, on this machine alone."""

import pandas as pd

from wardlink_client.explaining.lime import representative_patients
from wardlink_client.prediction import Predictor
from wardlink_client.sources import load_rows
from wardlink_client.tables.reading import TableSource


def explain(model: Predictor, table: TableSource, pick: int = 5, features: int = 5, seed: int = 0) -> pd.DataFrame:
    """Pick a few of the table's patients whose LIME explanations together cover what matters to the model.

    A feature's `weight` is how much the patient's own value raises their score, against other patients' values.
    """
    rows = load_rows(table, model.model.study, "The table" if isinstance(table, pd.DataFrame) else str(table))
    return representative_patients(model.model, rows, pick, features, seed)
