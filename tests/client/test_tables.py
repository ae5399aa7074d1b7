import numpy as np
import pandas as pd
import pytest

from support import cohort, study_for
from wardlink_client.sources import load_cohort
from wardlink_common.errors import DataError
from wardlink_common.policy import Policy


def read(source, study):
    return load_cohort(source, study, Policy(min_patients=1), "Site 'north'")


def small(**columns):
    return pd.DataFrame({"id": list("abcd"), "time": [1, 2, 9, 3], "event": [1, 0, 1, 0], "x": [1, 2, 3, 4]} | columns)


def test_a_csv_in_any_row_order_reads_as_the_frame_does(tmp_path):
    table = cohort()
    table.loc[::5, "x1"] = np.nan
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False, encoding="utf-8-sig", na_rep="NA")
    from_file, from_frame = read(tmp_path / "t.csv", study_for(table)), read(table, study_for(table))
    assert from_file.ids == from_frame.ids
    np.testing.assert_array_equal(from_file.terms, from_frame.terms)


@pytest.mark.parametrize("event", [[True, False, True, False], ["Yes", "no", " YES", "No"], ["1.0", "0", "1", "0.0"]])
def test_spellings_of_the_event(event):
    assert read(small(event=event), study_for(small())).outcomes.event.tolist() == [True, False, False, True]


def test_event_free_patients_are_followed_to_the_horizon():
    outcomes = read(small(), study_for(small(), no_event="event-free")).outcomes
    assert outcomes.time.tolist() == [1, 8, 8, 8] and outcomes.event.tolist() == [True, False, False, False]


def test_each_status_can_have_its_own_meaning():
    status = {"died": "event", "home": "event-free", "moved": "censored"}
    table = small(event=["died", "home", "Died", "moved"])
    outcomes = read(table, study_for(table, no_event=None, status=status)).outcomes
    assert outcomes.time.tolist() == [1, 3, 8, 8] and outcomes.lost.tolist() == [False, True, False, False]


def test_what_is_left_out_or_changed_is_counted():
    found = read(small(time=[1, None, 2, 3], x=[1, 2, 300, 4]), study_for(small(), features={"x": {"range": [0, 9]}}))
    assert found.tallies == {"x: outside its range, treated as missing": 1, "left out: outcome missing": 1}
    np.testing.assert_array_equal(found.terms, [[1, 0], [np.nan, 1], [4, 0]])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (small(x=[1, 2, "inf", 4]), {}, r"column 'x' \(row 4: 'inf'\): not a finite"),
        (small(id=list("abca")), {}, "column 'id' .*more than once"),
        (small(id=["a", "", "c", "d"]), {}, "column 'id' .*needs an id"),
        (small(event=[1, 2, 2, 1]), {}, "column 'event' .*'positive'"),
        (small(event=[0, 1, 2, 0]), {"positive": 2}, "column 'event' .*one value only"),
        (small(), {"features": {"x": {"levels": [1, 2, 3]}}}, r"\(row 5: '4'\): not one of the study's values"),
    ],
)
def test_bad_values_are_named(table, options, message):
    with pytest.raises(DataError, match=f"Site 'north', .*{message}"):
        read(table, study_for(small(), **options))
