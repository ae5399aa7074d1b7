import numpy as np
import pytest

from wardlink_common.clinical.elixhauser import GROUPS, code_groups
from wardlink_common.clinical.scores import SCORES

CRB = [
    ("confusion", {}, {0: 0, 1: 1}),
    ("respiratory_rate", {}, {29: 0, 30: 1}),
    ("systolic", {}, {89: 1, 90: 0}),
    ("diastolic", {}, {60: 1, 61: 0}),
    ("diastolic", {"systolic": 80}, {60: 1, 61: 1}),
    ("age", {}, {64: 0, 65: 1}),
]
# For each part: the other parts that are given, and the points on both sides of every threshold.
THRESHOLDS = {
    "sofa": [
        ("pf_ratio", {"ventilated": 1}, {400: 0, 399: 1, 300: 1, 299: 2, 200: 2, 199: 3, 100: 3, 99: 4}),
        ("ventilated", {"pf_ratio": 99}, {0: 2, 1: 4}),
        ("ventilated", {"pf_ratio": 199}, {0: 2, 1: 3}),
        ("platelets", {}, {150: 0, 149: 1, 100: 1, 99: 2, 50: 2, 49: 3, 20: 3, 19: 4}),
        ("bilirubin", {}, {1.19: 0, 1.2: 1, 1.99: 1, 2: 2, 5.99: 2, 6: 3, 11.99: 3, 12: 4}),
        ("mean_pressure", {}, {70: 0, 69: 1}),
        ("dopamine", {}, {0: 0, 0.1: 2, 5: 2, 5.1: 3, 15: 3, 15.1: 4}),
        ("dobutamine", {"mean_pressure": 60}, {0: 1, 0.1: 2, 30: 2}),
        ("epinephrine", {}, {0: 0, 0.01: 3, 0.1: 3, 0.11: 4}),
        ("norepinephrine", {"epinephrine": 0}, {0: 0, 0.01: 3, 0.1: 3, 0.11: 4}),
        ("gcs", {}, {15: 0, 14: 1, 13: 1, 12: 2, 10: 2, 9: 3, 6: 3, 5: 4}),
        ("creatinine", {}, {1.19: 0, 1.2: 1, 1.99: 1, 2: 2, 3.49: 2, 3.5: 3, 4.99: 3, 5: 4}),
        ("urine", {"creatinine": 2}, {500: 2, 499: 3, 200: 3, 199: 4}),
    ],
    "news": [
        ("respiratory_rate", {}, {8: 3, 9: 1, 11: 1, 12: 0, 20: 0, 21: 2, 24: 2, 25: 3, 8.4: 3, 8.6: 1}),
        ("spo2", {}, {91: 3, 92: 2, 93: 2, 94: 1, 95: 1, 96: 0}),
        ("oxygen", {}, {0: 0, 1: 2}),
        ("systolic", {}, {90: 3, 91: 2, 100: 2, 101: 1, 110: 1, 111: 0, 219: 0, 220: 3}),
        ("heart_rate", {}, {40: 3, 41: 1, 50: 1, 51: 0, 90: 0, 91: 1, 110: 1, 111: 2, 130: 2, 131: 3}),
        ("temperature", {}, {35: 3, 35.1: 1, 36: 1, 36.1: 0, 38: 0, 38.1: 1, 39: 1, 39.1: 2}),
        ("not_alert", {"oxygen": 1}, {0: 2, 1: 5}),
    ],
    "crb65": CRB,
    "curb65": [*CRB, ("urea", {}, {7: 0, 7.01: 1})],
    "scmi": [
        ("age", {}, {69: 0, 70: 2, 79: 2, 80: 5}),
        ("altered_mental_status", {}, {0: 0, 1: 5}),
        ("icu_beds", {}, {50: 6, 51: 0}),
        ("ph", {}, {7.2: 6, 7.21: 0}),
        ("creatinine", {}, {1.99: 0, 2: 2}),
        ("creatinine", {"renal_replacement": 1}, {1.99: 2, 2: 2}),
        ("renal_replacement", {}, {0: 0, 1: 2}),
        ("lactate", {}, {2: 0, 2.01: 2}),
        ("pf_ratio", {}, {100: 1, 101: 0}),
        ("sodium", {}, {145: 0, 146: 1}),
        ("urine", {}, {200: 1, 201: 0}),
        ("cardiovascular_comorbidity", {"age": 80}, {0: 5, 1: 7}),
    ],
}


@pytest.mark.parametrize("name", SCORES)
def test_both_sides_of_every_threshold(name):
    score = SCORES[name]
    assert {part for part, _, _ in THRESHOLDS[name]} == set(score.parts)
    for part, others, points in THRESHOLDS[name]:
        parts = {other: np.full(len(points), others.get(other, np.nan)) for other in score.parts}
        assert score.points(parts | {part: np.array(list(points), float)}).tolist() == list(points.values()), part


@pytest.mark.parametrize(
    ("code", "groups"),
    [
        ("I50.9", ["heart_failure"]),
        ("i5023", ["heart_failure"]),
        ("I42.4", []),
        ("I42.5", ["heart_failure"]),
        ("I42.6", ["heart_failure", "alcohol_abuse"]),
        ("I11.0", ["heart_failure", "hypertension_complicated"]),
        ("C00", ["solid_tumour"]),
        ("C27", []),
        ("K25.7", ["peptic_ulcer"]),
        ("B22.1", ["aids_hiv"]),
        ("B23", []),
        ("E86.0", ["fluid_electrolyte"]),
    ],
)
def test_elixhauser_groups(code, groups):
    assert len(GROUPS) == 31
    assert [name for bit, name in enumerate(GROUPS) if code_groups(code) >> bit & 1] == groups


@pytest.mark.parametrize("code", ["428.0", "E860.0", "sepsis"])
def test_other_codes_are_told_from_icd10(code):
    assert code_groups(code) is None
