"""Generating and rehearsing, the demo, and starting up."""

import wardlink_common.flower  # noqa: F401  (switches off the telemetry of `flwr --help`)
from timing.cohorts import Cohort
from timing.trials import COMMAND_LINE, SEED, WARDLINK, Case, Feature, Trial, command, peer


def without_input(description: str, *trials: Trial) -> Case:
    return Case(description, lambda folder: None, trials)


def generation(patients: int, sites: int) -> Case:
    line = f"generate mount-sinai --patients {patients} --sites {sites} --seed {SEED} --out out"
    return without_input(f"{patients:,} patients, {sites} sites", command(line))


def rehearsal(cohort: Cohort) -> Case:
    line = f"rehearse study.toml --patients {cohort.patients} --sites {cohort.sites} --seed {SEED} --out out"
    return Case(str(cohort), cohort.write, [command(line)])


FEATURES = {
    "generation": Feature(
        "a made-up cohort, written as a CSV file a site.",
        {"small": generation(800, 3), "large": generation(200_000, 40)},
    ),
    "rehearsal": Feature(
        "made-up tables, a data dictionary and a trial study without cross-site tests, from a study file.",
        {"small": rehearsal(Cohort("survival", 500, 8, 3)), "large": rehearsal(Cohort("survival", 7000, 35, 7))},
    ),
    "demo": Feature(
        "a whole default study with cross-site tests, from generating its data to the report.",
        {
            "small": without_input("tables", command(f"demo --no-images --seed {SEED} --out out")),
            "large": without_input("tables, X-rays and CTs", command(f"demo --seed {SEED} --out out")),
        },
    ),
    "start-up": Feature(
        "whole processes that do nothing.",
        {
            "small": without_input(
                "--help",
                command("--help"),
                Trial("flwr", COMMAND_LINE, ("-c", "from flwr.cli.app import app; app()", "--help")),
            ),
            "large": without_input(
                "importing what fits a model",
                Trial(WARDLINK, COMMAND_LINE, ("-c", "from wardlink import simulate")),
                peer("XGBoost", "xgboost:nothing"),
            ),
        },
    ),
}
