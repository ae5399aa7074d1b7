import numpy as np
import pandas as pd
import pytest
import tomli_w

from wardlink_client.problems import site_problems
from wardlink_client.sources import load_cohort, load_rows
from wardlink_client.tables.units import convert
from wardlink_common.errors import DataError, StudyError
from wardlink_common.policy import Policy
from wardlink_common.study import Study, load_study
from wardlink_simulations.sites import simulated_sites

ANY_SIZE = Policy(min_patients=1)
OUTCOME = {"kind": "survival", "time": "days", "event": "died", "horizon": 28, "no_event": "censored"}
STAYS = pd.DataFrame({"id": list("abcd"), "days": [0.5, 2, 9, 30], "died": [1, 0, 1, 0], "x": [1, 2, 3, 4]})


def study(features=None, outcome=None, **keys):
    return load_study(
        {"name": "s", "id": "id", "outcome": OUTCOME | (outcome or {}), "features": features or {"x": {}}, **keys}
    )


def mapped(folder, tables, **mapping):
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    (folder / "north.toml").write_text(tomli_w.dumps({"table": next(iter(tables)), **mapping}))
    return folder / "north.toml"


def read(source, definition):
    return load_cohort(source, definition, ANY_SIZE, "north")


def test_an_export_in_its_own_words_gives_the_clean_cohort(tmp_path):
    features = {
        "sex": {"levels": ["Female", "Male"]},
        "creatinine": {"unit": "mg/dL"},
        "beds": {},
        "copd": {},
        "ph": {},
    }
    clean = STAYS.assign(
        id=["001", "002", "003", "004"],
        sex=["Male", "Female", None, "Male"],
        creatinine=[1, 2, None, None],
        beds=40,
        copd=[1, 0, 0, 1],
        ph=None,
    )
    patients = pd.DataFrame(
        {
            "Fall": clean.id,
            "Aufnahme": "24.03.2020 08:00",
            "Ende": ["24.03.2020 20:00", "26.03.2020 08:00", "02.04.2020 08:00", "23.04.2020 08:00"],
            "Status": ["tot", "lebt", "TOT", "lebt"],
            "G": ["m", "w", "u", "m"],
            "COPD": ["x", "", "", "x"],
        }
    )
    laboratory = pd.DataFrame({"Nr": [2, 1, 1, 3, 77], "Krea": [176.8034, 88.4017, 88.4017, -99, 60]})
    columns = {
        "id": "Fall",
        "days": {"between": ["Aufnahme", "Ende"]},
        "died": {"column": "Status", "levels": {"tot": 1, "lebt": 0}},
        "sex": {"column": "G", "levels": {"m": "Male", "w": "Female"}, "missing": "u"},
        "creatinine": {"column": "Krea", "unit": "µmol/l"},
        "beds": {"value": 40},
        "copd": {"levels": {"x": 1}, "if_empty": 0},
        "ph": {"absent": True},
    }
    join = [{"table": "lab.csv", "on": "Nr", "missing": -99}]
    found = read(
        mapped(tmp_path, {"p.csv": patients, "lab.csv": laboratory}, columns=columns, join=join), study(features)
    )
    expected = read(clean, study(features))
    np.testing.assert_allclose(found.terms, expected.terms, rtol=1e-6)
    assert (found.ids, found.time.tolist(), found.event.tolist()) == (expected.ids, [0.5, 2, 9, 30], [1, 0, 1, 0])
    assert found.tallies == {
        "sex: the site's code for a missing value": 1,
        "joined rows that belong to no patient": 1,
        "creatinine: the site's code for a missing value": 1,
        "copd: empty, and given the value that the mapping file states": 2,
        "ph: not recorded at this site": 4,
    }


@pytest.mark.parametrize(
    ("value", "source", "target", "analytes", "expected"),
    [
        (1, "mg/dL", "umol/L", ("creatinine",) * 2, 88.4),
        (1, "mmol/L", "mg/dl", ("glucose",) * 2, 18.016),
        (1, "mg/dL", "µmol/L", ("bilirubin",) * 2, 17.1),
        (1, "mg/dL", "mmol/L", ("bun", "urea"), 0.357),
        (1, "mg/dL", "mg/dL", ("bun", "urea"), 2.144),
        (5, "mEq/L", "mmol/L", ("calcium",) * 2, 2.5),
        (98.6, "°F", "degC", (None, None), 37),
        (1, "kPa", "mm Hg", (None, None), 7.5006),
        (40, "%", "fraction", (None, None), 0.4),
        (250_000, "/mm3", "x10^9/L", (None, None), 250),
        (250, "K/uL", "10*9/L", (None, None), 250),
        (1, "ng/mL", "mcg/L", (None, None), 1),
        (1, "Mmol/L", "MG/DL", ("glucose",) * 2, 18.016),
        (1, "ng/ML", "Pg/mL", (None, None), 1000),
        (1, "ukat/L", "IU/L", (None, None), 60),
    ],
)
def test_units_agree_with_the_published_factors(value, source, target, analytes, expected):
    assert convert(np.array([float(value)]), source, target, analytes, "x")[0] == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize(
    ("columns", "features", "message"),
    [
        ({"x": {"unit": "mg/dL"}}, {"x": {}}, "the study gives no unit"),
        ({"x": {"unit": "mg/dL"}}, {"x": {"unit": "mmol/L"}}, "give 'analyte'"),
        ({"x": {"unit": "9**9**9"}}, {"x": {"unit": "mmol/L"}}, "not a known unit"),
        (
            {"xx": {"unit": "mg/dL"}},
            {"x": {"unit": "g/L"}},
            "maps 'xx', which the study does not have. Did you mean 'x'",
        ),
        ({"x": "y"}, {"x": {}}, "row 3: '6'.*another row of the same patient has a different value"),
        ({"x": {"between": ["day", "day"]}}, {"x": {}}, "needs a unit"),
    ],
)
def test_a_mapping_that_would_mislead_is_refused(tmp_path, columns, features, message):
    tables = {"p.csv": STAYS.assign(day="2020-03-01"), "more.csv": pd.DataFrame({"id": ["a", "a"], "y": [5, 6]})}
    with pytest.raises(DataError, match=message):
        read(mapped(tmp_path, tables, columns=columns, join=[{"table": "more.csv"}]), study(features))


