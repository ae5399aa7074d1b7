from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sksurv.metrics import concordance_index_censored

import wardlink
from support import cohort, sites_for, study_for, switch_noise_off, wardlink_command
from wardlink_client.explaining.lime import local_weights, submodular_pick
from wardlink_client.explaining.shapley import typical_patient
from wardlink_client.prediction import Predictor
from wardlink_common.model_file import model_bytes
from wardlink_common.questions.base import Rows
from wardlink_common.questions.description import SubgroupSurvival
from wardlink_common.questions.explanation import Shuffled
from wardlink_common.study import load_study
from wardlink_common.terms import study_terms
from wardlink_server.explanation import importance
from wardlink_server.run import run_study
from wardlink_simulations.direct_link import DirectLink

TABLE = cohort(patients=1200).assign(ward=np.resize(list("abcb"), 1200))
WARDS = {"ward": {"levels": list("abc")}}
STUDY = load_study(
    study_for(TABLE, use=["cox", "forest"], features=WARDS).model_dump(exclude_defaults=True)
    | {"validation": {"cross_site": False, "subgroups": WARDS}, "report": {"groups": {"both": ["x0", "x1"]}}}
)
TERMS = [term.name for term in study_terms(STUDY)]


@pytest.fixture(scope="module")
def fitted():
    """The result, and each site's workspace for the references to work on."""
    sites = sites_for(TABLE, STUDY)
    with pytest.MonkeyPatch.context() as monkeypatch:
        switch_noise_off(monkeypatch)
        result = run_study(STUDY, DirectLink(sites), seed=0)
    return result, [site.open_gate(("s0", "s1", "s2")).workspace for site in sites]


def out_of_fold(ensemble, site, terms):
    """Row by row from the models of each row's own fold, which never saw it."""
    scores = np.zeros(len(terms))
    for member, weight in zip(ensemble.members, ensemble.weights, strict=True):
        for fold, model in enumerate(member.folds):
            own = model.scorer.scores(model.preprocessing.design(terms[site.folds == fold]))
            scores[site.folds == fold] += weight * member.rank_probit.apply(own)
    return scores


def test_permutation_importance_is_the_fall_in_scikit_survivals_c_out_of_fold(fitted):
    result, sites = fitted
    ensemble, found = result.model.fitted.ensemble, result.results["explanation"]["permutation"]
    falls, events = [], []
    for site in sites:
        purpose, terms = f"shuffle {Rows(sites=('s0', 's1', 's2')).digest}", site.cohort.terms
        shuffled = terms.copy()
        shuffled[:, TERMS.index("x1")] = terms[
            np.argsort(site.randomness.uniform(purpose, 400, np.uint64)), TERMS.index("x1")
        ]
        before, after = (
            concordance_index_censored(site.cohort.event, site.cohort.time, out_of_fold(ensemble, site, version))[0]
            for version in (terms, shuffled)
        )
        falls.append(before - after)
        events.append(site.cohort.event.sum())
    assert found["features"]["x1"]["fall"] == pytest.approx(np.average(falls, weights=events), abs=1e-4)
    fall = {name: own["fall"] for name, own in (found["features"] | found["groups"]).items()}
    assert fall["both"] > fall["x0"] > fall["x1"] > 0.04 and max(abs(fall[name]) for name in ("x2", "x3")) < 0.01


def test_within_a_subgroup_its_own_variable_has_no_influence(fitted):
    for found in fitted[0].results["explanation"]["permutation"]["subgroups"]["ward"].values():
        assert found["features"]["ward"] == pytest.approx({"fall": 0, "score_change": 0}, abs=1e-3)
        assert found["features"]["x0"]["fall"] > 0.08


def test_partial_dependence_is_the_mean_risk_with_the_value_imposed(fitted):
    result, sites = fitted
    model, found = result.model.fitted, result.results["explanation"]["partial_dependence"]["x0"]
    for value, risk in zip(found["values"], found["risks"], strict=True):
        imposed = [np.where(np.array(TERMS) == "x0", value, site.cohort.terms) for site in sites]
        scores = np.concatenate([out_of_fold(model.ensemble, *pair) for pair in zip(sites, imposed, strict=True)])
        assert risk == pytest.approx(model.curve.risk(scores).mean(), abs=1e-4)
    assert min((TABLE.x0 < found["values"][0]).sum(), (TABLE.x0 > found["values"][-1]).sum()) >= 10


def test_trees_credit_the_features_that_matter(fitted):
    shares = fitted[0].results["explanation"]["trees"]
    assert list(shares) == ["forest"] and list(shares["forest"])[:2] == ["x0", "x1"]
    assert sum(shares["forest"].values()) == pytest.approx(1)


def test_risk_groups_are_ordered_and_differ(fitted):
    found = fitted[0].results["risk_groups"]
    lower, middle, higher = (curve["survival"][6] for curve in found["groups"].values())
    assert lower > middle > higher and found["log_rank"]["p"] < 1e-6


def test_a_wide_study_shuffles_only_the_features_that_go_with_the_score(monkeypatch):
    monkeypatch.setattr(importance, "MOST_FEATURES", 3)
    table = cohort(patients=600, columns=12)
    results = wardlink.simulate(study_for(table, use=["cox"], cross_site=False), table, site_column="site").results
    found = results["explanation"]["permutation"]
    assert list(found["features"])[:2] == ["x0", "x1"] and found["features_left_out"] == 9


