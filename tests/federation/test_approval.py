"""What a site's desk answers and refuses. The messages are the real, signed ones."""

import datetime
import re
import tomllib
import zipfile

import numpy as np
import pytest
import tomli_w

from deployment import Deployment, DeskCourier, command
from support import cohort
from wardlink_client.answers import ANSWERS
from wardlink_client.station import desk as desk_module
from wardlink_client.station import dossier as dossier_module
from wardlink_client.station.desk import Desk
from wardlink_client.station.dossier import Dossier
from wardlink_common.enrolment.identity import Identity
from wardlink_common.errors import WardlinkError
from wardlink_common.protocol.messages import Answers, Enquiry, Hello, MaskKeys, Refusal, Round, Welcome
from wardlink_common.protocol.sealing import seal, unseal
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import EventCount, LifeTable
from wardlink_common.questions.columns import Magnitudes
from wardlink_server.coordinator.proposing import Request, propose

NAMES = ("s0", "s1", "s2")
COUNT = EventCount(rows=Rows(sites=NAMES))


class Talk:
    """A coordinator that says whatever the test likes, to sites that have had its proposal."""

    def __init__(self, fed, **changes):
        self.fed, self.desks = fed, {name: Desk(site) for name, site in fed.sites.items()}
        self.proposal = propose(fed.home, Request(fed.study))[0].model_copy(update=changes)
        for name in NAMES:
            self.say(Enquiry(proposal=self.proposal.model_dump_json()), name)

    def send(self, message, name="s0"):
        return unpack(unseal(self.proposal.roster[name], "reply", self.desks[name].respond(message))[1])

    def say(self, record, name="s0", signer=None):
        return self.send(seal(signer or self.fed.home.identity, "request", self.proposal.id, pack(record)), name)

    def begin(self):
        self.fed.approve_all()
        return self.greet()

    def greet(self):
        welcomes = {name: self.say(Hello(run="r", sites=NAMES), name) for name in NAMES}
        self.keys = MaskKeys(
            by_site={name: welcome.mask_key for name, welcome in welcomes.items()},
            signatures={name: welcome.mask_signature for name, welcome in welcomes.items()},
        )
        return self

    def ask(self, question=COUNT, **how):
        return self.say(Round(number=1, keys=self.keys, questions=(question,)), **how)


def refusal(reason):
    return Refusal(reason=reason)


@pytest.fixture
def fed(tmp_path):
    return Deployment(tmp_path)


def test_nothing_about_the_data_leaves_before_approval(fed):
    talk = Talk(fed)
    assert talk.say(Enquiry()).state == "pending"
    assert talk.say(Hello(run="r", sites=NAMES)) == refusal("not approved")
    command("site", "approve", fed.folder / "s0", "test", typed="n\n", fails=True)
    assert talk.say(Hello(run="r", sites=NAMES)) == refusal("not approved")
    command("site", "approve", fed.folder / "s0", "test", typed="y\n")
    assert isinstance(talk.say(Hello(run="r", sites=NAMES)), Welcome)


def test_the_sheet_says_what_is_used_what_leaves_and_who_decided(fed):
    Talk(fed, purpose="Mortality\n\x1b[2Jafter admission", ethics="REC-1")
    expires = datetime.date.today() + datetime.timedelta(days=9)
    shown = fed.approve("s0", "--investigator", "The ICU's lead", "--approver", "Privacy office", "--expires", expires)
    (dossier,) = Dossier.all(fed.sites["s0"])
    sheet = dossier.sheet_file.read_text()
    expected = ["x0, x1, x2, x3", "80 patients", "REC-1", "The ICU's lead", "Privacy office", str(expires)]
    expected += [r"Mortality\n\x1b[2Jafter", LifeTable.__doc__[:60], fed.home.invite.fingerprint]
    expected += [site.card.fingerprint for site in fed.sites.values()]
    assert sheet in shown and [text for text in expected if text not in sheet] == []
    assert "SegmenterUpdate" not in sheet and "ScreeningSums" not in sheet  # this study has no images


def test_the_sheet_lists_the_columns_of_order_timing_and_diagnoses(fed):
    definition = tomllib.loads(fed.study.read_text()) | {"earliest_by": "visit", "comorbidities": {"codes": "icd"}}
    definition["outcome"]["prediction_time"] = "seen"
    fed.study.write_text(tomli_w.dumps(definition))
    fed.write_table("s0", fed.table.assign(visit=1, seen=0, icd="I50"))
    Talk(fed)
    assert "Also read: visit, seen, icd" in fed.approve("s0")


