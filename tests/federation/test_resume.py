"""Faults, at exact moments and with no network. test_processes.py kills real processes."""

import pytest

from deployment import Deployment, DeskCourier, command, interrupt_at
from support import cohort
from wardlink_client.station import desk
from wardlink_common.errors import WardlinkError
from wardlink_server.coordinator import journal


@pytest.fixture
def fed(tmp_path):
    return Deployment(tmp_path)


def interrupt(fed, at_round):
    with pytest.raises(KeyboardInterrupt):
        fed.run_in_process(progress=interrupt_at(at_round))
    return fed.folder / "out" / "journal.wardlink"


def test_a_resumed_run_asks_only_what_is_left_and_ends_the_same(fed):
    calm = fed.run_in_process("calm")
    rounds, before = calm.results["rounds"], fed.answered("s0")
    path = interrupt(fed, at_round=9)
    assert "interrupted" in command("server", "status", fed.fed, fails=True)
    path.write_bytes(path.read_bytes()[:-5])  # as if killed while writing round 8
    resumed = fed.run_in_process()
    assert resumed.model.fitted.digest == calm.model.fitted.digest and resumed.results["rounds"] == rounds
    assert fed.answered("s0") - before == rounds and not path.exists()


def test_sites_that_restart_at_every_other_round_change_nothing(fed):
    calm, courier = fed.run_in_process("calm"), DeskCourier(fed)
    disturbed = fed.run_in_process(
        courier=courier, progress=lambda number, _: number % 2 and courier.desks.pop(f"s{number % 3}")
    )
    assert disturbed.model.fitted.digest == calm.model.fitted.digest
    assert sum(b'"no run"' in reply for *_, reply in courier.transcript) >= 5


def test_a_new_snapshot_in_mid_run_stops_the_study_and_a_renewal_does_not(fed):
    def approve_again(number, questions):
        if number == 4:
            fed.write_table("s1", cohort(seed=1, patients=330))
            fed.approve("s1", "--keep-snapshot")
        if number == 7:
            fed.approve("s1")

    for progress in (approve_again, None):
        with pytest.raises(WardlinkError, match=r"'s1' no longer has the snapshot.*--restart"):
            fed.run_in_process(progress=progress)
    assert fed.answered("s1") == 5
    assert fed.run_in_process(restart=True).results["sites"]["s1"]["patients"] == 110


def test_a_site_with_another_version_stops_the_study(fed, monkeypatch):
    with pytest.raises(WardlinkError, match="'s0' now runs another version"):
        fed.run_in_process(progress=lambda number, _: monkeypatch.setattr(desk, "VERSION", "9.0"))
    with pytest.raises(WardlinkError, match=r"'s0' runs Wardlink 9\.0, and the coordinator"):
        fed.run_in_process("other", seed=1)


def test_only_the_version_that_began_a_run_resumes_it(fed, monkeypatch):
    path = interrupt(fed, at_round=4)
    content = path.read_bytes()
    monkeypatch.setattr(journal, "VERSION", "9.0")
    with pytest.raises(WardlinkError, match="only that version can resume"):
        fed.run_in_process()
    assert path.read_bytes() == content


def test_a_journal_answers_only_the_questions_that_it_was_asked(fed, monkeypatch):
    interrupt(fed, at_round=9)
    monkeypatch.setattr("wardlink_common.preprocessing.survey.LIMIT", 3.0)
    with pytest.raises(WardlinkError, match="no longer asks what the journal"):
        fed.run_in_process()


def test_a_spent_budget_can_be_renewed(fed):
    with pytest.raises(WardlinkError, match=r"as many rounds as it approved.*--keep-snapshot"):
        fed.run_in_process(rounds=3)
    for name in fed.names:
        fed.approve(name, "--keep-snapshot")
    with pytest.raises(WardlinkError, match="as many rounds as it approved"):
        fed.run_in_process(rounds=3)
    assert fed.answered("s0") == 6


def test_a_reply_that_its_site_did_not_sign_stops_the_study(fed):
    class Swapping(DeskCourier):
        def receive(self):
            return dict.fromkeys(replies := super().receive(), replies["s0"])

    with pytest.raises(WardlinkError, match="in the name of site 's1' does not bear its signature"):
        fed.run_in_process(courier=Swapping(fed))
