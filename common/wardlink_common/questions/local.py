"""The question for the models that a site fits on its own patients."""

from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from wardlink_common.arrays import Floats
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Layout, Question, Release
from wardlink_common.records import Shared
from wardlink_common.study import Study
from wardlink_common.terms import study_terms

LARGEST_MODEL = 2**26
_WORD = 256 ** np.arange(3)
"""An answer's integers carry three bytes each."""


class SharedSurvey(Shared):
    """The federation's survey. One of the site alone would be exact, and a model must not carry that out."""

    arrays: dict[str, np.ndarray[Any, Any]]
    excluded: tuple[int, ...]

    @classmethod
    def of(cls, survey: Survey) -> Self:
        values = {field.name: getattr(survey, field.name) for field in fields(survey)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return cls(arrays=arrays, excluded=tuple(survey.excluded))

    def survey(self, study: Study) -> Survey:
        arrays: dict[str, Any] = self.arrays
        return Survey(terms=study_terms(study), excluded=dict.fromkeys(self.excluded, "by the federation"), **arrays)


class LocalModel(Question):
    """The site's number of events, and its own models, fitted from the same perturbed sums as in a joint fit."""

    release: ClassVar = Release.OWN_RESULT
    survey: SharedSurvey
    seed: int
    room: int = Field(ge=1, le=LARGEST_MODEL)
    """The bytes that the answer has room for. It also gives the true size, so that one can ask again."""

    def layout(self) -> Layout:
        return Layout((3 + -(-self.room // len(_WORD)),), bits=32, step=1.0)

    def allowed_in(self, study: Study) -> bool:
        return study.validation.cross_site or study.learners.fit == "local"

    def encode(self, events: int, content: bytes) -> Floats:
        padded = content[: self.room].ljust((self.layout().shape[0] - 3) * len(_WORD), b"\0")
        words = np.frombuffer(padded, np.uint8).reshape(-1, len(_WORD)) @ _WORD
        return np.concatenate([[events, *divmod(len(content), 2**16)], words], dtype=np.float64)

    @staticmethod
    def decode(answer: Floats) -> tuple[int, int, bytes]:
        """The events, the size, and as much of the content as there was room for."""
        size = int(answer[1]) * 2**16 + int(answer[2])
        return int(answer[0]), size, (answer[3:, None].astype(np.int64) // _WORD).astype(np.uint8).tobytes()[:size]