@pytest.mark.parametrize("changes", [{"seed": 1}, {"rounds": 999}, {"task": "feasibility"}, {"purpose": "another"}])
def test_an_altered_proposal_is_not_the_approved_one(fed, changes):
    Talk(fed).begin()
    assert Talk(fed, **changes).say(Hello(run="r", sites=NAMES)) == refusal("not approved")


def test_a_study_with_another_column_is_not_the_approved_one(fed):
    Talk(fed).begin()
    fed.study.write_text(fed.study.read_text().replace("features.x3", "features.site"))
    assert Talk(fed).say(Hello(run="r", sites=NAMES)) == refusal("not approved")


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("studies/*/approval.toml", rb'expires = "\d{4}', b'expires = "2999', "not approved"),
        ("studies/*/proposal.toml", b"x3", b"x9", "not approved"),
        ("site.toml", b"min_patients = 10", b"min_patients = 20", "not approved"),
        ("studies/*/data/*.snapshot", b'"p0"', b'"q0"', "snapshot"),
    ],
)
def test_files_that_change_after_approval_end_it(fed, file, old, new, reason):
    talk = Talk(fed).begin()
    (path,) = fed.sites["s0"].folder.glob(file)
    path.write_bytes(re.sub(old, new, path.read_bytes()))
    talk.desks["s0"] = Desk(fed.sites["s0"])
    assert talk.say(Hello(run="r", sites=NAMES)) == refusal(reason)


def test_questions_outside_the_approved_study_are_refused(fed):
    talk = Talk(fed, kinds=("EventCount", "Magnitudes"), rounds=2).begin()
    rows = Rows(sites=NAMES)
    assert talk.say(Hello(run="r", sites=NAMES[:2])) == refusal("not allowed")
    assert talk.ask(LifeTable(rows=rows)) == refusal("not allowed")
    assert talk.ask(Magnitudes(rows=rows, columns=np.array([99]))) == refusal("not allowed")
    assert talk.ask(EventCount(rows=Rows(sites=("s0", "stranger")))) == refusal("not allowed")
    assert isinstance(talk.ask(), Answers) and isinstance(talk.ask(EventCount(rows=rows.replace(fold=0))), Answers)
    talk.desks["s0"] = Desk(fed.sites["s0"])  # the budget outlasts a restart, and a repeat is free
    assert talk.greet().ask(EventCount(rows=rows.replace(fold=1))) == refusal("budget")
    assert isinstance(talk.ask(), Answers)


def test_a_mask_key_that_its_site_did_not_sign_is_refused(fed):
    talk = Talk(fed).begin()
    talk.keys = talk.keys.replace(by_site=talk.keys.by_site | {"s1": talk.keys.by_site["s2"]})
    assert talk.ask() == refusal("not allowed")


def test_unsigned_malformed_and_oversized_messages_are_refused(fed, monkeypatch):
    talk = Talk(fed).begin()
    request = pack(Round(number=1, keys=talk.keys, questions=(COUNT,)))
    signed = seal(fed.home.identity, "request", talk.proposal.id, request)
    for message in (request, b"", signed[:-1], signed.replace(b'"number":1', b'"number":2')):
        assert talk.send(message) == refusal("unsigned")
    assert talk.ask(signer=Identity()) == talk.ask(signer=fed.sites["s1"].identity) == refusal("unsigned")
    assert talk.send(seal(fed.home.identity, "request", talk.proposal.id, request[:40])) == refusal("malformed")
    assert isinstance(talk.send(signed), Answers)
    monkeypatch.setattr(desk_module, "LARGEST_MESSAGE", 100)
    assert talk.send(signed) == refusal("too large")


def test_an_approval_expires(fed, monkeypatch):
    talk, later = Talk(fed).begin(), dossier_module.today() + datetime.timedelta(days=91)
    monkeypatch.setattr(dossier_module, "today", lambda: later)
    assert talk.ask() == refusal("expired")


def test_a_withdrawal_stops_even_the_answer_in_hand(fed, monkeypatch):
    talk, true_answer = Talk(fed).begin(), ANSWERS[EventCount]

    def slow_answer(question, site):
        command("site", "withdraw", fed.folder / "s0", "test")
        return true_answer(question, site)

    monkeypatch.setitem(ANSWERS, EventCount, slow_answer)
    assert talk.ask() == refusal("withdrawn") and fed.answered("s0") == 0


