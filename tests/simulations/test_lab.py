from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter

import wardlink
from support import cohort, study_for, wardlink_command
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.reading import read_table
from wardlink_common.errors import WardlinkError
from wardlink_common.policy import Policy
from wardlink_simulations.cohorts.from_study import flattened, rehearsal_tables
from wardlink_simulations.cohorts.generator import Blueprint, Column, Differences, draw, site_sizes
from wardlink_simulations.cohorts.named import named_cohort
from wardlink_simulations.demo import STUDY
from wardlink_simulations.dictionary import data_dictionary
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.experiments.experiment import run_experiment
from wardlink_simulations.experiments.repeating import run_all
from wardlink_simulations.michigan import COLUMNS, michigan_cohort
from wardlink_simulations.rehearsal import rehearse_study
from wardlink_simulations.sites import simulated_sites
from wardlink_simulations.splitting import split_at_random, split_by_column, write_sites

SITES = Path(__file__).parents[2] / "sites"
ALIKE = dict.fromkeys(["size", "case_mix", "baseline_risk", "censoring", "missingness", "scanner"], 0)


@given(seed=st.integers(0, 1000), censoring=st.floats(0.3, 0.85), missing=st.sampled_from([0, 0.1, 0.2]))
def test_michigan_cohorts_meet_their_rates(seed, censoring, missing):
    table = michigan_cohort("nonlinear", seed, 1000, censoring, missing).table
    assert 1 - table.event.mean() == pytest.approx(censoring, abs=0.002)
    np.testing.assert_allclose(table[COLUMNS].isna().mean(), missing, atol=0.002)


def test_the_true_log_hazard_has_a_cox_coefficient_of_one():
    table = michigan_cohort("nonlinear", seed=0, patients=4000).table
    fitted = CoxPHFitter().fit(table[["time", "event", "log_hazard"]], "time", "event")
    assert fitted.params_.log_hazard == pytest.approx(1, abs=0.06)


@given(seed=st.integers(0, 1000), sites=st.integers(1, 60), spread=st.floats(0, 3))
def test_site_sizes_add_up_and_none_is_too_small(seed, sites, spread):
    sizes = site_sizes(600, sites, spread, np.random.default_rng(seed))
    assert sizes.sum() == 600 and sizes.min() >= 10


@pytest.mark.parametrize("dial", ALIKE)
def test_each_dial_spreads_the_sites(dial):
    def spread(**dials):
        columns = (Column("a", severity=0.8, missing=0.2), Column("b", scanned=True))
        drawn = draw(Blueprint(columns, 20_000, 20, 0.3, lost_share=0.3, differences=Differences(**ALIKE | dials)), 0)
        a, b = drawn.features.a, drawn.features.b
        seen = {
            "case_mix": a,
            "baseline_risk": drawn.event,
            "censoring": drawn.lost,
            "missingness": a.isna(),
            "scanner": b,
        }
        return (
            np.bincount(drawn.site).std() if dial == "size" else pd.Series(seen[dial]).groupby(drawn.site).mean().std()
        )

    assert spread(**{dial: 0.7}) > 3 * spread()


def test_a_papers_cohort_has_its_size_and_a_bad_dial_is_named():
    tables = named_cohort("stop-covid", 0, None, None, None, 0, ["size=1"])
    table = pd.concat(tables.values())
    assert (len(tables), len(table)) == (68, 5075) and table.event.mean() == pytest.approx(0.364, abs=0.001)
    with pytest.raises(WardlinkError, match="case_mix"):
        named_cohort("iran-uk", 0, None, None, None, 0, ["casemix=1"])


def test_a_skewed_split_keeps_every_cell_and_every_patient_whole(tmp_path):
    table = cohort().assign(id=lambda rows: [f"{number // 2:04}" for number in rows.index], age=np.arange(400))
    parts = split_at_random(read_table(table, "t"), 4, 0, "id", skew="age")
    saved = [pd.read_csv(path, dtype={"id": str}) for path in write_sites(parts, tmp_path)]
    pd.testing.assert_frame_equal(pd.concat(saved).sort_values("age", ignore_index=True), table)
    assert sum(part.id.nunique() for part in saved) == 200 and saved[-1].age.mean() > saved[0].age.mean() + 100
    with pytest.raises(WardlinkError, match="already exists"):
        write_sites(split_at_random(read_table(table, "t"), 4, 1, None, None), tmp_path)


