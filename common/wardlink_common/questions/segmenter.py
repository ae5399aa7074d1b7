"""Questions that train and test a segmentation network. How a site trains is fixed by the study, not by them."""

from typing import ClassVar

from pydantic import Field

from wardlink_common.questions.base import Layout, Question, Release
from wardlink_common.segmenter.weights import SegmenterWeights, planned_design
from wardlink_common.study import Study


class SegmenterQuestion(Question):
    weights: SegmenterWeights

    def allowed_in(self, study: Study) -> bool:
        return study.segmenter is not None and self.weights.design == planned_design(study.segmenter)


class SegmenterUpdate(SegmenterQuestion):
    """How the network's weights change in one round of training on the site's scans, times its share of patients."""

    release: ClassVar = Release.EXACT
    number: int = Field(ge=0)
    patients: int = Field(ge=1)
    """At all training sites. Dividing by it keeps the sum within 32 bits."""

    def layout(self) -> Layout:
        """The share comes first."""
        return Layout((1 + len(self.weights.values),), bits=32, step=2.0**-20)

    def allowed_in(self, study: Study) -> bool:
        return study.segmenter is not None and self.number < study.segmenter.rounds and super().allowed_in(study)


class SegmenterDice(SegmenterQuestion):
    """The site's mean Dice, of the network and of the threshold baseline, on patients trained on and on the rest."""

    release: ClassVar = Release.OWN_RESULT
    tests: ClassVar = True

    def layout(self) -> Layout:
        """Rows: the blocks for training, and the block held out. Columns: patients, network, baseline."""
        return Layout((2, 3), step=1e-4)
