"""A real federation for tests and benchmarks, set up and run by the documented commands."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import tomli_w
from typer.testing import CliRunner

from support import cohort, study_for
from wardlink.cli import app
from wardlink_client.station.desk import Desk
from wardlink_client.station.home import SiteHome
from wardlink_server.coordinator.conduct import conduct
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.coordinator.proposing import Request, propose
from wardlink_simulations.parties import free_port

PATIENCE = 240


def command(*arguments, fails=False, typed=None):
    """A short command's output. It runs in this process, which saves seconds of imports."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
    assert fails is None or (result.exit_code != 0) == fails, result.output
    return result.output


def until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def interrupt_at(last_round):
    def stop(number, questions):
        if number == last_round:
            raise KeyboardInterrupt

    return stop


class Deployment(ExitStack):
    """The folders of a coordinator and its enrolled sites. Every process that it starts ends with it."""

    def __init__(self, folder, table=None, host="127.0.0.1", **study):
        super().__init__()
        self.folder, self.fed, self.study = folder, folder / "fed", folder / "study.toml"
        folder.mkdir(exist_ok=True)
        self.name = "test"
        self.table = cohort(patients=240) if table is None else table
        self.names, self.processes, self.prefixes, self.environments = sorted(set(self.table.site)), {}, {}, {}
        definition = study_for(self.table, **{"use": ["cox"], "cross_site": False} | study)
        self.study.write_text(tomli_w.dumps(definition.model_dump(mode="json", exclude_defaults=True, by_alias=True)))
        command("server", "init", self.fed, "--host", host, "--port", free_port())
        self.home, self.sites = CoordinatorHome.open(self.fed), {}
        for name in self.names:
            self.write_table(name, self.table)
            self.sites[name] = self.new_site(name, folder / f"{name}.csv")
            command("server", "add", self.fed, folder / name / f"{name}.pub")

    def write_table(self, name, table):
        table[table.site == name].to_csv(self.folder / f"{name}.csv", index=False)

    def new_site(self, name, table, invite=None):
        invite = invite or self.fed / "invite.toml"
        command("site", "init", self.folder / name, "--name", name, "--invite", invite, "--table", table)
        return SiteHome.open(self.folder / name)

    def approve(self, name, *options, **how):
        return command("site", "approve", self.folder / name, self.name, "--yes", *options, **how)

    def approve_all(self):
        for name in self.names:
            until(lambda name=name: list((self.folder / name).glob("studies/*/proposal.toml")), f"{name}'s proposal")
            self.approve(name)

    def answered(self, name):
        return sum(entry["details"].get("message") == "Answers" for entry in self.sites[name].ledger.entries())

    def launch(self, party, *command_line, **environment):
        with (self.folder / f"{party}.out").open("ab") as log:
            self.processes[party] = process = subprocess.Popen(
                [*self.prefixes.get(party, ()), *map(str, command_line)],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=os.environ | {"no_proxy": "*"} | self.environments.get(party, {}) | environment,
            )
        self.callback(process.wait)
        self.callback(process.kill)

    def start(self, party, out="out"):
        """The party is a site's name, "server" or "run"."""
        others = {
            "server": ["server", "start", self.fed],
            "run": ["run", self.study, "--server", self.fed, "--out", out],
        }
        self.launch(party, sys.executable, "-m", "wardlink", *others.get(party, ["site", "start", party]))

    def kill(self, party):
        self.processes[party].kill()
        self.processes[party].wait()

    def log(self, party):
        return (self.folder / f"{party}.out").read_text()

    def finish(self, out="out"):
        """The model file's bytes, once `wardlink run` has ended well."""
        assert self.processes["run"].wait(PATIENCE) == 0, self.log("run")
        return (self.folder / out / "model.wardlink").read_bytes()

    def results(self, out="out"):
        return json.loads((self.folder / out / "results.json").read_text())

    def run_in_process(self, out="out", courier=None, progress=None, restart=False, **request):
        """The same run with no network: signatures, approvals, ledgers and the journal are all real."""
        proposal, task = propose(self.home, Request(self.study, **request))
        courier = courier or DeskCourier(self)
        return conduct(self.home, proposal, task, courier, self.folder / out, progress=progress, restart=restart)


class DeskCourier:
    """Hands messages to the sites' desks. A site approves what it is asked to, unless `approving` is off."""

    def __init__(self, deployment, approving=True):
        self.deployment, self.approving = deployment, approving
        self.desks, self.replies, self.transcript = {}, {}, []

    def send(self, payloads):
        for name, payload in payloads.items():
            if name not in self.desks:
                self.desks[name] = Desk(self.deployment.sites[name])
            self.replies[name] = reply = self.desks[name].respond(payload)
            self.transcript.append((name, payload, reply))
            if self.approving and b'"state":"pending"' in reply:
                self.deployment.approve(name)

    def receive(self):
        replies, self.replies = self.replies, {}
        time.sleep(0 if replies else 0.05)
        return replies

    def describe(self, site):
        return site
