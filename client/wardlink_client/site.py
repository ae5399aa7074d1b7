"""One site's part in one study."""

from dataclasses import dataclass

from wardlink_client.cohort import Cohort
from wardlink_client.gate import Gate
from wardlink_client.partition import split_periods
from wardlink_client.randomness import Randomness
from wardlink_client.workspace import Workspace
from wardlink_common.policy import Policy
from wardlink_common.protocol.messages import Welcome
from wardlink_common.small_cells import SmallCells
from wardlink_common.study import Study
from wardlink_common.version import VERSION


@dataclass(frozen=True)
class Site:
    name: str
    study: Study
    cohort: Cohort
    policy: Policy
    secret: bytes

    def welcome(self) -> Welcome:
        temporal = self.study.validation.temporal
        periods = split_periods(self.cohort, temporal) if temporal else None
        cells = SmallCells(self.policy.min_patients)
        return Welcome(
            version=VERSION,
            policy=self.policy,
            patients=self.cohort.patients,
            rows=len(self.cohort.ids),
            tallies={what: cells.coarse(count) for what, count in self.cohort.tallies.items() if count},
            period_rows=(len(periods[0].ids), len(periods[1].ids)) if periods else None,
        )

    def open_gate(self, roster: tuple[str, ...]) -> Gate:
        workspace = Workspace.open(self.study, self.cohort, self.policy, Randomness(self.secret), self.name, roster)
        return Gate(self.name, roster, self.policy, workspace)
