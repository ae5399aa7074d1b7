import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import wardlink
from wardlink_client.sources import load_cohort, load_rows
from wardlink_common.errors import DataError
from wardlink_common.policy import Policy
from wardlink_common.study import load_study
from wardlink_common.terms import study_terms

LONG = {"table": "long.csv", "time": "hour", "time_unit": "hours", "variable": "what", "value": "value"}
SUMMARIES = ["first", "last", "second_last", "third_last", "mean", "lowest", "highest", "worst", "count"]
OUTCOME = {"kind": "binary", "event": "died", "time": "hours", "unit": "hours"}


def daily_study(series=None, rows_per_patient=30, daily=None, **keys):
    keys |= {"series": series or {"a": {}}, "rows_per_patient": rows_per_patient, "daily": daily or {}}
    return load_study({"name": "s", "id": "id", "outcome": OUTCOME, **keys})


def export(folder, stays, long, join=(LONG,), **keys):
    stays.to_csv(folder / "stays.csv", index=False)
    long.to_csv(folder / "long.csv", index=False)
    (folder / "site.toml").write_text(tomli_w.dumps({"table": "stays.csv", "join": list(join), **keys}))
    return folder / "site.toml"


def generated(seed, patients=6, values=200):
    random = np.random.default_rng(seed)
    stays = pd.DataFrame(
        {"id": range(patients), "hours": random.integers(25, 200, patients), "died": np.arange(patients) % 2}
    )
    long = pd.DataFrame(
        {
            "id": random.integers(0, patients, values),
            "hour": random.integers(-2, 30, values) * 6,
            "what": random.choice(["a", "b"], values),
            "value": random.normal(size=values).round(2),
        }
    )
    return stays, long


def scored(source, study):
    rows = load_rows(source, study, "north")
    return rows.keys.astype(int).join(pd.DataFrame(rows.terms, columns=[term.name for term in study_terms(study)]))


@pytest.mark.parametrize("window", [{}, {"hours": [-6, 60]}, {"last_hours": 24}])
def test_summaries_agree_with_pandas(tmp_path, window):
    stays, long = generated(0)
    rows = scored(export(tmp_path, stays, long), daily_study({"a": {"take": SUMMARIES, "worst": 0.3, **window}}))
    assert len(rows) == (np.ceil(stays.hours / 24) - 1).sum()
    opens, closes = window.get("hours", (0, np.inf))
    for _, row in rows.iterrows():
        now = 24 * row.day
        inside = long.hour.between(max(opens, now - window.get("last_hours", np.inf)), min(closes, now))
        values = (
            long[inside & (long.id == row.id) & (long.what == "a")]
            .drop_duplicates()
            .sort_values(["hour", "value"])
            .value
        )
        back = [*values[::-1], np.nan, np.nan, np.nan]
        worst = max(sorted(values, reverse=True), key=lambda value: abs(value - 0.3), default=np.nan)
        expected = [[*values, np.nan][0], *back[:3], values.mean(), values.min(), values.max(), worst, len(values)]
        np.testing.assert_allclose(row[[f"a_{summary}" for summary in SUMMARIES]], expected, atol=1e-12)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), day=st.integers(1, 5), gap=st.sampled_from([1e-4, 0.01, 1, 30]))
def test_nothing_after_the_prediction_time_enters_a_row(tmp_path_factory, seed, day, gap):
    """Whatever is added, removed or changed after a day, the rows up to that day stay the same, bit for bit."""
    study = daily_study(
        {"a": {"take": SUMMARIES, "worst": 0}, "b": {"hours": [0, 999], "take": ["last", "mean"]}},
        features={"ratio": {}, "static": {}},
        derived={"ratio": {"ratio": ["a_mean", "b_last"]}},
        comorbidities={"codes": "icd"},
    )
    stays, long = generated(seed)
    long = pd.concat([long, long[:1].assign(what="static", hour=0), long[:20].assign(what="icd", value="I50.9")])
    future = generated(seed + 1)[1].assign(hour=lambda rows: 24 * day + gap + rows.hour.clip(0), value=1e30)
    future = pd.concat([future, future[:9].assign(what="static"), future[:9].assign(what="icd", value="C78.0")])
    past = pd.concat([long[long.hour <= 24 * day], future])
    first, second = (scored(export(tmp_path_factory.mktemp("s"), stays, table), study) for table in (long, past))
    pd.testing.assert_frame_equal(first[first.day <= day], second[second.day <= day], check_exact=True)
    assert first.day.max() <= day + 1 or not first.equals(second)


