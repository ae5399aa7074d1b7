"""What the evaluation adds to training, and what `fit = "local"` costs in accuracy, on the eICU demo."""

import sys
import time
from pathlib import Path

import numpy as np

import wardlink
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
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
    facts, seconds = timed(joint, task=training_only)
    print(f"training only: {facts.rounds} rounds, {max((facts.sent + facts.received).values()) / 1e6:.0f} MB a site,")
    print(f"  {seconds:.1f} CPU s")
    for name, study in (("joint", joint), ("local", local)):
        runs = [timed(study, seed) for seed in range(seeds)]
        results = [result.results for result, _ in runs]
        size = max(site["bytes_sent"] + site["bytes_received"] for site in results[0]["sites"].values())
        print(f"{name}, all analyses: {[found['rounds'] for found in results]} rounds, {size / 1e6:.0f} MB a site,")
        print(f"  {np.median([seconds for _, seconds in runs]):.1f} CPU s,", end=" ")
        print(f"left-out C {100 * np.mean([found['held_out']['ensemble']['c_index'] for found in results]):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
