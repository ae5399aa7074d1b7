"""What the evaluation adds to training, and what `fit = "local"` costs in accuracy, on the eICU demo."""

import sys
import time
from pathlib import Path

import numpy as np

import wardlink
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_server.task import Facts
from wardlink_server.validation import training_sets
from wardlink_simulations.simulate import simulate_study

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "studies" / "eicu"
TABLES = sorted(FOLDER.glob("*.csv"))


async def training_only(federation, facts):
    """The final model, and one without each site."""
    sites = federation.sites
    survey = await survey_terms(federation, Rows(sites=sites))
    sets = [sites, *training_sets(federation, sites).values()]
    await federation.gather(train_ensemble(federation, chosen, survey, survey.usable) for chosen in sets)
    return facts


def timed(study, seed=0, task=None):
    start = time.process_time()
    return simulate_study(study, TABLES, seed=seed, task=task), time.process_time() - start


def main(seeds):
    joint = wardlink.load_study(FOLDER / "study.toml")
    local = joint.model_copy(update={"learners": joint.learners.model_copy(update={"fit": "local"})})
    timed(local)  # loads the compiled kernels
    jobs = {"training only": (joint, training_only), "joint, all analyses": (joint, None), "local": (local, None)}
    # The kinds take turns, so that a busy spell on the machine falls on all of them.
    runs = [{name: timed(study, seed, task) for name, (study, task) in jobs.items()} for seed in range(seeds)]
    for name in jobs:
        found, seconds = zip(*(run[name] for run in runs), strict=True)
        print(f"{name}: {np.median(seconds):.1f} CPU s, {describe(found)}")


def describe(found):
    if isinstance(facts := found[0], Facts):
        return f"{facts.rounds} rounds, {max((facts.sent + facts.received).values()) / 1e6:.0f} MB a site"
    results = [result.results for result in found]
    size = max(site["bytes_sent"] + site["bytes_received"] for site in results[0]["sites"].values())
    left_out = np.mean([result["held_out"]["ensemble"]["c_index"] for result in results])
    rounds = max(result["rounds"] for result in results)
    return f"{rounds} rounds, {size / 1e6:.0f} MB a site, left-out C {100 * left_out:.1f}"


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
