"""A coordinator and three sites as separate processes on loopback. Site s2 is behind an HTTPS proxy."""

import datetime
import itertools
import os
import random
import select
import socket
import socketserver
import ssl
import threading
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest
from flwr.common.constant import TIMESTAMP_HEADER
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER, FLEET_HTTP_SIGNATURE_HEADER

from deployment import Deployment, command, until
from wardlink_client.flower import agent
from wardlink_common.enrolment.identity import SCHEME, public_pem
from wardlink_common.errors import WardlinkError
from wardlink_common.protocol.messages import LARGEST_MESSAGE, Enquiry, Hello, Refusal
from wardlink_common.protocol.sealing import seal, unseal
from wardlink_common.protocol.wire import pack, unpack
from wardlink_server.coordinator.home import CoordinatorHome, Door
from wardlink_server.courier import exchange
from wardlink_server.flower.headers import TOKEN_HEADER
from wardlink_server.flower.resident_courier import ResidentCourier, online_sites

KILLS = int(os.environ.get("WARDLINK_KILLS", 3))


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that leads only to the test's own server."""

    def handle(self):
        self.server.asked.append(self.rfile.readline().split()[:2])
        while self.rfile.readline().strip():
            pass
        with suppress(OSError), socket.create_connection(self.server.target) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.connection: server, server: self.connection}
            while chunk := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(chunk)


@pytest.fixture(scope="module")
def fed(tmp_path_factory):
    """After one undisturbed run."""
    with Deployment(tmp_path_factory.mktemp("processes")) as fed, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        fed.proxy = proxy = fed.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel))
        proxy.daemon_threads, proxy.asked, proxy.target = True, [], ("127.0.0.1", fed.home.invite.port)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        fed.callback(proxy.shutdown)
        fed.environments["s2"] = {"https_proxy": f"http://127.0.0.1:{proxy.server_address[1]}", "no_proxy": ""}
        for party in ("server", *fed.names, "run"):
            fed.start(party)
        until(
            lambda: "s0: pending, s1: pending, s2: pending" in command("server", "status", fed.fed, fails=None), "all"
        )
        fed.waiting = command("server", "status", fed.fed), command("site", "check", fed.folder / "s0")
        fed.approve_all()
        fed.model = fed.finish()
        yield fed


def test_the_documented_commands_give_a_model(fed):
    status, check = fed.waiting
    assert "Site s1: online" in status and "waiting for approval" in status
    assert "PROBLEM" not in check and "80 patients" in check
    assert "finished" in command("server", "status", fed.fed)
    assert "s0: connected" in command("site", "status", fed.folder / "s0")
    assert fed.answered("s0") == fed.results()["rounds"] - 1 and (fed.folder / "out" / "report.html").exists()
    fed.run_in_process("in-process")
    assert (fed.folder / "in-process" / "model.wardlink").read_bytes() == fed.model


def test_a_site_works_through_a_proxy_and_asks_it_for_no_other_host(fed):
    assert set(map(tuple, fed.proxy.asked)) == {(b"CONNECT", fed.home.invite.address.encode())}


def test_a_folder_has_one_process(fed):
    with pytest.raises(WardlinkError, match="already running"):
        command("server", "start", fed.fed)
    with pytest.raises(WardlinkError, match="Stop the site's agent"):
        command("site", "rotate", fed.folder / "s0")


def test_unknown_and_removed_keys_are_refused(fed):
    site = fed.new_site("late", fed.folder / "s0.csv")
    assert "has not enrolled this site's key" in command("site", "check", site.folder, fails=True)
    command("server", "add", fed.fed, site.card_file)
    command("site", "check", site.folder)
    command("server", "remove", fed.fed, "late")
    assert "or has removed it" in command("site", "check", site.folder, fails=True)


def test_a_wrong_certificate_is_refused(fed):
    other = CoordinatorHome.create(fed.folder / "other", "127.0.0.1", fed.home.invite.port)
    site = fed.new_site("misled", fed.folder / "s0.csv", other.invite_file)
    assert "not the one that the invitation vouches for" in command("site", "check", site.folder, fails=True)


@pytest.mark.parametrize(("shift", "says"), [(30, "ahead of"), (-400, "behind")])
def test_a_wrong_clock_is_named(fed, monkeypatch, shift, says):
    monkeypatch.setattr(agent, "time", type("Clock", (), {"time": lambda: time.time() + shift}))
    assert f"s {says} the coordinator's" in command("site", "check", fed.folder / "s0", fails=True)


