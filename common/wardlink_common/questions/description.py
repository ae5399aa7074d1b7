"""Questions that describe the cohort: Table 1 and Kaplan-Meier curves."""

from typing import ClassVar

from pydantic import Field

from wardlink_common.arrays import FloatsField, IntegersField
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.questions.cohort import TIME_CELLS
from wardlink_common.records import Shared
from wardlink_common.study import Study
from wardlink_common.subgroups import declared_subgroups


class ProfileWindow(Shared):
    """Terms, and the scale on which they are summed: u = clip((x - centre) / reach, -1, 1)."""

    columns: IntegersField
    centre: FloatsField
    reach: FloatsField


class Profile(Question):
    """For one column of Table 1: the number of patients, and per term the count, sum and squares of clipped values."""

    release: ClassVar = Release.PERTURBED
    weighs_patients: ClassVar = True
    tests: ClassVar = True
    window: ProfileWindow
    had_event: bool | None = None
    """Only the patients with the event by the horizon, or only the others."""

    def layout(self) -> Layout:
        return noisy_sums(1 + 3 * len(self.window.columns))

    def allowed_in(self, study: Study) -> bool:
        return study.report.describe


class RangeCounts(Question):
    """Per term, counts of patients in at most 32 ranges of value, from which quantiles are found."""

    release: ClassVar = Release.PERTURBED
    weighs_patients: ClassVar = True
    columns: IntegersField
    edges: FloatsField
    """(columns, at most 31), rising. A value at an edge counts in the range below."""

    def layout(self) -> Layout:
        return noisy_sums(len(self.columns), min(self.edges.shape[1], 31) + 1)

    def allowed_in(self, study: Study) -> bool:
        return study.report.describe or study.report.explain


class GroupSurvival(Question):
    """One row a group: its patients, events and losses by period, and its log-rank score and covariances."""

    release: ClassVar = Release.PERTURBED
    groups: int = Field(ge=1, le=12)

    def layout(self) -> Layout:
        return noisy_sums(self.groups, 2 + 2 * TIME_CELLS + self.groups)

    def allowed_in(self, study: Study) -> bool:
        return study.report.describe and study.outcome.kind == "survival"


class SubgroupSurvival(GroupSurvival):
    """Per declared subgroup: counts of patients, of events and losses in nine fixed periods, and log-rank sums."""

    column: str | None
    """Without one, all patients form one group."""

    def allowed_in(self, study: Study) -> bool:
        return super().allowed_in(study) and self.column in (None, *declared_subgroups(study))


class RiskGroupSurvival(GroupSurvival):
    """Per band of out-of-fold score: counts of patients, of events and losses in nine periods, and log-rank sums."""

    ensemble: Ensemble
    cuts: tuple[float, ...]