def test_follow_up_starts_at_the_prediction_time():
    table = pd.concat([STAYS, STAYS[:1].assign(id="e", died=0), STAYS[:1].assign(id="f", days=2)])
    found = read(table, study(outcome={"prediction_time": 2}))
    assert (found.ids, found.time.tolist()) == (("f", "b", "c", "d"), [0, 0, 7, 28])
    assert found.tallies == {
        "left out: the event came before the prediction time": 1,
        "left out: follow-up ended before the prediction time": 1,
    }
    own = read(STAYS.assign(at=[0, 1, 4, None]), study(outcome={"prediction_time": "at"}))
    assert own.time.tolist() == [0.5, 1, 5] and own.tallies == {"left out: prediction time missing": 1}


def test_time_to_event_from_dates():
    table = STAYS.assign(admitted="2020-02-27 14:00", days=["2020-02-27", "2020-03-01", "2020-03-02", "2021-02-27"])
    assert read(table, study(outcome={"start": "admitted"})).time.tolist() == [0, 3, 4, 366]
    with pytest.raises(DataError, match=r"row 2: .*before the date of admission"):
        read(table.assign(admitted="2020-02-28"), study(outcome={"start": "admitted"}))
    with pytest.raises(DataError, match="dates stored as numbers"):
        read(table.assign(days=43900), study(outcome={"start": "admitted"}))
    with pytest.raises(DataError, match="Name its column as 'start'"):
        read(table, study())


def test_the_flow_counts_each_row_under_its_first_reason():
    table = pd.concat([STAYS] * 2).assign(
        id=list("abcdefgg"),
        age=[17, 18, None, 50, 50, 50, 50, 51],
        ward=list("xxxyxxxx"),
        y=[1, 1, 1, 1, None, 1, 1, 1],
    )
    include = {"age": {"at_least": 18}, "ward": {"none_of": ["Y"]}}
    definition = study({"x": {}, "y": {}}, include=include, earliest_by="age", filters={"min_recorded": 0.7})
    found = read(table, definition)
    assert sorted(found.ids) == ["b", "f", "g"] and list(found.tallies.items()) == [
        ("left out: age is missing", 1),
        ("left out: age is not at least 18", 1),
        ("left out: ward is not other than Y", 1),
        ("left out: a later row of the same patient", 1),
        ("left out: less than 70% of the features recorded", 1),
    ]
    assert len(load_rows(table, definition, "north").ids) == 8


def test_a_patient_has_no_more_rows_than_the_study_allows():
    table = STAYS.assign(id=list("aaab"), days=1, died=0)
    definition = study(rows_per_patient=3)
    assert (
        read(table, definition).patients == 2 and read(table, definition).digest == read(table[::-1], definition).digest
    )
    with pytest.raises(DataError, match="more than 2 times"):
        read(table, study(rows_per_patient=2))