def test_a_split_keeps_the_sites_names_and_the_meaning_of_numbers(tmp_path):
    (tmp_path / "all.csv").write_text("site;platelets;lactate\nSt. Mary;1.234;2,5\n../x;987;1,5\nst. mary;5;1\n")
    paths = write_sites(split_by_column(read_table(tmp_path / "all.csv", "t"), "site"), tmp_path / "out")
    assert [path.name for path in paths] == ["_._x.csv", "St. Mary.csv"]
    assert read_numbers(read_table(paths[1], "t").column("lactate")).tolist() == [2.5, 1]
    with pytest.raises(WardlinkError, match="ambiguous"):
        read_numbers(read_table(paths[1], "t").column("platelets"))


def test_a_split_is_not_mixed_with_an_earlier_one(tmp_path):
    table = read_table(cohort(), "t")
    write_sites(split_at_random(table, 2, 0, None, None), tmp_path)
    with pytest.raises(WardlinkError, match=r"site1\.csv already exists"):
        write_sites(split_at_random(table, 10, 0, None, None), tmp_path)


def test_a_split_is_skewed_by_dates_in_their_own_order(tmp_path):
    days = pd.date_range("2020-01-01", periods=400)
    table = read_table(pd.DataFrame({"admitted": days.strftime("%d/%m/%Y")}), "t")
    early, late = split_at_random(table, 2, 0, None, "admitted").values()
    assert late.rows.mean() > early.rows.mean() + 100


@pytest.mark.parametrize("path", sorted(SITES.rglob("*study.toml")), ids=lambda path: str(path.relative_to(SITES)))
def test_every_example_study_reads_its_rehearsal_data(path):
    study = wardlink.load_study(path)
    sites = simulated_sites(flattened(study), rehearsal_tables(study, 60, 2, Differences(), 0), None, Policy(), 0)
    assert sum(site.cohort.patients for site in sites) >= 58
    assert not any("range" in what for site in sites for what in site.cohort.tallies)
    assert all(len(site.cohort.ids) > site.cohort.patients for site in sites) == (study.daily is not None)
    assert study.earliest_by in (None, *data_dictionary(study).column)


def test_a_rehearsal_screens_image_features_and_an_experiment_harmonises_them(tmp_path, monkeypatch):
    extraction = {"filters": ["original"], "features": {"firstorder": []}}
    study = wardlink.load_study(
        {
            "name": "s",
            "id": "id",
            "outcome": {"kind": "binary", "event": "died", "prediction_time": 1},
            "features": {"age": {}},
            "images": {"harmonise": "combat", "xray": {"window_hours": 48, "extraction": extraction}},
            "learners": {"use": ["logistic"]},
            "validation": {"cross_site": False},
        }
    )
    seen = []
    monkeypatch.setattr(
        "wardlink_simulations.rehearsal.DirectLink", lambda sites: seen.extend(sites) or DirectLink(sites)
    )
    results, _ = rehearse_study(study, tmp_path, 1500, 2, Differences(), 0, lambda number, questions: None)
    assert "imaging" in results and wardlink.load_model(tmp_path / "model.wardlink").model.study.images == study.images
    summary = run_experiment(seen, tmp_path / "experiment", 1, 0.3, 0, 1, lambda done, total: None)
    assert (summary.c > 0.55).all()


def test_a_rehearsal_does_not_replace_real_results(tmp_path):
    (tmp_path / "results.json").write_text("{}")
    with pytest.raises(WardlinkError, match="real study"):
        rehearse_study(study_for(cohort()), tmp_path, 400, 2, Differences(), 0, lambda number, questions: None)


