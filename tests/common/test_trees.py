import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import wardlink
from learning import in_training, study_with
from support import cohort, study_for, switch_noise_off
from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.splitting import draw_columns
from wardlink_common.losses.binary import expit
from wardlink_common.models.base import Sum
from wardlink_common.models.trees import EDGES, GAP_LEFT, Bins, Splits


@pytest.mark.parametrize("seed", range(5))
def test_columns_are_distinct_and_drawn_by_their_appeal(seed):
    random = np.random.default_rng(seed)
    offered, appeal = np.arange(3, 23), np.append(random.uniform(1, 3, 19), 500)
    drawn = draw_columns(random, offered, appeal, 4000, 5)
    assert (np.diff(np.sort(drawn, axis=1)) > 0).all()
    expected = np.append(4 * appeal[:-1] / appeal[:-1].sum(), 1)
    np.testing.assert_allclose(np.bincount(drawn.ravel())[3:] / 4000, expected, atol=0.03)


def test_a_split_sends_missing_values_to_its_own_side():
    bins = Bins(edges=np.tile(np.linspace(-3, 3, EDGES, dtype="f4"), (2, 1)), gaps=np.array([1, -1]))
    splits = Splits(column=np.zeros((3, 1), "i2"), edge=np.array([[15], [15 + GAP_LEFT], [EDGES]], "u1"))
    low_high_missing = bins.apply(np.array([[-1, -0.5], [9, -0.5], [0, 1.5]], "f4"))
    assert splits.leaves(low_high_missing).tolist() == [[0, 1, 1], [0, 1, 0], [0, 0, 1]]
    assert bins.keep(np.array([1, 0])).gaps.tolist() == [-1, 0] and bins.keep(np.array([0])).gaps.tolist() == [-1]


@pytest.mark.parametrize("side", [-1, 1])
def test_one_split_learns_which_extreme_the_missing_resemble(side):
    table = cohort(patients=900, columns=2)
    missing = table.x1 > 0.5
    table = table.assign(event=((side * table.x0 > 1) | missing) * 1, x0=table.x0.mask(missing)).drop(columns="x1")
    study = study_with(table, use=["boosting"], boosting={"steps": 1, "depth": 1})
    found = wardlink.simulate(study, table, site_column="site").model.predict(table)
    assert roc_auc_score(table.event, found.score) > 0.99


def test_a_newton_leaf_is_the_residuals_over_the_curvature(monkeypatch):
    switch_noise_off(monkeypatch)
    table = cohort(patients=6000, columns=2)
    table["x0"] = (table.pop("x1") > 0) * 1
    table["event"] = (np.random.default_rng(0).random(6000) < np.where(table.x0, 0.4, 0.1)) * 1

    async def one_step(training):
        trees = await grow(training, Sum(constant=-2.0), Shape(64, 1, 1, ridge=0.0, newton=True), "test")
        return trees.scores(training.columns.preprocessing.design(np.array([[0.0, 0], [1, 0]])))

    risk = expit(np.array(-2.0))
    expected = (table.groupby("x0").event.mean() - risk) / (risk * (1 - risk))
    np.testing.assert_allclose(in_training(one_step, table, study_for(table, "binary")), expected, atol=0.04)
