import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import wardlink_command
from wardlink_common.errors import WardlinkError
from wardlink_common.learners.linear import fit_ridge
from wardlink_common.learners.training import Candidates
from wardlink_common.models.base import Parametric, Sum
from wardlink_common.models.linear import Linear
from wardlink_simulations.conformance import check_learner
from wardlink_simulations.demo import STUDY, demo_tables

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_learner"


def test_an_outside_packages_learner_joins_the_ensemble_and_the_model_predicts_without_it(tmp_path):
    install = ["install", "--quiet", "--no-build-isolation", "--no-index", "--target", tmp_path / "lib", EXAMPLE]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    with_it = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "lib"), *sys.path])}
    (tmp_path / "study.toml").write_text(STUDY + '[learners]\nuse = ["cox", "relaxed_lasso"]\n')
    demo_tables(seed=0)["university"].to_csv(tmp_path / "site.csv", index=False)

    checked = wardlink_command("check-learner", "relaxed_lasso", env=with_it)
    assert checked.returncode == 0, checked.stderr
    trained = wardlink_command("simulate", "study.toml", "site.csv", "--out", ".", cwd=tmp_path, env=with_it)
    assert trained.returncode == 0, trained.stderr
    wardlink_command("predict", "model.wardlink", "site.csv", "--learners", "--out", "risks.csv", cwd=tmp_path)
    risks = pd.read_csv(tmp_path / "risks.csv")
    assert 0.8 < risks.score_relaxed_lasso.corr(risks.score_cox) < 1


class Homemade(Sum):
    pass


async def own_model(training):
    return Candidates(training.likelihood, {"only": Homemade()})


async def unseeded(training):
    weights = np.random.default_rng().normal(size=training.width + 1).astype("f4")
    return Candidates(training.likelihood, {"only": Parametric(form=Linear(columns=training.width), weights=weights)})


async def backwards(training):
    model = (await fit_ridge(training)).scorers["ridge 30"]
    return Candidates(training.likelihood, {"only": model.replace(weights=-model.weights)})


async def endless(training):
    while True:
        await fit_ridge(training)


@pytest.mark.parametrize(
    ("learner", "message"),
    [(own_model, "own kind of record"), (unseeded, "not repeatable"), (backwards, "higher must"), (endless, "rounds")],
)
def test_the_check_names_the_rule_that_a_learner_breaks(learner, message):
    with pytest.raises(WardlinkError, match=message):
        check_learner(learner)
