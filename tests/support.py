"""Generated cohorts and small federations for tests."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wardlink_client.responder import Responder
from wardlink_common.federation import drive
from wardlink_common.policy import Policy
from wardlink_common.study import load_study
from wardlink_server.message_link import MessageLink
from wardlink_server.run import open_federation
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.sites import simulated_sites

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def public_data(name):
    """A path in the public data sets, which lie beside the checkout. Skips the test where they do not."""
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public data set {name} is not beside the checkout")
    return PUBLIC_DATA / name


def cohort(seed=0, patients=400, columns=4, sites=3):
    """Log hazard 0.9 x0 - 0.6 x1, with a baseline of 0.1 and about 45% censoring."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, columns))
    death = random.exponential(10, patients) * np.exp(-0.9 * x[:, 0] + 0.6 * x[:, 1])
    lost = random.exponential(12, patients)
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(
            id=[f"p{number}" for number in range(patients)],
            site=[f"s{number % sites}" for number in range(patients)],
            time=np.minimum(death, lost),
            event=(death <= lost).astype(int),
        )
    )


def study_for(table, kind="survival", use=None, cross_site=True, features=None, **outcome):
    """Every column whose name starts with x is a feature."""
    survival = {"time": "time", "horizon": 8, "no_event": "censored"} if kind == "survival" else {}
    return load_study(
        {
            "name": "test",
            "id": "id",
            "outcome": {"kind": kind, "event": "event", **survival, **outcome},
            "features": {name: {} for name in table if name.startswith("x")} | (features or {}),
            "learners": {"use": use},
            "validation": {"cross_site": cross_site},
        }
    )


def sites_for(table, study, min_patients=10, seed=0):
    return simulated_sites(study, table, "site", Policy(min_patients=min_patients), seed)


def run_job(job, table, study, min_patients=10):
    """Run `job(federation)` in process."""
    link = DirectLink(sites_for(table, study, min_patients))
    return drive(job(open_federation(study, link.greet(), seed=0)), link.ask)


def message_link(sites, before=lambda responder: None, after=lambda site, reply: None):
    """The real protocol, with bytes and masks, but no network."""
    responders = {site.name: Responder(site) for site in sites}

    def channel(messages):
        replies = {}
        for site, message in messages.items():
            before(responders[site])
            replies[site] = responders[site].respond(message)
            after(site, replies[site])
        return replies

    return MessageLink(tuple(responders), channel)


class Recording:
    """A link that keeps all that the coordinator learns: (question, reply) pairs."""

    def __init__(self, link):
        self.link, self.transcript = link, []

    def __getattr__(self, name):
        return getattr(self.link, name)

    def ask(self, questions):
        replies = self.link.ask(questions)
        self.transcript += [(question, reply.copy()) for question, reply in zip(questions, replies, strict=True)]
        return replies


def switch_noise_off(monkeypatch):
    monkeypatch.setattr(
        "wardlink_client.randomness.Randomness.noise", lambda self, purpose, count, variance: np.zeros(count, np.int32)
    )


def wardlink_command(*arguments, **options):
    command = [sys.executable, "-m", "wardlink", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
