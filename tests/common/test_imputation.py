import numpy as np
import pytest
from sklearn.impute import KNNImputer
from sklearn.metrics import r2_score

import wardlink
from learning import binary_cohort, in_training, study_with, terms_of, whole_training
from support import Recording, sites_for
from wardlink_common.federation import drive
from wardlink_common.model_file import model_bytes
from wardlink_common.models.prototypes import squared_distances
from wardlink_common.questions.learning import ClusterSums
from wardlink_server.run import open_federation
from wardlink_simulations.direct_link import DirectLink

FULL = binary_cohort(columns=4).assign(
    x2=lambda table: 0.7 * table.x0 + 0.6 * table.x1 + 0.3 * table.x2, x3=lambda table: np.exp(0.7 * table.x3)
)
GAPS = np.random.default_rng(5).random((2, len(FULL))) < 0.3
TABLE = FULL.assign(x2=FULL.x2.mask(GAPS[0]), x3=FULL.x3.mask(GAPS[1]))


def filled(method, table=TABLE):
    """x2 and x3 after imputation, in their own units."""

    async def columns(training):
        return training.columns

    found = in_training(columns, table, study_with(table, impute=method))
    scaling = found.preprocessing.with_gaps().steps[-1]
    values = found.preprocessing.apply(terms_of(table)) * scaling.scale + scaling.centre
    names = [term.name for term in found.terms]
    assert {"x2 missing", "x3 missing"} <= set(names)
    return values[:, names.index("x2")], values[:, names.index("x3")]


def test_the_median_of_a_skewed_column():
    assert TABLE.x3.mean() - TABLE.x3.median() > 0.2
    np.testing.assert_allclose(filled("median")[1][GAPS[1]], TABLE.x3.median(), atol=0.04)


@pytest.mark.parametrize("method", ["neighbours", "trees"])
def test_a_model_fills_gaps_nearly_as_well_as_real_neighbours(method):
    found = filled(method)[0]
    reference = KNNImputer().fit_transform(TABLE.filter(regex="^x"))[:, 2]
    explained = [r2_score(FULL.x2[GAPS[0]], values[GAPS[0]]) for values in (found, reference)]
    assert explained[0] > 0.85 * explained[1]
    np.testing.assert_allclose(found[~GAPS[0]], FULL.x2[~GAPS[0]], atol=1e-9)


@pytest.mark.parametrize("method", ["median", "neighbours", "trees"])
def test_a_saved_survival_model_imputes_alike_and_holds_no_value(method, tmp_path):
    found = wardlink.simulate(study_with(TABLE, "survival", use=["cox"], impute=method), TABLE, site_column="site")
    (tmp_path / "model").write_bytes(model_bytes(found.model.model))
    new = TABLE[:50].assign(x0=np.where(np.arange(50) < 5, np.nan, TABLE.x0[:50]))
    risk = wardlink.load_model(tmp_path / "model").predict(new).risk
    assert np.isfinite(risk).all() and risk.equals(found.model.predict(new).risk)
    np.testing.assert_allclose(found.model.predict(new[7:8]).risk, risk[7:8], rtol=1e-5)

    preprocessing = found.model.model.fitted.ensemble.members[0].folds[0].preprocessing
    stored = np.concatenate(
        [array.ravel() for array in np.load(tmp_path / "model").values() if hasattr(array, "ravel")]
    )
    numbers = preprocessing.design(terms_of(TABLE))[:, :2]
    assert np.isin(numbers[np.abs(numbers) < 4], stored.astype("f4")).mean() < 0.002


@pytest.mark.parametrize("fewest", [10, 40])
def test_every_prototype_averages_enough_patients(fewest):
    table = TABLE.copy()
    table.loc[:2, ["x0", "x1"]] = 4.0  # three patients who would make a cluster of their own
    study = study_with(table, impute="neighbours")
    link = Recording(DirectLink(sites_for(table, study, fewest)))
    training = drive(whole_training(open_federation(study, link.greet(), seed=0)), link.ask)
    question = [question for question, _ in link.transcript if isinstance(question, ClusterSums)][-1]
    design = question.preprocessing.apply(terms_of(table))
    cluster = squared_distances(design, question.centres).argmin(axis=1)
    means = np.array(
        [np.ma.masked_invalid(design[cluster == own]).mean(axis=0).filled(0) for own in np.unique(cluster)]
    )
    stored = training.columns.preprocessing.steps[-1].centres
    source = np.unique(cluster)[squared_distances(np.where(stored == 0, np.nan, stored), means).argmin(axis=1)]
    measured = np.array([np.isfinite(design[cluster == own]).sum(axis=0) for own in source])
    assert len(stored) > 8 and measured[stored != 0].min() >= fewest
