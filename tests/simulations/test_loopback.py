import os
import signal
import tempfile
from pathlib import Path

import pytest

from deployment import until
from support import cohort, study_for
from wardlink_common.errors import FederationError
from wardlink_common.model_file import model_bytes
from wardlink_simulations.parties import starting_early
from wardlink_simulations.simulate import simulate_study


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Parties:
    """The processes that a run starts, noted at its first round: their host, the SuperLink, then each site."""

    def __init__(self):
        self.others, self.pids = children_of(os.getpid()), []

    def note(self, number, questions):
        if not self.pids:
            (host,) = set(children_of(os.getpid())) - set(self.others)
            self.pids = [host, *children_of(host)]

    def running(self):
        states = [Path(f"/proc/{pid}/stat") for pid in self.pids]
        return [state for state in states if state.exists() and ") Z " not in state.read_text()]


@pytest.fixture
def parties(monkeypatch, tmp_path):
    """None may be left, nor any file."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield (parties := Parties())
    assert len(parties.pids) == 4 and until(lambda: not parties.running(), "the parties to end", 10)
    assert not list(tmp_path.glob("wardlink-*"))


def test_flower_gives_the_same_model_as_in_process(parties):
    table = cohort(patients=300, sites=2)
    study = study_for(table)
    with starting_early():
        flower = simulate_study(study, table, "site", seed=3, transport="flower", progress=parties.note)
    local = simulate_study(study, table, "site", seed=3)
    assert model_bytes(flower.model) == model_bytes(local.model)
    assert flower.results["held_out"] == local.results["held_out"]
    for key in ("bytes_sent", "bytes_received"):
        assert local.results["sites"]["s0"][key] == pytest.approx(flower.results["sites"]["s0"][key], rel=0.02)


@pytest.mark.parametrize(("victim", "message"), [(2, "Site 's0' stopped"), (0, "federation failed: exit status -9")])
def test_a_process_that_dies_is_named_and_takes_the_others_along(parties, victim, message):
    def kill_one(number, questions):
        parties.note(number, questions)
        if number == 3:
            os.kill(parties.pids[victim], signal.SIGKILL)

    table = cohort(sites=2)
    with pytest.raises(FederationError, match=message):
        simulate_study(study_for(table), table, "site", transport="flower", progress=kill_one)
