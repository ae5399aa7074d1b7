"""A real Flower federation on this machine: the coordinator's server with TLS, and one keyed agent process a site."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from wardlink_client.site import Site
from wardlink_common.enrolment.identity import Identity
from wardlink_common.errors import FederationError
from wardlink_common.protocol.wire import pack
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.courier import exchange
from wardlink_server.message_link import MessageLink
from wardlink_simulations.handover import Handover, SiteHandover
from wardlink_simulations.parties import parties_for_a_run

MOST_SITES = 40
"""Each site's process takes up to 0.4 GB."""


@contextmanager
def loopback_link(sites: Sequence[Site]) -> Iterator[MessageLink]:
    if len(sites) > MOST_SITES:
        raise FederationError(f"Flower on one machine takes at most {MOST_SITES} sites. Use the local transport.")
    with parties_for_a_run() as parties:
        from wardlink_server.flower.resident_courier import ResidentCourier  # slow, so done while they start

        identities = [Identity() for _ in sites]
        parties.hand_over(pack(Handover(sites=tuple(map(SiteHandover.of, sites, identities)))))
        roster = {site.name: identity.public for site, identity in zip(sites, identities, strict=True)}
        with closing(ResidentCourier(CoordinatorHome(parties.folder), roster)) as courier:
            yield MessageLink(tuple(roster), partial(exchange, courier, parties.check))
