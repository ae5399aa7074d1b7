"""The simulation designs of the Michigan paper (its section 5.1): 22 correlated normal covariates."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from wardlink_common.arrays import Flags, Floats
from wardlink_common.study import Study, load_study

COLUMNS = [f"x{number}" for number in range(1, 23)]
Design = Literal["linear", "nonlinear"]


@dataclass(frozen=True)
class Generated:
    table: pd.DataFrame
    """Its column `log_hazard` is the truth, which the study does not list."""
    study: Study


def michigan_cohort(
    design: Design, seed: int, patients: int = 2300, censoring: float = 0.6, missing: float = 0.0
) -> Generated:
    """`censoring` is the share of patients who are censored, and `missing` that of each covariate's values."""
    random = np.random.default_rng(seed)
    x = np.sqrt(0.8) * random.normal(size=(patients, 22)) + np.sqrt(0.2) * random.normal(size=(patients, 1))
    if design == "linear":
        event_log, censor_log = x[:, :12] @ random.uniform(-1, 1, 12), x[:, 9:18] @ random.uniform(-1, 1, 9)
    else:
        event_log, censor_log = _nonlinear(x)
    event_time, censor_time = random.exponential(size=(2, patients)) * np.exp(-np.array([event_log, censor_log]))
    censor_time *= np.quantile(event_time / censor_time, 1 - censoring)
    time = np.minimum(event_time, censor_time)
    if missing:
        x = np.where(_missing_at_random(x, missing, random), np.nan, x)
    table = pd.DataFrame(x, columns=COLUMNS).assign(
        id=np.arange(patients), time=time, event=(event_time <= censor_time).astype(int), log_hazard=event_log
    )
    horizon = float(f"{np.quantile(time, 0.8):.2g}")
    outcome = {
        "kind": "survival",
        "time": "time",
        "event": "event",
        "horizon": horizon,
        "no_event": "censored",
    }
    features: dict[str, object] = {column: {} for column in COLUMNS}
    return Generated(
        table,
        load_study({"name": f"michigan-{design}", "id": "id", "outcome": outcome, "features": features}),
    )


def _missing_at_random(x: Floats, share: float, random: np.random.Generator) -> Flags:
    """The paper's Appendix B: the log odds are linear in the other covariates. It does not give their range."""
    slopes = random.uniform(-0.3, 0.3, (x.shape[1],) * 2) * (1 - np.eye(x.shape[1]))
    tendency = x @ slopes + random.logistic(size=x.shape)
    return np.asarray(tendency > np.quantile(tendency, 1 - share, axis=0))


def _nonlinear(covariates: Floats) -> tuple[Floats, Floats]:
    x = dict(enumerate(covariates.T, 1))
    event = (
        0.3 * np.exp(x[1] - x[2])
        - 0.3 * np.log((x[3] + x[4]) ** 2)
        + 0.25 * np.sin(x[5] * x[6])
        - 0.2 * (x[7] - x[8] + x[9]) ** 2
        - 0.2 * np.abs(x[10] - x[11] + x[12])
    )
    censoring = (
        0.15 * np.sin(x[10] - x[11] + x[12])
        - 0.05 * (x[13] - x[14] + x[15]) ** 2
        + 0.05 * np.exp(x[16] - x[17] + x[18])
    )
    return event, censoring