def status_of(fed, target, *headers, method="POST", body=b"", signer="s0", age=0):
    """For a request with s0's key and the node id of none, with its target exactly as it is spelt here."""
    now = (datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=age)).isoformat()
    signature = b64encode(fed.sites[signer].identity.key.sign(now.encode(), SCHEME)).decode()
    key = b64encode(public_pem(fed.sites["s0"].identity.public)).decode()
    lines = [
        f"{method} {target} HTTP/1.1",
        f"{FLEET_HTTP_PUBLIC_KEY_HEADER}: {key}",
        f"{TIMESTAMP_HEADER}: {now}",
        f"{FLEET_HTTP_SIGNATURE_HEADER}: {signature}",
        "content-type: application/protobuf",
    ]
    given = dict(header.split(": ") for header in ("host: 127.0.0.1", f"content-length: {len(body)}", *headers))
    lines += [f"{name}: {value}" for name, value in given.items()]
    tls = ssl.create_default_context(cadata=fed.home.invite.authority)
    plain = socket.create_connection(("127.0.0.1", fed.home.invite.port), timeout=60)
    with tls.wrap_socket(plain, server_hostname="127.0.0.1") as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return int(connection.recv(100).split()[1])


def test_the_public_port_serves_no_other_api_however_the_path_is_spelt(fed):
    door, control, fleet = Door.load(fed.home.door_file), "/v1/control/list-nodes", "/v1/fleet/deactivate-node"
    with httpx.Client(base_url=f"http://127.0.0.1:{door.port}", trust_env=False) as private:
        headers = {"content-type": "application/protobuf"}
        assert private.post(control, headers=headers | {TOKEN_HEADER: door.token}).status_code == 200
        assert private.post(control, headers=headers).status_code == 403
    assert status_of(fed, fleet) == 401  # this one does reach the SuperLink, which wants the site's own node
    spellings = [control, f"/{control}", f"{control}/", control.upper(), f"https://127.0.0.1{control}", "/docs", "*"]
    spellings += [f"/v1/fleet/{up}control/list-nodes" for up in ("../", "%2e%2e/", "..%2f", "..;/", "..\\", "./../")]
    spellings += [f"{fleet}/../..{control[3:]}", f"{fleet}?{control}", f"{control}?{fleet}", f"{control}#{fleet}"]
    spellings += ["/v1/%63ontrol/list-nodes", "/v1/runtime/acquire-task", "/v1/fleet/register-node", "/openapi.json"]
    for target in spellings:
        assert status_of(fed, target, f"{TOKEN_HEADER}: {door.token}") in (400, 404), target
    assert status_of(fed, control, f"host: 127.0.0.1{fleet}?") == status_of(fed, fleet, method="GET") == 404
    assert status_of(fed, fleet, f"host: 127.0.0.1{control}?", f"x-original-url: {control}") == 401


def test_the_port_refuses_malformed_and_oversized_requests(fed):
    assert status_of(fed, "/v1/fleet/push-messages", body=b"\xff" * 9) == 400
    assert status_of(fed, "/v1/fleet/push-messages", f"content-length: {2 * LARGEST_MESSAGE}") == 413
    assert status_of(fed, "/v1/fleet/pull-messages", "content-length: 100000") == 413


@pytest.mark.parametrize("how", [{"signer": "s1"}, {"age": 400}])
def test_a_large_body_is_not_awaited_from_one_who_only_knows_a_public_key(fed, how):
    assert status_of(fed, "/v1/fleet/push-messages", f"content-length: {LARGEST_MESSAGE}", **how) == 401


def test_a_running_site_refuses_what_is_unsigned_malformed_or_unapproved(fed):
    key, unknown = fed.home.site("s0").key, "ab" * 32
    cases = {
        "unsigned": pack(Enquiry()),
        "malformed": seal(fed.home.identity, "request", unknown, b"nonsense"),
        "not approved": seal(fed.home.identity, "request", unknown, pack(Hello(run="r", sites=("s0",)))),
    }
    with closing(ResidentCourier(fed.home, {"s0": key})) as courier:
        for reason, message in cases.items():
            reply = exchange(courier, lambda sites: None, {"s0": message})["s0"]
            assert unpack(unseal(key, "reply", reply)[1]) == Refusal(reason=reason)


