"""Scores new patients with a saved model, on this machine alone."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wardlink_client.cache import Cache
from wardlink_client.explaining.shapley import explain_rows
from wardlink_client.sources import load_rows
from wardlink_client.tables.reading import TableSource
from wardlink_client.tables.rows import StudyRows
from wardlink_common.errors import DataError
from wardlink_common.imaging.combat import FEWEST_REFERENCE_SCANS, adapted
from wardlink_common.imaging.terms import scanned_term
from wardlink_common.model_file import Model
from wardlink_common.terms import study_terms


class PredictionWarning(UserWarning):
    """The result is usable, but something about it needs saying."""


@dataclass(frozen=True)
class Predictor:
    model: Model

    def predict(self, table: TableSource, learners: bool = False, explain: bool = False) -> pd.DataFrame:
        """One row per input row, in order: the id, `risk` by the horizon, and `score` (higher is worse).

        With `learners`, also `score_LEARNER` for each learner. A DataFrame's index is kept. A daily study
        gives a row per patient-day. A patient who lacks a scan that the study requires gets no values.
        With `explain`, also `reasons`, and a `from_FEATURE` for each feature: with `typical_score` they add up
        to the score.
        """
        study, fitted, rows = self.model.study, self.model.fitted, self._rows(table)
        for what, count in rows.tallies.items():
            warnings.warn(f"{what} ({count}).", PredictionWarning, stacklevel=2)
        scores = fitted.ensemble.learner_scores(rows.terms)
        for scan in study.images.scans() if study.images else ():
            if scan.required:
                scores[:, rows.terms[:, scanned_term(study_terms(study), scan)] == 0] = np.nan
        score = fitted.ensemble.weights @ scores
        if fitted.curve is None:
            message = "The risk is not estimable: no training patient was followed to the horizon."
            warnings.warn(message, PredictionWarning, stacklevel=2)
        risk = np.full(len(score), np.nan) if fitted.curve is None else fitted.curve.risk(score)
        columns = {"risk": risk, "score": score}
        if learners:
            columns |= {f"score_{name}": row for name, row in zip(fitted.ensemble.names, scores, strict=True)}
        result = rows.keys.assign(**columns)
        if explain:
            scored = ~np.isnan(score)
            result = result.join(explain_rows(self.model, rows.terms[scored]).set_axis(result.index[scored]))
        if isinstance(table, pd.DataFrame) and not study.daily:
            result.index = table.index
        return result

    def adapted_to(self, reference: TableSource) -> "Predictor":
        """For a model that harmonises image features: with ComBat fitted to a table of local patients' scans."""
        images = self.model.study.images
        if images is None or images.harmonise == "none":
            raise DataError("This model harmonises no image features, so it has no use for reference patients.")
        terms = self._rows(reference).terms
        fitted = adapted(self.model.fitted, lambda fold: terms, Cache().get, FEWEST_REFERENCE_SCANS)
        return Predictor(replace(self.model, fitted=fitted))

    def _rows(self, table: TableSource) -> StudyRows:
        return load_rows(table, self.model.study, "The table" if isinstance(table, pd.DataFrame) else str(table))