ENDS = pd.DataFrame({"id": list("abcde"), "hours": [108, 116, 43, 116, 24], "died": [1, 1, 1, 0, 1]})
TICKS = pd.DataFrame(
    [(name, 24 * day, "a", day) for name in "abcde" for day in range(6)], columns=["id", "hour", "what", "value"]
)


def labels(folder, study):
    found = load_cohort(export(folder, ENDS, TICKS), study, Policy(min_patients=1), "north")
    return {
        f"{name}{day:.0f}": int(event)
        for name, day, event in zip(found.ids, found.terms[:, 0], found.event, strict=True)
    }, found.tallies


def test_every_day_at_risk_is_labelled_and_both_ends_of_the_window_count(tmp_path):
    found, tallies = labels(tmp_path, daily_study())
    assert found == {"a1": 1, "a2": 1, "a3": 1, "b1": 0, "b2": 1, "b3": 1, "b4": 1, "d1": 0, "d2": 0, "d3": 0, "d4": 0}
    assert tallies["days left out: the event came within 20 hours"] == tallies["left out: no day to label"] == 2


def test_the_papers_labels_and_the_cap_on_days(tmp_path):
    found, tallies = labels(tmp_path, daily_study(daily={"labels": "paper"}, rows_per_patient=2))
    assert found == {"a1": 1, "a2": 1, "b2": 1, "b3": 1, "d2": 0, "d3": 0}
    assert tallies["days left out: beyond a patient's first 2"] == 3


def test_patients_still_in_hospital_are_scored_up_to_their_last_value(tmp_path):
    rows = scored(
        export(tmp_path, pd.DataFrame({"id": [1, 2]}), TICKS[:3].assign(id=1, hour=[1, 30, 49])), daily_study()
    )
    assert rows[["id", "day"]].to_numpy().tolist() == [[1, 1], [1, 2], [1, 3], [2, 1]]


def test_dated_values_units_by_row_and_a_value_with_only_a_date(tmp_path):
    stays = pd.DataFrame({"id": [1], "admitted": "2020-03-01 10:00", "hours": 60})
    long = pd.DataFrame(
        {
            "id": 1,
            "at": ["2020-03-01 12:00", "2020-03-02"],
            "what": "Glucose",
            "value": [90.078, 8],
            "u": ["mg/dL", "mmol/L"],
        }
    )
    join = [{"table": "long.csv", "time": "at", "variable": "what", "value": "value", "unit": "u"}]
    study = daily_study({"glucose": {"unit": "mmol/L"}})
    assert scored(export(tmp_path, stays, long, join, start="admitted"), study).glucose_last.tolist() == [5, 8]
    with pytest.raises(DataError, match="time zone"):
        scored(export(tmp_path, stays, long.assign(at="2020-03-01 12:00+08:00"), join, start="admitted"), study)


@pytest.mark.filterwarnings("ignore::wardlink_client.prediction.PredictionWarning")
def test_a_daily_study_runs_and_predicts_each_patient_day(tmp_path):
    stays, long = generated(0, patients=600, values=20_000)
    long["value"] += 3 * ((stays.hours[long.id].to_numpy() - long.hour < 90) & (long.id % 2 == 1))
    source = export(tmp_path, stays.assign(site=stays.id // 300), long)
    study = daily_study(
        rows_per_patient=4, learners={"use": ["logistic"]}, report={"explain": False, "describe": False}
    )
    run = wardlink.simulate(study, source, site_column="site")
    risks = run.model.predict(source)
    assert run.results["held_out"]["ensemble"]["auc"] > 0.85 and run.results["sites"]["0"]["patients"] <= 300
    assert list(risks) == ["id", "day", "risk", "score"] and len(risks) == (np.ceil(stays.hours / 24) - 1).sum()


def test_a_test_that_nobody_had_stops_a_study_but_not_a_prediction(tmp_path):
    source, study = export(tmp_path, ENDS, TICKS), daily_study({"a": {}, "lactate": {}})
    with pytest.raises(DataError, match="'lactate' is missing"):
        load_cohort(source, study, Policy(min_patients=1), "north")
    rows = load_rows(source, study, "north")
    assert np.isnan(rows.terms[:, 6]).all() and rows.tallies["lactate: not found in the long table, treated as missing"]
