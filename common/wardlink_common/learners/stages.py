"""What happens to a fold's columns between scaling and the learners.

A stage sees one fold's training patients alone. It returns the training set as it is, or with fewer
columns (`Training.keep`) or another fitted step (`Training.transform`), and may `note` what it found.
"""

from collections.abc import Callable

from wardlink_common.federation import Job
from wardlink_common.learners.imputation import impute
from wardlink_common.learners.training import Training

Stage = Callable[[Training], Job[Training]]

STAGES: tuple[Stage, ...] = (impute,)
"""In order. Each does nothing unless the study asks for it."""
