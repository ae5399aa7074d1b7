"""CPU time and accuracy of our forest beside scikit-learn's and rftvc's, with as many trees.

python benchmarks/forest_speed.py [PYTHON]

PYTHON is an interpreter that has rftvc; without it, that peer is skipped. Our time covers the survey,
preprocessing, the noise, all folds and calibration, but not reading the tables or testing the model.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from binary_cohorts import as_matrix, binary_study, stop_covid
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from survival_peers import harrell, michigan_split

from wardlink_client.prediction import Predictor
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.federation import drive
from wardlink_common.model_file import Fitted, Model
from wardlink_common.policy import Policy
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.study import load_study
from wardlink_server.run import open_federation
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.michigan import COLUMNS
from wardlink_simulations.sites import simulated_sites

RFTVC = """
import sys, time, numpy as np
from rftvc import SurvivalForestTV, make_survival_y
data, start = np.load(sys.argv[1]), time.process_time()
forest = SurvivalForestTV(random_state=0).fit(data["x"], make_survival_y(data["time"], data["event"]))
print(time.process_time() - start, *forest.predict_risk(data["test"], horizon=float(data["horizon"])))
"""


def ours(study: dict, trees: int, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, pd.Series]:
    definition = load_study(study | {"learners": {"use": ["forest"], "forest": {"trees": trees}}})
    link = DirectLink(simulated_sites(definition, train, "site", Policy(), 0))
    federation = open_federation(definition, link.greet(), seed=0)

    async def fit():
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        return await train_ensemble(federation, federation.sites, survey, survey.usable)

    start = time.process_time()
    trained = drive(fit(), link.ask)
    seconds = time.process_time() - start
    return seconds, Predictor(Model(definition, Fitted(ensemble=trained.ensemble, curve=trained.curve))).predict(
        test
    ).score


def beside_scikit_learn(patients: int, sites: int, trees: int = 210) -> None:
    table = stop_covid(2 * patients, sites).sample(frac=1, random_state=0)
    train, test, x = table[:patients], table[patients:], as_matrix(table).to_numpy()
    seconds, score = ours(binary_study(table, cross_site=False), trees, train, test)
    print(f"{patients} patients, {sites} sites: {seconds:.2f} s, AUC {roc_auc_score(test.event, score):.3f}")
    for name, depth in {"at its defaults": None, "of our depth": 6}.items():
        start = time.process_time()
        forest = RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(x[:patients], train.event)
        theirs = time.process_time() - start
        auc = roc_auc_score(test.event, forest.predict_proba(x[patients:])[:, 1])
        print(f"    scikit-learn {name}: {theirs:.2f} s, AUC {auc:.3f}: {theirs / seconds:.1f} times ours")


def beside_rftvc(python: str, design: str, seed: int) -> dict[str, float]:
    study, train, test = michigan_split(design, seed, tested=2000)
    seconds, score = ours(study.model_dump(exclude_defaults=True), 500, train, test)
    with tempfile.TemporaryDirectory() as folder:
        path, x, unseen = Path(folder) / "cohort.npz", train[COLUMNS].astype(float), test[COLUMNS].astype(float)
        np.savez(path, x=x, time=train.time, event=train.event == 1, test=unseen, horizon=study.outcome.horizon)
        theirs, *risk = map(float, subprocess.check_output([python, "-c", RFTVC, path]).split())
    found = [harrell(test.event, test.time, np.asarray(values)) for values in (score, risk)]
    return {"our s": seconds, "rftvc s": theirs, "our C": found[0], "rftvc C": found[1]}


if __name__ == "__main__":
    small = stop_covid(300, 2)
    ours(binary_study(small, cross_site=False), 5, small, small)  # loads the compiled loops
    for patients, sites in ((5075, 5), (5075, 68), (1000, 5)):
        beside_scikit_learn(patients, sites)
    for design in ("nonlinear", "linear") if len(sys.argv) > 1 else ():
        found = pd.DataFrame(beside_rftvc(sys.argv[1], design, seed) for seed in range(3)).mean()
        print(f"Michigan {design}, 3 seeds: {found.round(3).to_dict()}")