def test_derived_columns_as_features_and_comparators():
    derived = {
        "pf": {"ratio": ["pao2", "fio2"]},
        "band": {"bands": "pf", "at": [100, 300]},
        "wave": {"periods": "admitted", "at": ["2021-01-01"], "names": ["first", "second"]},
        "curb": {
            "score": "curb65",
            "parts": {"urea": "bun"},
            "without": ["confusion", "systolic", "diastolic", "respiratory_rate"],
        },
    }
    definition = study(
        {"band": {}, "wave": {}},
        derived=derived,
        inputs={"bun": {"unit": "mg/dL"}},
        validation={"comparators": ["curb", "pf"]},
    )
    assert Study.model_validate_json(definition.model_dump_json()) == definition
    assert definition.features["band"].levels == ("under 100", "100 to under 300", "from 300")
    dates = ["2020-12-31 23:59", "2021-01-01", None, "2020-01-01"]
    found = read(
        STAYS.assign(
            pao2=[70, 69, 90, 80], fio2=[0.7, 0.7, 0.3, 0], admitted=dates, bun=[19, 20, 20, None], age=[64, 64, 65, 65]
        ),
        definition,
    )
    np.testing.assert_array_equal(found.terms[:, :4], [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [np.nan] * 3 + [1]])
    np.testing.assert_array_equal(found.terms[:, 5], [0, 1, np.nan, 0])
    assert found.numbers["curb"].tolist() == [0, 1, 2, 1]
    assert found.tallies == {"pf: divided by zero, treated as missing": 1, "curb: a missing part counted as normal": 1}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"derived": {"x": {"sum": ["y"]}, "y": {"ratio": ["days", "z"]}}}, "worked out from the time column"),
        ({"derived": {"x": {"sum": ["Days", "z"]}}}, "worked out from the time column"),
        ({"features": {"Died ": {}}}, "event column, so it cannot be a feature"),
        ({"derived": {"x": {"sum": ["y"]}, "y": {"sum": ["x"]}}}, "from itself"),
        ({"derived": {"x": {"score": "news", "parts": {"spo": "s"}}}}, "Did you mean 'spo2'"),
        ({"series": {"pulse": {}}}, "needs 'prediction_time'"),
        (
            {"series": {"age": {}}, "outcome": {"prediction_time": 1}, "derived": {"x": {"score": "crb65"}}},
            "'age_last'",
        ),
        ({"prediction_time": 1}, r"belongs under \[outcome\]"),
        ({"include": {"age": {}}}, "a rule needs one of"),
    ],
)
def test_mistakes_in_the_study(keys, message):
    with pytest.raises(StudyError, match=message):
        study(**keys)


def test_the_check_lists_every_problem_and_then_every_change():
    definition = study({"x": {"range": [0, 3]}, "y": {}, "sex": {"levels": ["F", "M"]}})
    check = site_problems(
        STAYS.assign(id=list("abca"), x=[1, "high", 2, 3], sex=list("FMQF")), definition, ANY_SIZE, "north"
    )
    places = ["'id' (row 2: 'a', row 5: 'a')", "'x' (row 3: 'high')", "'y' is missing", "'sex' (row 4: 'Q')"]
    assert check.cohort is None and all(place in found for place, found in zip(places, check.problems, strict=True))
    check = site_problems(STAYS.assign(y=["<5", 6, 7, 8], sex="F"), definition, ANY_SIZE, "north")
    assert not check.problems and "'x' (row 5: '4')" in check.notes[0] and "'y' (row 2: '<5')" in check.notes[1]


def test_simulated_sites_from_a_mapping_file_and_from_several_tables(tmp_path):
    tables = {
        "p.csv": STAYS.assign(h=[1, 2, 1, 3]),
        "h.csv": pd.DataFrame({"h": [1, 2, 3], "region": ["East", "east ", "West"]}),
    }
    source = mapped(tmp_path, tables, join=[{"table": "h.csv", "on": "h"}], where={"x": {"above": 1}})
    sites = simulated_sites(study(), source, "region", ANY_SIZE, 0)
    assert {site.name: site.cohort.ids for site in sites} == {"East": ("b", "c"), "West": ("d",)}
    halves = [tables["p.csv"][:2], tables["p.csv"][2:]]
    assert simulated_sites(study(), halves, "h", ANY_SIZE, 0)[0].cohort.ids == ("a", "c")


@pytest.mark.parametrize("unit", ["103/µL", "x109/L", "1012/L", "0,1/L"])
def test_a_unit_with_a_garbled_factor_is_refused(unit):
    with pytest.raises(DataError, match="not a known unit"):
        convert(np.ones(1), unit, "10^9/L", (None, None), "x")


def test_a_join_follows_the_id_entry_however_it_is_capitalised(tmp_path):
    stays = STAYS.drop(columns="x").assign(Fall=STAYS.id, id=list("dcba"))
    tables = {"p.csv": stays, "lab.csv": STAYS[["id", "x"]].rename(columns={"id": "Nr"})}
    source = mapped(tmp_path, tables, columns={"ID": "Fall"}, join=[{"table": "lab.csv", "on": "Nr"}])
    assert read(source, study()).digest == read(STAYS, study()).digest


@pytest.mark.parametrize(
    "keys", [{"outcome": {"start": "came", "time": "left"}}, {"derived": {"days": {"between": ["came", "left"]}}}]
)
def test_a_local_clock_is_not_subtracted_from_one_with_a_zone(keys):
    def days(came, left):
        return read(STAYS.drop(columns="days").assign(came=came, left=left), study(**keys)).time[0]

    with pytest.raises(DataError, match="only one of 'came' and 'left' has a time zone"):
        days("2020-03-01T08:00+02:00", "2020-03-02 18:00")
    assert days("2020-03-01T08:00+02:00", "2020-03-02T18:00Z") == 1.5
    assert days("2020-03-01", "2020-03-02T12:00Z") == 1.5
