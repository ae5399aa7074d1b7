"""The one gate through which every answer leaves a site."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from wardlink_client.answers import ANSWERS
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats, Integers
from wardlink_common.errors import WardlinkError
from wardlink_common.jit import kernel
from wardlink_common.policy import Policy
from wardlink_common.protocol.messages import Reason
from wardlink_common.questions.base import Layout, Question, Release

_thread_pools = cache(ThreadpoolController)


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
        # The matrices are small, so threads only cost time; and sums must not depend on their number.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return {
                position: self._release(question)
                for position, question in enumerate(questions)
                if self.site in question.rows.sites
            }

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
            shape = layout.noise_shape or layout.shape
            rows_each = 1 if question.weighs_patients else self.workspace.study.rows_per_patient
            variance = (rows_each * layout.noise / layout.step) ** 2 / contributors
            answer += self.workspace.randomness.noise(question.measures(), math.prod(shape), variance).reshape(shape)
        return answer.ravel()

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
