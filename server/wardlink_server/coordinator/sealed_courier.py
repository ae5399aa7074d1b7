"""Signs each request for one proposal, and takes only replies that the site signed for that very request."""

from collections.abc import Mapping

from wardlink_common.enrolment.identity import Identity
from wardlink_common.enrolment.proposal import Proposal
from wardlink_common.errors import FederationError, ProtocolError
from wardlink_common.protocol.sealing import reply_subject, seal, unseal
from wardlink_server.courier import Courier


class SealedCourier:
    def __init__(self, courier: Courier, identity: Identity, proposal: Proposal) -> None:
        self._courier, self._identity, self._proposal = courier, identity, proposal
        self._due: dict[str, str] = {}

    def send(self, payloads: Mapping[str, bytes]) -> None:
        sealed = {body: seal(self._identity, "request", self._proposal.id, body) for body in set(payloads.values())}
        subjects = {body: reply_subject(message) for body, message in sealed.items()}
        self._due |= {site: subjects[body] for site, body in payloads.items()}
        self._courier.send({site: sealed[body] for site, body in payloads.items()})

    def receive(self) -> dict[str, bytes]:
        bodies = {}
        for site, reply in self._courier.receive().items():
            try:
                subject, bodies[site] = unseal(self._proposal.roster[site], "reply", reply)
            except ProtocolError:
                subject = ""
            if subject != self._due.pop(site):
                raise FederationError(f"A reply in the name of site '{site}' does not bear its signature.")
        return bodies

    def describe(self, site: str) -> str:
        return self._courier.describe(site)
