"""A site's only event, read from sums over many columns that repeat a few factors."""

import numpy as np
import pytest

from image_support import after_survey, image_study, sites_with_features
from support import cohort
from wardlink_common.models.linear import Linear
from wardlink_common.preprocessing.steps import Preprocessing, Select
from wardlink_common.questions.base import Rows
from wardlink_common.questions.fitting import Gradient
from wardlink_common.questions.imaging import SCORE_NOISE, ScreeningSums

FACTORS, COPIES = 19, 69
COLUMNS = 8 + np.arange(FACTORS * COPIES)


async def screening(federation, rows):
    return (
        SCORE_NOISE
        * (
            await federation.total(
                ScreeningSums(rows=rows, scanned=COLUMNS[-1] + 1, columns=COLUMNS, adjust_for=COLUMNS[:0])
            )
        )[0]
    )


async def gradient(federation, rows):
    form, preprocessing = Linear(columns=len(COLUMNS)), Preprocessing(steps=(Select(columns=COLUMNS),))
    question = Gradient(
        rows=rows, loss="cox", preprocessing=preprocessing, form=form, weights=np.zeros((1, form.size), "f4")
    )
    return -(await federation.total(question))[0, :-1]


def error_of_the_factors(ask):
    table = cohort(patients=600)
    table.loc[table.site == "s0", "event"] = 0
    table.loc[0, ["event", "time"]] = 1, 0.001
    factors = np.random.default_rng(1).normal(size=(600, FACTORS))
    sites = sites_with_features(table, image_study(table, xray={}), np.repeat(factors, COPIES, axis=1))

    async def subtract(federation, survey):
        return await ask(federation, Rows(sites=federation.sites)) - await ask(federation, Rows(sites=("s1", "s2")))

    return np.std(after_survey(subtract, sites).reshape(FACTORS, COPIES).mean(axis=1) - factors[0])


@pytest.mark.parametrize(("ask", "module"), [(screening, "imaging"), (gradient, "fitting")])
def test_averaging_over_repeated_columns(monkeypatch, ask, module):
    assert error_of_the_factors(ask) > 1.5
    monkeypatch.setattr(
        f"wardlink_client.answers.{module}.phantom_shares", lambda question, site, rows, sd: np.zeros(rows)
    )
    assert error_of_the_factors(ask) < 0.5
