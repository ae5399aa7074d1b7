"""The one gate through which every answer leaves a site."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from wardlink_client.answers import ANSWERS
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats, Integers
from wardlink_common.cores import side_by_side, usable_cores
from wardlink_common.errors import WardlinkError
from wardlink_common.jit import kernel
from wardlink_common.policy import Policy
from wardlink_common.protocol.messages import Reason
from wardlink_common.questions.base import Layout, Question, Release

ROWS_A_THREAD = 2500
"""With fewer, the threads would mostly wait for Python's lock."""


class RefusedError(WardlinkError):
    """The coordinator learns only the reason. The detail stays in the site's log."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason: Reason = reason


class Gate:
    def __init__(self, site: str, roster: tuple[str, ...], policy: Policy, workspace: Workspace) -> None:
        self.site, self.workspace = site, workspace
        self._roster = frozenset(roster)
        self._training = workspace.study.training_sites(roster)
        self._checked_sites: set[str] = set()

    def release_round(self, questions: Sequence[Question]) -> dict[int, Integers]:
        """Flat integer answers, by position, to the questions that name this site."""
        self.workspace.cache.next_round()
        alike: dict[str, list[int]] = {}  # questions on the same rows share their cached work
        for position, question in enumerate(questions):
            if self.site in question.rows.sites:
                alike.setdefault(question.rows.digest, []).append(position)
        threads = min(usable_cores(), len(self.workspace.everyone) // ROWS_A_THREAD)

        def release(positions: list[int]) -> list[tuple[int, Integers]]:
            return [(position, self._release(questions[position])) for position in positions]

        return dict(sorted(chain.from_iterable(side_by_side(release, list(alike.values()), threads))))

    def _release(self, question: Question) -> Integers:
        self._check(question)
        layout, contributors = question.layout(), len(question.rows.sites)
        site = self.workspace.within(question.rows)
        if question.release in (Release.GUARDED, Release.OWN_RESULT) and not site.enough_events:
            return np.zeros(math.prod(layout.shape), np.int64)
        try:
            answer = _to_integers(ANSWERS[type(question)](question, site), layout, contributors)
        except IndexError as error:
            raise RefusedError("not allowed", "A question names a column that the study does not have.") from error
        if layout.noise:
            answer += self._noise(question, layout)
        return answer.ravel()

    def _noise(self, question: Question, layout: Layout) -> NDArray[np.int32]:
        """This site's share."""
        workspace, shape, measured = self.workspace, layout.noise_shape or layout.shape, question.measures()
        rows_each = 1 if question.weighs_patients else workspace.study.rows_per_patient
        variance = (rows_each * layout.noise / layout.step) ** 2 / len(question.rows.sites)
        draw = partial(workspace.randomness.noise, measured, math.prod(shape), variance)
        # Noise that repeats within an answer is also asked for round after round.
        return (workspace.cache.get(("noise", measured), draw) if layout.noise_shape else draw()).reshape(shape)

    def _check(self, question: Question) -> None:
        rows, kind = question.rows, type(question).__name__
        if type(question) not in ANSWERS or not question.allowed_in(self.workspace.study):
            raise RefusedError("not allowed", f"This study has no use for a {kind} question.")
        if rows.digest not in self._checked_sites:
            # A padded list would shrink this site's share of the noise.
            if len(self._roster.intersection(rows.sites)) != len(rows.sites):
                raise RefusedError("not allowed", f"A {kind} question names a site twice, or one outside the study.")
            self._checked_sites.add(rows.digest)
        if objection := question.objection_to_rows(self.workspace.study, self._training):
            raise RefusedError("not allowed", f"A {kind} question {objection}.")


def _to_integers(values: Floats, layout: Layout, contributors: int) -> Integers:
    if values.shape != layout.shape:
        raise RefusedError("not allowed", f"An answer of shape {values.shape} was declared as {layout.shape}.")
    # The total must fit too. For 16 bits the coordinator has made sure of that from the sites' sizes.
    largest = 0.99 * 2.0 ** (layout.bits - 1) / (1 if layout.bits == 16 else contributors)
    steps, fits = _count_steps(np.ascontiguousarray(values, np.float64).ravel(), 1 / layout.step, largest)
    if not fits:
        raise RefusedError("out of range", f"An answer is not finite, or does not fit in {layout.bits} bits.")
    return steps.reshape(layout.shape)


@kernel
def _count_steps(values: Floats, per_unit: float, largest: float) -> tuple[Integers, bool]:
    steps, fits = np.empty(len(values), np.int64), True
    for index in range(len(values)):
        count = np.rint(values[index] * per_unit)
        fits &= abs(count) < largest  # false for NaN too
        steps[index] = count
    return steps, fits