@pytest.mark.parametrize(
    "outcome",
    [
        {"kind": "binary", "positive": "dead"},
        {"positive": 0},
        {"no_event": None, "status": {"died": "event", "home": "event-free", "moved": "censored"}},
    ],
)
def test_rehearsal_data_fit_the_study(outcome):
    features = {"x0": {"range": [7.0, 7.8]}, "x1": {"levels": ["low", "high"]}}
    study = study_for(cohort(), use=["lasso"], cross_site=False, features=features, **outcome)
    found = wardlink.simulate(study, rehearsal_tables(study, 800, 2, Differences(), seed=0))
    assert not any(site["tallies"] for site in found.results["sites"].values())
    assert found.coefficients.set_index("term").low["x0"] > 1


def test_a_rehearsal_gives_a_dictionary_and_a_duration(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY + '[learners]\nuse = ["cox"]\n')
    done = wardlink_command("rehearse", tmp_path / "study.toml", "--out", tmp_path, "--patients", 400, "--sites", 2)
    assert done.returncode == 0 and "MB a site. With a 50 ms round trip" in done.stdout, done.stderr
    dictionary = pd.read_csv(tmp_path / "dictionary.csv", index_col="column")
    assert sorted(dictionary.index) == sorted(pd.read_csv(tmp_path / "made-up-data" / "site1.csv"))
    assert dictionary.loc["temperature", ["unit", "values"]].tolist() == ["degC", "25 to 45"]
    assert wardlink.load_study(tmp_path / "made-up-data" / "study.toml").features["temperature"].range == (25, 45)


def test_the_dictionary_lists_what_derived_features_are_made_from():
    study = wardlink.load_study(
        {
            "name": "s",
            "id": "id",
            "outcome": {"kind": "binary", "event": "died", "prediction_time": 1},
            "features": {"pf": {}},
            "derived": {"pf": {"ratio": ["pao2", "fio2"]}},
            "series": {"pulse": {"range": [0, 300]}},
            "validation": {
                "temporal": {"date": "admitted", "test_from": "2021-01-01"},
                "subgroups": {"age": {"cuts": [65]}},
            },
            "learners": {"use": ["lasso"]},
        }
    )
    assert list(data_dictionary(study).column) == ["id", "died", "pulse", "pao2", "fio2", "age", "admitted"]
    found = wardlink.simulate(flattened(study), rehearsal_tables(study, 600, 2, Differences(), seed=0))
    assert list(found.coefficients.term[:2]) == ["intercept", "pf"]


def test_the_dictionary_gives_the_unit_that_a_score_assumes():
    study = {"name": "s", "id": "id", "outcome": {"kind": "binary", "event": "died"}, "features": {"curb": {}}}
    dictionary = data_dictionary(wardlink.load_study(study | {"derived": {"curb": {"score": "curb65"}}}))
    assert dictionary.set_index("column").unit["urea"] == "mmol/L"


def test_a_folder_whose_first_run_failed_can_be_used_again(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run_all({"one": lambda: [{"c": 1 / 0}]}, tmp_path, "mistaken")
    assert run_all({"one": lambda: [{"c": 1}]}, tmp_path, "corrected") == [{"c": 1}]


def test_an_experiment_resumes_in_parallel_and_shows_the_gain_for_small_sites(tmp_path):
    table = cohort(patients=600, columns=20, sites=8)

    def run(out, repeats, **options):
        return wardlink.experiment(
            study_for(table, use=["cox"]), table, site_column="site", out=out, repeats=repeats, **options
        )

    run(tmp_path / "resumed", 1)
    progress = []
    resumed = run(tmp_path / "resumed", 3, jobs=2, on_done=lambda done, total: progress.append(done))
    pd.testing.assert_frame_equal(resumed, run(tmp_path / "whole", 3))
    assert progress == [1, 2, 3]
    found = resumed[resumed.model == "ensemble"].set_index("training").c
    assert found.federated > found.local + 0.02 and found.federated == pytest.approx(found.pooled, abs=0.03)
    with pytest.raises(WardlinkError, match="other data, settings or version"):
        run(tmp_path / "resumed", 3, test_share=0.3)
