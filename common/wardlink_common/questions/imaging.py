"""Questions about image features: for screening and harmonising them, and for measuring what they add."""

from typing import ClassVar

from wardlink_common.arrays import FloatsField, IntegersField
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.study import Study

SCORE_NOISE = 2.0
VARIANCE_NOISE = 8.0
"""Both are half of what a patient at the clipping limit adds, as with a gradient."""


class ScanQuestion(Question):
    """About the patients who have a usable scan."""

    scanned: int
    """The term that marks them."""
    columns: IntegersField

    def allowed_in(self, study: Study) -> bool:
        return study.images is not None


class ScreeningSums(ScanQuestion):
    """Per image feature, the score statistic for its link with the outcome, and that statistic's variance.

    They are in units of their noise.
    """

    release: ClassVar = Release.PERTURBED
    adjust_for: IntegersField

    def layout(self) -> Layout:
        return noisy_sums(2, len(self.columns))


class DuplicateVotes(ScanQuestion):
    """Per pair of image features, a vote on whether they are near-duplicates, weighted by the site's size.

    The last cell is the weight of a full vote. Correlations are not asked for: a matrix of them that is
    wider than a site is long could be taken apart into its patients' rows.
    """

    release: ClassVar = Release.PERTURBED
    correlation: float

    def layout(self) -> Layout:
        return noisy_sums(len(self.columns) * (len(self.columns) - 1) // 2 + 1)


class WithinSiteMoments(ScanQuestion):
    """Per image feature: the count, sum, and sum of squares about the site's own mean, of its clipped values.

    The values are u = clip((x - centre) / reach, -1, 1).
    """

    release: ClassVar = Release.PERTURBED
    centre: FloatsField
    reach: FloatsField

    def layout(self) -> Layout:
        return noisy_sums(3, len(self.columns))
