import datetime
import stat

import pytest

from deployment import Deployment, command
from wardlink_common.enrolment.documents import Card
from wardlink_common.enrolment.stored import sole_user
from wardlink_common.errors import WardlinkError
from wardlink_server.coordinator import home as coordinator_home
from wardlink_server.coordinator.home import CoordinatorHome


@pytest.fixture
def fed(tmp_path):
    return Deployment(tmp_path)


def test_keys_are_owner_only_and_in_no_file_that_is_sent(fed):
    site = fed.sites["s0"]
    for path in (site.keys_file, fed.home.keys_file, fed.home.certificate_file):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    sent = site.card_file.read_text() + fed.home.invite_file.read_text()
    assert not any(s in sent for s in (site.identity.private, site.secret.hex(), fed.home.identity.private, "PRIVATE"))


def test_init_never_replaces_keys(fed):
    before = fed.home.keys_file.read_bytes(), fed.sites["s0"].keys_file.read_bytes()
    with pytest.raises(WardlinkError, match="already exists"):
        command("server", "init", fed.fed, "--host", "localhost")
    with pytest.raises(WardlinkError, match="already exists"):
        fed.new_site("s0", fed.folder / "s0.csv")
    assert before == (fed.home.keys_file.read_bytes(), fed.sites["s0"].keys_file.read_bytes())


@pytest.mark.parametrize("host", ["https://example.org", "example.org:443", "0.0.0.0", "::", "a b", ""])
def test_a_host_must_be_one_that_sites_can_reach(tmp_path, host):
    with pytest.raises(WardlinkError, match="host: give the name or address"):
        command("server", "init", tmp_path / "fed", "--host", host)
    assert not (tmp_path / "fed").exists()


@pytest.mark.parametrize("name", ["../up", "two words", "-flag", ""])
def test_a_name_cannot_be_a_path(fed, name):
    with pytest.raises(WardlinkError, match="a site's name"):
        command("site", "init", fed.folder / "new", f"--name={name}", "--invite", fed.home.invite_file)


def test_add_list_replace_and_remove(fed):
    site, old = fed.sites["s1"], fed.sites["s1"].card.fingerprint
    assert f"{old}  s1" in command("server", "list", fed.fed)
    command("site", "rotate", site.folder)
    with pytest.raises(WardlinkError, match="--replace"):
        command("server", "add", fed.fed, site.card_file)
    command("server", "add", fed.fed, site.card_file, "--replace")
    assert fed.home.site("s1").fingerprint == site.card.fingerprint != old
    with pytest.raises(WardlinkError, match="already enrolled, as 's1'"):
        fed.home.add(Card(name="twin", key=site.card.key))
    command("server", "remove", fed.fed, "s1")
    assert list(fed.home.sites()) == ["s0", "s2"]


def test_files_that_were_mailed_or_cut_short(fed):
    card = fed.sites["s0"].card_file
    text = card.read_text()
    card.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert Card.load(card) == fed.home.site("s0")
    card.write_text(text[:-12] + '"\n')
    with pytest.raises(WardlinkError, match="not a whole public key"):
        Card.load(card)
    card.write_text(text.replace("format = 1", "format = 2"))
    with pytest.raises(WardlinkError, match="reads format 1, not 2"):
        Card.load(card)


def test_a_policy_can_only_tighten(fed):
    site = fed.sites["s0"]
    site.site_file.write_text(site.site_file.read_text().replace("min_patients = 10", "min_patients = 9"))
    with pytest.raises(WardlinkError, match=r"policy\.min_patients: .* greater than or equal to 10"):
        command("site", "status", site.folder)


def test_the_certificate_is_renewed_only_when_due_and_the_invitation_stays(fed, monkeypatch):
    home, invite, first = fed.home, fed.home.invite, fed.home.certificate_file.read_bytes()
    home.renew_if_due()
    assert home.certificate_file.read_bytes() == first
    with monkeypatch.context() as patch:
        patch.setattr(coordinator_home, "CERTIFICATE_DAYS", 5)
        command("server", "renew", fed.fed)
    home.renew_if_due()
    assert (home.certificate_end() - datetime.datetime.now(datetime.UTC)).days == 89 and home.invite == invite


def test_backups_restore_only_with_the_passphrase(fed, monkeypatch):
    monkeypatch.setenv("WARDLINK_PASSPHRASE", "a long enough passphrase")
    site, folder = fed.sites["s0"], fed.folder
    command("site", "backup", site.folder, folder / "site.bak")
    command("server", "backup", fed.fed, folder / "fed.bak")
    assert site.identity.private.encode() not in (folder / "site.bak").read_bytes()
    assert site.card.fingerprint in command("site", "restore", folder / "again", folder / "site.bak")
    command("server", "restore", folder / "fed2", folder / "fed.bak")
    restored = CoordinatorHome.open(folder / "fed2")
    restored.renew_if_due()
    assert restored.sites() == fed.home.sites() and restored.identity.public == fed.home.invite.coordinator
    with pytest.raises(WardlinkError, match="already exists"):
        command("site", "restore", fed.sites["s1"].folder, folder / "site.bak")
    monkeypatch.setenv("WARDLINK_PASSPHRASE", "not the same passphrase")
    with pytest.raises(WardlinkError, match="passphrase is wrong"):
        command("site", "restore", folder / "third", folder / "site.bak")


def test_after_the_coordinator_rotates_sites_must_trust_and_approve_again(fed):
    fed.run_in_process()
    command("server", "rotate", fed.fed)
    with pytest.raises(WardlinkError, match="does not know this coordinator's signature"):
        fed.run_in_process()
    for site in fed.sites.values():
        command("site", "trust", site.folder, fed.home.invite_file)
    assert "lapsed" in command("site", "status", site.folder, fails=True)
    fed.run_in_process()
    assert [entry["event"] for entry in site.ledger.entries()].count("approved") == 2


@pytest.mark.parametrize("damaged", ["", "12ab", "not hex"])
def test_a_damaged_key_is_named_and_never_replaced(fed, damaged):
    site = fed.sites["s0"]
    site.keys_file.write_text(site.keys_file.read_text().replace(site.identity.private, damaged))
    with pytest.raises(WardlinkError, match=r"keys\.toml: identity"):
        command("site", "status", site.folder)


def test_keys_and_invitation_stay_while_the_agent_runs(fed):
    site = fed.sites["s0"]
    with sole_user(site.agent_lock, ""):
        for arguments in (["rotate", site.folder], ["trust", site.folder, fed.home.invite_file]):
            with pytest.raises(WardlinkError, match="Stop the site's agent"):
                command("site", *arguments)
    assert site.card == fed.home.site("s0") and not list(site.ledger.entries())


def test_another_users_folder_is_named(fed, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode, **options: path != fed.sites["s0"].site_file)
    with pytest.raises(WardlinkError, match="this user may not read it"):
        command("site", "status", fed.sites["s0"].folder)
