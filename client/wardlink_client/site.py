"""One site's part in one study."""

from dataclasses import dataclass

from wardlink_client.cohort import Cohort
from wardlink_client.folds import assign_folds
from wardlink_client.gate import Gate
from wardlink_client.randomness import Randomness
from wardlink_client.workspace import Workspace
from wardlink_common.policy import Policy
from wardlink_common.protocol.messages import Welcome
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
        return Welcome(
            version=VERSION,
            policy=self.policy,
            patients=self.cohort.patients,
            rows=len(self.cohort.ids),
            tallies=self.cohort.tallies,
        )

    def open_gate(self, roster: tuple[str, ...]) -> Gate:
        randomness = Randomness(self.secret)
        folds = assign_folds(self.cohort, randomness, self.policy.min_patients, roster.index(self.name))
        return Gate(self.name, roster, self.policy, Workspace(self.study, self.cohort, folds, randomness))