def test_a_patients_contributions_add_up_and_are_near_exact_shapley_values(fitted):
    predictor, patients = Predictor(fitted[0].model), TABLE[:30].assign(x2=lambda rows: rows.x2.where(rows.index != 1))
    found = predictor.predict(patients, explain=True)
    parts = found.filter(like="from_")
    np.testing.assert_allclose(parts.sum(axis=1) + found.typical_score, found.score, atol=1e-5)
    alone = predictor.predict(patients[:1], explain=True)
    np.testing.assert_allclose(alone.filter(like="from_"), parts[:1], atol=1e-5)

    names = ["x0", "x1", "x2", "x3", "ward"]
    typical = {name: typical_patient(predictor.model)[TERMS.index(name)] for name in names[:4]} | {"ward": "b"}
    assert typical["x0"] == pytest.approx(TABLE.x0.mean(), abs=0.02)
    orders, own = list(permutations(names)), patients.iloc[0]
    rows = [typical | {name: own[name] for name in order[:count]} for order in orders for count in range(6)]
    steps = np.diff(predictor.predict(pd.DataFrame(rows).assign(id=range(720))).score.to_numpy().reshape(-1, 6))
    exact = [np.mean([line[order.index(name)] for line, order in zip(steps, orders, strict=True)]) for name in names]
    np.testing.assert_allclose(parts.iloc[0], exact, atol=0.02)
    assert found.reasons[0].startswith(names[np.abs(exact).argmax()])


def test_limes_local_model_is_scikit_learns_weighted_ridge():
    random = np.random.default_rng(0)
    kept, scores = random.random((200, 6)) < 0.5, random.normal(size=(1, 200))
    nearness = np.exp(-(~kept).sum(axis=1) / (0.75 * np.sqrt(6)) ** 2)
    reference = Ridge(alpha=1).fit(kept * 1.0, scores[0], nearness)
    weights, fit = local_weights(kept, scores)
    np.testing.assert_allclose([*weights[0], *fit], [*reference.coef_, reference.score(kept, scores[0], nearness)])


def test_the_pick_prefers_what_is_not_yet_covered():
    weights = np.array([[3, 3, 0, 0], [2.9, 2.9, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0.5]])
    assert submodular_pick(weights, 3) == [0, 3, 1]


def test_the_explain_command_picks_patients_and_refuses_a_handful(fitted, tmp_path):
    (tmp_path / "model.wardlink").write_bytes(model_bytes(fitted[0].model))
    TABLE[:60].to_csv(tmp_path / "patients.csv", index=False)
    done = wardlink_command("explain", "model.wardlink", "patients.csv", "--out", "why.csv", "--pick", 4, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(tmp_path / "why.csv").merge(TABLE, on="id").query("feature == 'x0' and abs(x0) > 0.5")
    assert pd.read_csv(tmp_path / "why.csv").id.nunique() == 4 and len(found)
    assert (np.sign(found.weight) == np.sign(found.x0)).all()
    with pytest.raises(wardlink.WardlinkError, match="at least 20 rows"):
        wardlink.explain(Predictor(fitted[0].model), TABLE[:5])


@pytest.mark.parametrize(
    "learners",
    [{"fit": "local"}, {"impute": "neighbours"}, {"impute": "trees"}, {"select": {"tests": 0.01}}],
    ids=str,
)
def test_other_ways_of_fitting_are_explained_too(learners):
    table = cohort().assign(x0=lambda rows: rows.x0 + 50, x2=lambda rows: rows.x2.where(rows.x3 < 1))
    study = study_for(table, cross_site=False).model_dump(exclude_defaults=True)
    done = wardlink.simulate(study | {"learners": {"use": ["cox"]} | learners}, table, site_column="site")
    influence = {
        name: own["score_change"] for name, own in done.results["explanation"]["permutation"]["features"].items()
    }
    assert max(influence, key=influence.get) == "x0"
    found = done.model.predict(table, explain=True)
    np.testing.assert_allclose(found.filter(like="from_").sum(axis=1) + found.typical_score, found.score, atol=1e-5)
    assert abs(found.typical_score[0]) < 0.3 and found.from_x0.corr(table.x0) > 0.95


def test_the_summaries_of_a_series_are_shuffled_together():
    outcome = {"kind": "binary", "event": "event", "prediction_time": 1}
    study = load_study(
        {
            "name": "t",
            "id": "id",
            "outcome": outcome,
            "features": {"age": {}},
            "series": {"pulse": {"take": ["last", "mean"]}},
        }
    )
    terms = study_terms(study)
    sets = importance.feature_sets(study, SimpleNamespace(terms=terms, usable=np.arange(len(terms))))
    assert sets == {"variables": {"pulse": list(range(2, len(terms)))}, "groups": {}} and len(terms) > 4


def test_sites_refuse_what_a_study_switched_off(fitted):
    study = load_study(STUDY.model_dump(exclude_defaults=True) | {"report": {"describe": False, "explain": False}})
    link, rows = DirectLink(sites_for(TABLE, study)), Rows(sites=("s0", "s1", "s2"))
    shuffled = Shuffled(rows=rows, ensemble=fitted[0].model.fitted.ensemble, sets=(np.array([0]),))
    for question in (shuffled, SubgroupSurvival(rows=rows, column=None, groups=1)):
        with pytest.raises(wardlink.WardlinkError, match="no use for"):
            link.ask([question])
