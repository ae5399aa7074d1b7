"""Severity scores. A part that is NaN fails every comparison, and so counts as normal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Flags, Floats

Parts = Mapping[str, Floats]


def _grade(*conditions: Flags) -> Floats:
    """The position, from 1, of the last condition that holds; 0 if none does."""
    return np.asarray(np.max([points * holds for points, holds in enumerate(conditions, 1)], axis=0), np.float64)


def _total(*points: NDArray[Any]) -> Floats:
    return np.asarray(np.sum(points, axis=0), np.float64)


def sofa(parts: Parts) -> Floats:
    ratio, ventilated = parts["pf_ratio"], parts["ventilated"] > 0
    platelets, bilirubin, gcs = parts["platelets"], parts["bilirubin"], parts["gcs"]
    creatinine, urine, dopamine = parts["creatinine"], parts["urine"], parts["dopamine"]
    adrenergic = np.fmax(parts["epinephrine"], parts["norepinephrine"])
    return _total(
        _grade(ratio < 400, ratio < 300, (ratio < 200) & ventilated, (ratio < 100) & ventilated),
        _grade(platelets < 150, platelets < 100, platelets < 50, platelets < 20),
        _grade(bilirubin >= 1.2, bilirubin >= 2, bilirubin >= 6, bilirubin >= 12),
        _grade(
            parts["mean_pressure"] < 70,
            (dopamine > 0) | (parts["dobutamine"] > 0),
            (dopamine > 5) | (adrenergic > 0),
            (dopamine > 15) | (adrenergic > 0.1),
        ),
        _grade(gcs < 15, gcs < 13, gcs < 10, gcs < 6),
        _grade(
            creatinine >= 1.2, creatinine >= 2, (creatinine >= 3.5) | (urine < 500), (creatinine >= 5) | (urine < 200)
        ),
    )


def news(parts: Parts) -> Floats:
    """A value between two of the chart's bands, such as a mean, scores as the nearer one."""
    breaths, spo2, systolic, pulse = (
        np.floor(parts[name] + 0.5) for name in ("respiratory_rate", "spo2", "systolic", "heart_rate")
    )
    tenths = np.floor(10 * parts["temperature"] + 0.5)
    return _total(
        _grade(breaths <= 11, breaths <= 8, breaths <= 8),
        _grade(breaths >= 21, breaths >= 21, breaths >= 25),
        _grade(spo2 <= 95, spo2 <= 93, spo2 <= 91),
        2.0 * (parts["oxygen"] > 0),
        _grade(systolic <= 110, systolic <= 100, (systolic <= 90) | (systolic >= 220)),
        _grade((pulse <= 50) | (pulse >= 91), pulse >= 111, (pulse <= 40) | (pulse >= 131)),
        _grade((tenths <= 360) | (tenths >= 381), tenths >= 391, tenths <= 350),
        3.0 * (parts["not_alert"] > 0),
    )


def crb65(parts: Parts) -> Floats:
    low_pressure = (parts["systolic"] < 90) | (parts["diastolic"] <= 60)
    return _total(parts["confusion"] > 0, parts["respiratory_rate"] >= 30, low_pressure, parts["age"] >= 65)


def curb65(parts: Parts) -> Floats:
    return _total(crb65(parts), parts["urea"] > 7)


def scmi(parts: Parts) -> Floats:
    """The STOP-COVID Mortality Index (Churpek et al., 2021), Table 1."""
    return _total(
        np.select([parts["age"] >= 80, parts["age"] >= 70], [5.0, 2.0]),
        5.0 * (parts["altered_mental_status"] > 0),
        6.0 * (parts["icu_beds"] <= 50),
        6.0 * (parts["ph"] <= 7.2),
        2.0 * ((parts["creatinine"] >= 2) | (parts["renal_replacement"] > 0)),
        2.0 * (parts["lactate"] > 2),
        parts["pf_ratio"] <= 100,
        parts["sodium"] > 145,
        parts["urine"] <= 200,
        2.0 * (parts["cardiovascular_comorbidity"] > 0),
    )


@dataclass(frozen=True)
class SeverityScore:
    points: Callable[[Parts], Floats]
    parts: tuple[str, ...]


def _score(points: Callable[[Parts], Floats], parts: str) -> SeverityScore:
    return SeverityScore(points, tuple(parts.split()))


SCORES = {
    "sofa": _score(
        sofa,
        "pf_ratio ventilated platelets bilirubin mean_pressure dopamine dobutamine epinephrine norepinephrine "
        "gcs creatinine urine",
    ),
    "news": _score(news, "respiratory_rate spo2 oxygen systolic heart_rate temperature not_alert"),
    "curb65": _score(curb65, "confusion urea respiratory_rate systolic diastolic age"),
    "crb65": _score(crb65, "confusion respiratory_rate systolic diastolic age"),
    "scmi": _score(
        scmi,
        "age altered_mental_status icu_beds ph creatinine renal_replacement lactate pf_ratio sodium urine "
        "cardiovascular_comorbidity",
    ),
}
PART_UNITS = {
    **dict.fromkeys(["pf_ratio", "mean_pressure", "systolic", "diastolic"], "mmHg"),
    **dict.fromkeys(["dopamine", "epinephrine", "norepinephrine"], "ug/kg/min"),
    **dict.fromkeys(["bilirubin", "creatinine"], "mg/dL"),
    **dict.fromkeys(["urea", "lactate", "sodium"], "mmol/L"),
    "platelets": "10^9/L",
    "urine": "mL",
    "spo2": "%",
    "temperature": "degC",
    "age": "years",
}
"""The units in which the thresholds are written."""
