"""One simulated site as a process of its own. Its patients arrive on standard input and touch no disk."""

import os
import sys
import threading
from pathlib import Path

from wardlink_client.cohort import Cohort
from wardlink_client.flower.agent import Agent
from wardlink_client.responder import Responder
from wardlink_client.site import Site
from wardlink_common.devices import Device, device_setting, set_device
from wardlink_common.enrolment.documents import Invite
from wardlink_common.enrolment.identity import Identity
from wardlink_common.policy import Policy
from wardlink_common.processes import exit_with_parent
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.records import Record
from wardlink_common.study import Study


class Handover(Record):
    name: str
    study: str
    policy: Policy
    secret: str
    cohort: Cohort
    device: Device
    folder: str
    """Where the paths of images start from."""
    invite: str
    identity: str


def handover(site: Site, invite: Invite, identity: Identity) -> bytes:
    """What to write to the process's standard input."""
    record = Handover(
        name=site.name,
        study=site.study.model_dump_json(by_alias=True, exclude_defaults=True),
        policy=site.policy,
        secret=site.secret.hex(),
        cohort=site.cohort,
        device=device_setting(),
        folder=str(Path.cwd()),
        invite=invite.model_dump_json(),
        identity=identity.private,
    )
    message = pack(record)
    return len(message).to_bytes(8) + message


def main() -> None:
    given = Handover.model_validate(unpack(sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(8)))))
    exit_with_parent()
    node_file = Path.cwd() / f"{os.getpid()}.node"
    os.chdir(given.folder)
    set_device(given.device)
    study = Study.model_validate_json(given.study)
    responder = Responder(Site(given.name, study, given.cohort, given.policy, bytes.fromhex(given.secret)))
    agent = Agent(Invite.model_validate_json(given.invite), Identity(given.identity), node_file)
    agent.serve(responder.respond, threading.Event())


if __name__ == "__main__":
    main()
