import numpy as np
import pandas as pd
import pytest
from neuroCombat import neuroCombat

from image_support import FIRST_ORDER, after_survey, image_study, sites_with_features
from support import cohort, switch_noise_off
from wardlink_client.scans.adapting import at_site
from wardlink_common.errors import DataError
from wardlink_common.imaging.harmonising import harmonise_images
from wardlink_common.imaging.terms import in_groups
from wardlink_common.preprocessing.fold import fit_columns
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Rows

TABLE = cohort(patients=300)
STUDY = image_study(TABLE, xray={"extraction": FIRST_ORDER}, harmonise="combat")


def through_scanners(seed=0):
    random = np.random.default_rng(seed)
    site = TABLE.site.str[1].astype(int)
    gain, offset = random.uniform(0.7, 1.4, (3, 18))[site], random.normal([[0], [1], [-1]], 0.5, (3, 18))[site]
    return (random.uniform(-1.7, 1.7, (len(TABLE), 18)) * gain + offset + 5) * np.logspace(-3, 6, 18)


def harmonising(sites, rows):
    """The steps up to and including ComBat."""

    async def fit(federation, survey):
        columns = await fit_columns(federation, rows, survey, in_groups(survey.terms, {"xray"}))
        return Preprocessing(steps=(await harmonise_images(federation, rows, survey, columns)).preprocessing.steps[:2])

    return after_survey(fit, sites)


def applied_at(site, steps):
    workspace = site.open_gate(("s0", "s1", "s2")).workspace
    return pd.DataFrame(at_site(steps, workspace).apply(site.cohort.terms), site.cohort.ids), workspace


def test_it_equals_neurocombat_on_the_pooled_rows(monkeypatch):
    switch_noise_off(monkeypatch)
    features = through_scanners()
    sites = sites_with_features(TABLE, STUDY, features)
    steps = harmonising(sites, Rows(sites=("s0", "s1", "s2")))
    found = pd.concat(applied_at(site, steps)[0] for site in sites).loc[TABLE.id].to_numpy()
    expected = neuroCombat(features.T, TABLE[["site"]], "site")["data"].T
    assert np.abs((found - expected) / expected.std(axis=0)).max() < 0.01  # the sums are rounded to 1/64
    assert np.abs((features - expected) / expected.std(axis=0)).max() > 1


def test_a_site_that_took_no_part_adapts_from_its_own_scans():
    features = through_scanners()
    features[TABLE.site == "s2"] *= 1.5
    features[::7] = np.nan
    sites = sites_with_features(TABLE, STUDY, features)
    steps = harmonising(sites, Rows(sites=("s0", "s1"), fold=0))
    trained, unseen = applied_at(sites[0], steps)[0], applied_at(sites[2], steps)[0]
    assert (abs(unseen.mean() - trained.mean()) < 0.3 * trained.std()).all()
    assert unseen.isna().all(axis=1).sum() == np.isnan(features[TABLE.site == "s2", 0]).sum() > 0


def test_held_out_scans_have_no_part_in_a_folds_harmonisation():
    features = through_scanners()
    sites = sites_with_features(TABLE, STUDY, features)
    steps = harmonising(sites, Rows(sites=("s0", "s1", "s2"), fold=3))
    before, workspace = applied_at(sites[0], steps)
    held_out = before.index[workspace.folds == 3]
    features[TABLE.id.isin(held_out)] *= 2
    after, _ = applied_at(sites_with_features(TABLE, STUDY, features)[0], steps)
    assert after.drop(held_out).equals(before.drop(held_out)) and not after.equals(before)


def test_scans_are_refused_until_the_step_has_been_adapted():
    sites = sites_with_features(TABLE, STUDY, through_scanners())
    steps, terms = harmonising(sites, Rows(sites=("s0", "s1"))), sites[2].cohort.terms
    with pytest.raises(DataError, match="--reference"):
        steps.apply(terms)
    assert np.isnan(steps.apply(terms * np.nan)).all()
