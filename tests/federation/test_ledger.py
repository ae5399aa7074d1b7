import json

import pytest

from deployment import Deployment, DeskCourier, command
from wardlink_client.station.ledger import Ledger
from wardlink_common.errors import WardlinkError


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    for number in range(4):
        ledger.append("sent", details={"long": "x" * 3000 * number}, content=f"message {number}".encode())
    return ledger


def test_every_message_is_in_the_ledger_as_it_was_sent(tmp_path):
    fed = Deployment(tmp_path)
    courier, site = DeskCourier(fed), fed.sites["s0"]
    rounds = fed.run_in_process(courier=courier).results["rounds"]
    sent = [reply for name, _, reply in courier.transcript if name == "s0"]
    assert [site.ledger.content(entry) for entry in site.ledger.entries() if entry["event"] == "sent"] == sent
    assert f"Answers x {rounds - 1}" in command("site", "ledger", site.folder)
    shown = [command("site", "ledger", site.folder, "--show", number) for number in range(1, 8)]
    assert any('"patients": 80' in text for text in shown) and any("WHAT WILL LEAVE" in text for text in shown)
    assert "intact" in command("site", "ledger", site.folder, "--verify")


def test_nothing_is_sent_that_the_ledger_cannot_hold(tmp_path):
    fed = Deployment(tmp_path)
    courier, contents = DeskCourier(fed), fed.sites["s0"].ledger.contents_file

    def break_the_ledger(number, questions):
        contents.unlink()
        contents.mkdir()

    with pytest.raises(WardlinkError, match="'s0' cannot write to its ledger"):
        fed.run_in_process(courier=courier, progress=break_the_ledger)
    assert not any(b"Answers" in reply for name, _, reply in courier.transcript if name == "s0")


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda lines: lines[:1] + lines[2:], "entry 2 does not follow"),
        (lambda lines: [lines[1], lines[0], *lines[2:]], "entry 1 does not follow"),
        (lambda lines: [*lines[:3], lines[3].replace(b"sent", b"kept")], "entry 4 was changed"),
        (lambda lines: [b"nonsense\n", *lines], "entry 1 was changed"),
        (lambda lines: lines[:3], "no entry has the hash"),
    ],
)
def test_tampering_shows(ledger, tamper, message):
    head = ledger.verify()["hash"]
    ledger.entries_file.write_bytes(b"".join(tamper(ledger.entries_file.read_bytes().splitlines(keepends=True))))
    with pytest.raises(WardlinkError, match=message):
        ledger.verify(head)


def test_a_changed_message_shows(ledger):
    ledger.contents_file.write_bytes(ledger.contents_file.read_bytes().replace(b"message 2", b"message 7"))
    with pytest.raises(WardlinkError, match="content of entry 3"):
        ledger.verify()


def test_an_entry_cut_short_by_a_crash_is_dropped(ledger):
    ledger.entries_file.write_bytes(ledger.entries_file.read_bytes()[:-9])
    assert ledger.verify()["number"] == 3
    ledger.append("purged")
    assert ledger.verify()["number"] == 4 == len(list(map(json.loads, ledger.entries_file.read_text().splitlines())))
