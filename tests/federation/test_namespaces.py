"""Each party on a host of its own: network namespaces that this test makes, joined only to each other."""

import os
import shutil
import signal
import subprocess

import pytest

from deployment import Deployment, until

COORDINATOR = "10.83.0.1"
NO_INBOUND = (
    "table inet wall { chain in { type filter hook input priority 0; policy drop; ct state established accept; }; }"
)
CUT = "table inet cut { chain in { type filter hook input priority -1; policy drop; }; chain out { type filter hook output priority -1; policy drop; }; }"  # noqa: E501


def ip(line, *more):
    subprocess.run(["ip", *line.split(), *more], check=True, capture_output=True)


@pytest.fixture
def fed(tmp_path):
    if not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("iproute2 and nftables are not installed")
    with Deployment(tmp_path, host=COORDINATOR) as fed:
        fed.hosts = hosts = {party: f"wardlink-{os.getpid()}-{party}" for party in ("server", *fed.names)}
        try:
            for party, host in hosts.items():
                ip(f"netns add {host}")
                fed.callback(ip, f"netns delete {host}")
                ip(f"-n {host} link set lo up")
                fed.prefixes[party] = ["ip", "netns", "exec", host]
            hub, fed.prefixes["run"] = hosts["server"], fed.prefixes["server"]
            ip(f"-n {hub} link add name wan up type bridge")
            ip(f"-n {hub} address add {COORDINATOR}/24 dev wan")
            for number, name in enumerate(fed.names, 2):
                ip(f"-n {hub} link add name {name} master wan up type veth peer name uplink netns {hosts[name]}")
                ip(f"-n {hosts[name]} address add 10.83.0.{number}/24 dev uplink")
                ip(f"-n {hosts[name]} link set uplink up")
                ip(f"netns exec {hosts[name]} nft", NO_INBOUND)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be set up here: {error.stderr.decode().strip()}")
        yield fed


def test_a_study_waits_out_a_partition_and_needs_no_inbound_port(fed):
    for party in ("server", *fed.names, "run"):
        fed.start(party)
    fed.approve_all()
    until(lambda: fed.answered("s1") >= 3, "the third round")
    run = fed.processes["run"]
    run.send_signal(signal.SIGSTOP)  # so that the study cannot end before the cut
    ip(f"netns exec {fed.hosts['s1']} nft", CUT)
    run.send_signal(signal.SIGCONT)
    until(lambda: "Waiting for s1 (offline)." in fed.log("run"), "the coordinator to name the site")
    ip(f"netns exec {fed.hosts['s1']} nft delete table inet cut")
    model = fed.finish()
    fed.run_in_process("calm")
    assert (fed.folder / "calm" / "model.wardlink").read_bytes() == model
