"""One repeat of an experiment: local, federated and pooled training, tested on the same held-back patients."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wardlink_client.cache import Cache
from wardlink_client.cohort import Cohort
from wardlink_client.partition import take_rows
from wardlink_client.site import Site
from wardlink_common.arrays import Flags
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.imaging.combat import adapted
from wardlink_common.losses.ranking import concordance
from wardlink_simulations.experiments.repeating import Rows
from wardlink_simulations.training import train_on


def compare(sites: Sequence[Site], test_share: float, seed: int) -> Rows:
    """One row per way of training, site and model. Every way runs under the same privacy rules."""
    random = np.random.default_rng(abs(seed))
    training, tests = [], []
    for site in sites:
        held_back = _hold_back(site, test_share, random)
        secret = hashlib.sha256(site.secret + str(seed).encode()).digest()
        training.append(replace(site, cohort=take_rows(site.cohort, np.flatnonzero(~held_back)), secret=secret))
        tests.append(take_rows(site.cohort, np.flatnonzero(held_back)))

    federated, pooled = train_on(training, seed), _train_alone(_pool(training), seed)
    rows: Rows = []
    for site, test in zip(training, tests, strict=True):
        if not np.isnan(concordance(test.time, test.event, test.time)):  # else no model of its own could be scored
            ways = {"local": _train_alone(site, seed), "federated": _for_site(federated, site), "pooled": pooled}
            for way, ensemble in ways.items():
                rows += [{"seed": seed, "training": way, "site": site.name, **row} for row in _test(ensemble, test)]
    return rows


def _train_alone(site: Site, seed: int) -> Ensemble:
    """One site has no other sites' models to blend, whatever the study's `fit`."""
    learners = site.study.learners.model_copy(update={"fit": "joint"})
    alone = replace(site, study=site.study.model_copy(update={"learners": learners}))
    return _for_site(train_on([alone], seed), site)


def _for_site(ensemble: Ensemble, site: Site) -> Ensemble:
    """Harmonised image features are adapted to the site's training patients."""
    return adapted(ensemble, lambda fold: site.cohort.terms, Cache().get) if site.study.images else ensemble


def _hold_back(site: Site, share: float, random: np.random.Generator) -> Flags:
    """Whole patients, and never so many that the site falls below its minimum."""
    names, patient = np.unique(site.cohort.ids, return_inverse=True)
    count = min(round(share * len(names)), len(names) - site.policy.min_patients)
    return np.asarray(random.permutation(len(names)) < count)[patient]


def _pool(sites: Sequence[Site]) -> Site:
    """One site with everyone's rows. The same id at two sites is two patients."""
    parts = [site.cohort for site in sites]
    shared = set.intersection(*({*part.numbers, *part.texts} for part in parts))
    whole = parts[0].replace(
        ids=tuple(f"{site.name} {patient}" for site in sites for patient in site.cohort.ids),
        terms=np.vstack([part.terms for part in parts]),
        time=np.concatenate([part.time for part in parts]),
        event=np.concatenate([part.event for part in parts]),
        numbers={
            name: np.hstack([part.numbers[name] for part in parts]) for name in parts[0].numbers if name in shared
        },
        texts={name: sum((part.texts[name] for part in parts), ()) for name in parts[0].texts if name in shared},
    )
    return replace(sites[0], cohort=take_rows(whole, np.lexsort((~whole.event, whole.time))))


def _test(ensemble: Ensemble, cohort: Cohort) -> Rows:
    scores = ensemble.learner_scores(cohort.terms)
    by_model = dict(zip(ensemble.names, scores, strict=True)) | {"ensemble": ensemble.weights @ scores}
    events = int(cohort.event.sum())
    return [
        {"model": model, "events": events, "c": concordance(cohort.time, cohort.event, score)}
        for model, score in by_model.items()
    ]