def test_after_a_withdrawal_the_study_can_restart_without_that_site(fed):
    def withdraw(number, questions):
        if number == 4:
            command("site", "withdraw", fed.folder / "s1", "test")

    with pytest.raises(WardlinkError, match=r"'s1' has withdrawn.*--without s1 --restart"):
        fed.run_in_process(progress=withdraw)
    with pytest.raises(WardlinkError, match="unfinished run of another study"):
        fed.run_in_process(without=["s1"])
    with pytest.raises(WardlinkError, match="No site named 's11'"):
        fed.run_in_process(without=["s11"], restart=True)
    assert list(fed.run_in_process(without=["s1"], restart=True).results["sites"]) == ["s0", "s2"]


def test_a_refresh_of_the_table_disturbs_nothing_and_studies_have_their_own_tables(fed):
    first = fed.run_in_process("first").model.fitted.digest
    fed.write_table("s0", cohort(seed=1, patients=300))
    assert fed.run_in_process("second").model.fitted.digest == first
    cohort(seed=2, patients=55).assign(id=lambda table: "q" + table.id).to_csv(fed.folder / "s0" / "own.csv")
    with fed.sites["s0"].site_file.open("a") as file:
        file.write('[studies.other]\ntable = "own.csv"\n')
    fed.study.write_text(fed.study.read_text().replace('name = "test"', 'name = "other"'))
    fed.name = "other"
    assert fed.run_in_process("third").results["sites"]["s0"]["patients"] == 55


@pytest.mark.parametrize(
    ("change", "differing"),
    [
        (lambda table: table.iloc[::-1], 0),
        (lambda table: table.iloc[3:], 1),
        (lambda table: table.iloc[27:], 9),
        (lambda table: table.iloc[30:], 0),
        (lambda table: table.assign(x1=table.x1.mask(table.index < 6, 0.5)), 2),
    ],
)
def test_nearly_the_same_cohort_needs_an_informed_approval_even_after_a_purge(fed, change, differing):
    talk = Talk(fed).begin()
    command("site", "purge", fed.folder / "s0", "test")
    fed.write_table("s0", change(fed.table))
    if differing:
        with pytest.raises(WardlinkError, match=f"differs in only {differing} patient"):
            fed.approve("s0")
        assert talk.say(Enquiry()).state == "pending"
    sheet = fed.approve("s0", *["--accept-small-difference"] * bool(differing))
    assert ("differs in only" in sheet) == bool(differing) and talk.say(Enquiry()).state == "approved"


def test_purge_deletes_the_data_and_keeps_the_ledger(fed):
    talk, site = Talk(fed).begin(), fed.sites["s0"]
    talk.ask()

    def holders():
        return [path for path in site.folder.rglob("*") if path.is_file() and b"p123" in path.read_bytes()]

    for study in ("test", "only-checked"):
        site.cache_for(study).mkdir(parents=True)
        (site.cache_for(study) / "review.csv").write_text("p123")
    assert len(holders()) == 3
    command("site", "purge", site.folder, "only-checked")
    command("site", "purge", site.folder, "test")
    assert not holders() and talk.ask() == refusal("not approved") and fed.answered("s0") == 1


def test_markers_planted_at_a_site_reach_no_message_report_or_model(tmp_path, monkeypatch, caplog):
    table = cohort(patients=240).assign(id=lambda table: "MRN7741" + table.id)
    table.loc[0, "x2"] = extreme = 987654321.123
    (folder := tmp_path / "ward-7-exports").mkdir()
    fed = Deployment(folder, table, use=["cox", "forest"], cross_site=True)
    courier = DeskCourier(fed)
    fed.run_in_process(courier=courier)

    def failing(question, site):
        raise ValueError("patient SECRETTEXT")

    monkeypatch.setitem(ANSWERS, EventCount, failing)
    with pytest.raises(WardlinkError, match="'s0' failed; the details are in its own log") as failure:
        fed.run_in_process("failed", courier)
    assert "SECRETTEXT" in caplog.text
    markers = [b"MRN7741", b"ward-7-exports", b"SECRETTEXT", b"987654321", b"9.87654", b"9.877e"]
    markers += [np.float64(extreme).tobytes(), np.int64(extreme).tobytes()[:5]]
    (snapshot,) = folder.glob("s0/studies/*/data/*.snapshot")
    assert markers[0] in snapshot.read_bytes() and markers[-2] in snapshot.read_bytes()
    outside = [message for _, *both in courier.transcript for message in both] + [str(failure.value).encode()]
    outside += [path.read_bytes() for place in ("fed", "out", "failed") for path in (folder / place).rglob("*.*")]
    with zipfile.ZipFile(folder / "out" / "model.wardlink") as model:
        outside += map(model.read, model.namelist())
    assert [marker for marker in markers if any(marker in content for content in outside)] == []
