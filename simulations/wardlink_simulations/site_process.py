"""One simulated site as a process of its own. Its patients arrive on standard input and touch no disk."""

import sys
import threading

from cryptography.hazmat.primitives.asymmetric import ec

from wardlink_client.cohort import Cohort
from wardlink_client.flower.agent import serve
from wardlink_client.flower.app import client_app
from wardlink_client.responder import Responder
from wardlink_client.site import Site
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
    address: str
    authority: str
    node_key: int


def handover(site: Site, address: str, authority: bytes, node_key: ec.EllipticCurvePrivateKey) -> bytes:
    """What to write to the process's standard input."""
    record = Handover(
        name=site.name,
        study=site.study.model_dump_json(by_alias=True),
        policy=site.policy,
        secret=site.secret.hex(),
        cohort=site.cohort,
        address=address,
        authority=authority.decode(),
        node_key=node_key.private_numbers().private_value,
    )
    message = pack(record)
    return len(message).to_bytes(8) + message


def main() -> None:
    given = Handover.model_validate(unpack(sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(8)))))
    exit_with_parent()
    study = Study.model_validate_json(given.study)
    responder = Responder(Site(given.name, study, given.cohort, given.policy, bytes.fromhex(given.secret)))
    key = ec.derive_private_key(given.node_key, ec.SECP384R1())
    serve(client_app(responder.respond), given.address, given.authority.encode(), key, threading.Event())


if __name__ == "__main__":
    main()
