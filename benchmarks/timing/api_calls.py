"""Wardlink's jobs (see call.py). Each runs first on a tiny input, which imports modules and loads compiled loops."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import wardlink
from timing.call import Clock

TINY = 400


def study(clock: Clock) -> Any:
    wardlink.simulate("study.toml", _tiny_table(), site_column="site")
    with clock:
        found = wardlink.simulate("study.toml", "train.csv", site_column="site")
    return found.model.predict("test.csv").score


def training(clock: Clock) -> Any:
    """The survey, preprocessing, the noise, all folds and calibration; not reading the tables or testing the model."""
    from wardlink_client.sources import load_rows
    from wardlink_common.policy import Policy
    from wardlink_simulations.sites import simulated_sites
    from wardlink_simulations.training import train_on

    definition = wardlink.load_study("study.toml")
    for table in (_tiny_table(), "train.csv"):
        sites = simulated_sites(definition, table, "site", Policy(), 0)
        with clock:
            ensemble = train_on(sites, 0)
    return ensemble.weights @ ensemble.learner_scores(load_rows("test.csv", definition, "test").terms)


def study_cost(clock: Clock, changes: dict[str, Any]) -> str:
    definition = tomllib.loads(Path("study.toml").read_text()) | changes
    wardlink.simulate(definition, _tiny_table(), site_column="site")
    with clock:
        results = wardlink.simulate(definition, "train.csv", site_column="site").results
    size = max(site["bytes_sent"] + site["bytes_received"] for site in results["sites"].values())
    left_out = results["held_out"]["ensemble"]["c_index"]
    return f"{results['rounds']} rounds, {size / 1e6:.0f} MB a site, left-out C {100 * left_out:.1f}"


def left_out_training(clock: Clock) -> str:
    """The final model and one without each site, none of them tested."""
    from wardlink_common.ensemble.training import train_ensemble
    from wardlink_common.preprocessing.survey import survey_terms
    from wardlink_common.questions.base import Rows
    from wardlink_server.validation import training_sets
    from wardlink_simulations.simulate import simulate_study

    async def task(federation, facts):
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        sets = [federation.sites, *training_sets(federation, federation.sites).values()]
        await federation.gather(train_ensemble(federation, chosen, survey, survey.usable) for chosen in sets)
        return facts

    for table in (_tiny_table(), "train.csv"):
        with clock:
            facts = simulate_study(wardlink.load_study("study.toml"), table, "site", task=task)
    return f"{facts.rounds} rounds, {max((facts.sent + facts.received).values()) / 1e6:.0f} MB a site"


def _tiny_table() -> pd.DataFrame:
    return pd.read_csv("train.csv").sample(TINY, random_state=0).assign(site=np.arange(TINY) % 2)


def prediction(clock: Clock, explain: bool) -> Any:
    for table in (pd.read_csv("train.csv", nrows=2), "test.csv"):
        with clock:
            found = wardlink.load_model("model.wardlink").predict(table, explain=explain)
    return found.score


def lime(clock: Clock) -> None:
    model = wardlink.load_model("model.wardlink")
    model.predict("test.csv")
    with clock:
        wardlink.explain(model, "test.csv")


def report(clock: Clock) -> None:
    from wardlink_server.report.redraw import redraw_report

    for _ in range(2):
        with clock:
            redraw_report(Path("results.json"), Path("out/report.html"))


def daily_rows(clock: Clock) -> tuple[int, float]:
    from wardlink_client.sources import load_cohort
    from wardlink_common.policy import Policy

    for site in ("tiny/site.toml", "site.toml"):
        with clock:
            cohort = load_cohort(Path(site), wardlink.load_study("study.toml"), Policy(), "site")
    return len(cohort.ids), float(np.nansum(cohort.terms[:, ::2]))


def radiomics(clock: Clock, image: str, mask: str | None, preset: str, threads: int | None) -> dict[str, float]:
    import SimpleITK as sitk

    whole = sitk.ReadImage(image)
    wardlink.extract_features(whole[(slice(0, 24),) * whole.GetDimension()], preset=preset, threads=threads)
    del whole
    with clock:
        features = wardlink.extract_features(image, mask, preset, threads=threads)
    return dict(features)


def segmentation(clock: Clock) -> None:
    from wardlink_simulations.chest_phantom import chest_phantom

    for ct in (chest_phantom(0).ct, "ct.nii.gz"):
        with clock:
            wardlink.segment(ct, out="out")
