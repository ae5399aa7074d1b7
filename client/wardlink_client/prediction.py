"""Scores new patients with a saved model, on this machine alone."""

import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardlink_client.tables.features import read_terms
from wardlink_client.tables.reading import TableSource, read_table
from wardlink_common.model_file import Model

ROWS_AT_ONCE = 20_000


class PredictionWarning(UserWarning):
    """The result is usable, but something about it needs saying."""


@dataclass(frozen=True)
class Predictor:
    model: Model

    def predict(self, table: TableSource, learners: bool = False) -> pd.DataFrame:
        """One row per input row, in order: the id, `risk` by the horizon, and `score` (higher is worse).

        With `learners`, also `score_LEARNER` for each learner. A DataFrame's index is kept.
        """
        study, fitted = self.model.study, self.model.fitted
        source = read_table(table, "The table" if isinstance(table, pd.DataFrame) else str(table))
        ids = source.column(study.id)
        tallies: Counter[str] = Counter()
        terms = read_terms(source, study, tallies)
        for what, count in tallies.items():
            warnings.warn(f"{what} ({count} of {len(terms)} rows).", PredictionWarning, stacklevel=2)
        batches = np.array_split(terms, len(terms) // ROWS_AT_ONCE + 1)
        scores = np.hstack([fitted.ensemble.learner_scores(batch) for batch in batches])
        score = fitted.ensemble.weights @ scores
        if fitted.curve is None:
            message = "The risk is not estimable: no training patient was followed to the horizon."
            warnings.warn(message, PredictionWarning, stacklevel=2)
        risk = np.full(len(score), np.nan) if fitted.curve is None else fitted.curve.risk(score)
        columns = {study.id: ids.to_numpy(), "risk": risk, "score": score}
        if learners:
            columns |= {f"score_{name}": row for name, row in zip(fitted.ensemble.names, scores, strict=True)}
        return pd.DataFrame(columns, index=table.index if isinstance(table, pd.DataFrame) else None)
