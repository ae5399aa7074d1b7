"""One repeat of an experiment: local, federated and pooled training, tested on the same held-back patients."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wardlink_client.cohort import Cohort
from wardlink_client.site import Site
from wardlink_common.arrays import Flags
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.losses.ranking import concordance
from wardlink_simulations.experiments.repeating import Rows
from wardlink_simulations.training import train_on


def compare(sites: Sequence[Site], test_share: float, seed: int) -> Rows:
    """One row per way of training, site and model. Every way runs under the same privacy rules."""
    random = np.random.default_rng(abs(seed))
    training, tests = [], {}
    for site in sites:
        held_back = _hold_back(site, test_share, random)
        secret = hashlib.sha256(site.secret + str(seed).encode()).digest()
        training.append(replace(site, cohort=_join([site.cohort], ~held_back), secret=secret))
        tests[site.name] = _join([site.cohort], held_back)

    # The same id at two sites is two patients.
    apart = [site.cohort.replace(ids=tuple(f"{site.name} {id_}" for id_ in site.cohort.ids)) for site in training]
    everyone = _join(apart, np.ones(sum(len(cohort.ids) for cohort in apart), np.bool_))
    federated, pooled = train_on(training, seed), train_on([replace(training[0], cohort=everyone)], seed)
    return [
        {"seed": seed, "training": way, "site": site.name, **row}
        for site in training
        for way, ensemble in {"local": train_on([site], seed), "federated": federated, "pooled": pooled}.items()
        for row in _test(ensemble, tests[site.name])
    ]


def _hold_back(site: Site, share: float, random: np.random.Generator) -> Flags:
    """Whole patients, and never so many that the site falls below its minimum."""
    names, patient = np.unique(site.cohort.ids, return_inverse=True)
    count = min(round(share * len(names)), len(names) - site.policy.min_patients)
    return np.asarray(random.permutation(len(names)) < count)[patient]


def _join(cohorts: Sequence[Cohort], kept: Flags) -> Cohort:
    """The kept rows of the cohorts laid end to end, back in order of time."""
    time, event = np.concatenate([part.time for part in cohorts]), np.concatenate([part.event for part in cohorts])
    order = np.lexsort((~event, time))
    order = order[kept[order]]
    return cohorts[0].replace(
        ids=tuple(np.concatenate([part.ids for part in cohorts])[order].tolist()),
        terms=np.vstack([part.terms for part in cohorts])[order],
        time=time[order],
        event=event[order],
        numbers={},
        texts={},
    )


def _test(ensemble: Ensemble, cohort: Cohort) -> Rows:
    scores = ensemble.learner_scores(cohort.terms)
    by_model = dict(zip(ensemble.names, scores, strict=True)) | {"ensemble": ensemble.weights @ scores}
    found = {model: concordance(cohort.time, cohort.event, score) for model, score in by_model.items()}
    events = int(cohort.event.sum())
    return [{"model": model, "events": events, "c": c} for model, c in found.items() if not np.isnan(c)]
