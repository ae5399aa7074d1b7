"""A simulated site as bytes, for the process that is to serve it."""

from wardlink_client.cohort import Cohort
from wardlink_client.site import Site
from wardlink_common.devices import Device, device_setting
from wardlink_common.enrolment.identity import Identity
from wardlink_common.policy import Policy
from wardlink_common.records import Record
from wardlink_common.study import Study


class SiteHandover(Record):
    name: str
    study: str
    policy: Policy
    secret: str
    cohort: Cohort
    device: Device
    private_key: str

    @classmethod
    def of(cls, site: Site, identity: Identity) -> "SiteHandover":
        return cls(
            name=site.name,
            study=site.study.model_dump_json(by_alias=True, exclude_defaults=True),
            policy=site.policy,
            secret=site.secret.hex(),
            cohort=site.cohort,
            device=device_setting(),
            private_key=identity.private,
        )

    def site(self) -> Site:
        study = Study.model_validate_json(self.study)
        return Site(self.name, study, self.cohort, self.policy, bytes.fromhex(self.secret))


class Handover(Record):
    sites: tuple[SiteHandover, ...]