def test_a_site_that_computes_for_longer_than_its_heartbeat_stays_online(fed):
    site, stop, calls = fed.new_site("slow", fed.folder / "s0.csv"), threading.Event(), []
    fed.home.add(site.card)

    def compute(message):
        calls.append(message)
        time.sleep(2.3 * agent.HEARTBEAT_SECONDS)
        return " ".join(online_sites(fed.home)).encode()

    slow = agent.Agent(site.invite, site.identity, site.node_file)
    threading.Thread(target=slow.serve, args=[compute, stop], daemon=True).start()
    try:
        with closing(ResidentCourier(fed.home, {"slow": site.card.key})) as courier:
            reply = exchange(courier, lambda sites: None, {"slow": b"work"})["slow"]
    finally:
        stop.set()
        fed.home.remove("slow")
    assert b"slow" in reply and calls == [b"work"]


def test_a_lost_message_is_sent_again_and_a_round_takes_one_pull(fed, monkeypatch):
    site, stop, calls, pulls = fed.new_site("lossy", fed.folder / "s0.csv"), threading.Event(), [], []
    fed.home.add(site.card)

    def lose_the_first(message):
        calls.append(message)
        if len(calls) == 1:
            raise httpx.ReadError("cut off")
        return message

    lossy = agent.Agent(site.invite, site.identity, site.node_file)
    pull = lossy._client.PullMessages
    monkeypatch.setattr(lossy._client, "PullMessages", lambda request: pulls.append(request) or pull(request))
    threading.Thread(target=lossy.serve, args=[lose_the_first, stop], daemon=True).start()
    try:
        with closing(ResidentCourier(fed.home, {"lossy": site.card.key})) as courier:
            rounds = [{"lossy": b"round %d" % number} for number in range(10)]
            assert [exchange(courier, lambda sites: None, payloads) for payloads in rounds] == rounds
    finally:
        stop.set()
        fed.home.remove("lossy")
    assert calls[:2] == [b"round 0"] * 2 and len(calls) == 11 and len(pulls) <= 14


def test_runs_that_share_a_lossy_site_each_get_their_own_replies(fed):
    site, stop, dice = fed.new_site("shared", fed.folder / "s0.csv"), threading.Event(), random.Random(0)
    fed.home.add(site.card)
    deadline = time.monotonic() + 120

    def lose_some(message):
        if dice.random() < 0.2:
            raise httpx.ReadError("cut off")
        return message

    def waiting(sites):
        assert time.monotonic() < deadline, "a message is stuck"

    def run(name):
        rounds = [{"shared": b"run %d, round %d" % (name, number)} for number in range(20)]
        with closing(ResidentCourier(fed.home, {"shared": site.card.key})) as courier:
            return [exchange(courier, waiting, payloads) for payloads in rounds] == rounds

    shared = agent.Agent(site.invite, site.identity, site.node_file)
    threading.Thread(target=shared.serve, args=[lose_some, stop], daemon=True).start()
    try:
        with ThreadPoolExecutor(3) as pool:
            assert all(pool.map(run, range(3)))
    finally:
        stop.set()
        fed.home.remove("shared")


def test_parties_that_are_killed_at_random_rounds_change_nothing(fed):
    """WARDLINK_KILLS=20 gives the long version."""
    dice, victims, kills = random.Random(0), itertools.cycle(["s1", "server", "run", "s0", "s2"]), 0
    for number in itertools.count():
        out, before = f"disturbed{number}", fed.answered("s0")
        fed.start("run", out)
        for at_round in sorted(dice.sample(range(1, fed.results()["rounds"] - 3), min(5, KILLS - kills))):
            run = fed.processes["run"]
            until(lambda: fed.answered("s0") >= before + at_round or run.poll() is not None, "a round")  # noqa: B023
            time.sleep(dice.uniform(0, 0.05))
            if (fed.folder / out / "journal.wardlink").exists():
                fed.kill(victim := next(victims))
                fed.start(victim, out)
                kills += 1
        assert fed.finish(out) == fed.model
        if kills == KILLS:
            break
        assert number < KILLS, "the runs end before they can be disturbed"
    assert "Resuming" in fed.log("run") and all(site.ledger.verify() for site in fed.sites.values())
