"""Asks rounds of questions over any channel that carries bytes, and adds up the masked answers."""

import math
import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Floats
from wardlink_common.errors import FederationError, ProtocolError
from wardlink_common.federation import Reply
from wardlink_common.protocol.link import RoundPacker
from wardlink_common.protocol.messages import (
    EXPLANATIONS,
    Answers,
    Hello,
    MaskKeys,
    Refusal,
    Resend,
    Round,
    Welcome,
    bundle_questions,
)
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.questions.base import Question
from wardlink_common.records import Record

Channel = Callable[[Mapping[str, bytes]], Mapping[str, bytes]]
"""Delivers one message to each named site and returns every reply, or raises."""
Expected = TypeVar("Expected", bound=Record)


class MessageLink:
    def __init__(self, sites: tuple[str, ...], channel: Channel) -> None:
        self._sites, self._channel = sites, channel
        self._keys = MaskKeys(by_site={})
        self._packer = RoundPacker()
        self._rounds = 0
        self.sent: Counter[str] = Counter()
        self.received: Counter[str] = Counter()

    def greet(self) -> dict[str, Welcome]:
        replies = self._exchange(self._sites, pack(Hello(run=secrets.token_hex(16), sites=self._sites)))
        welcomes = {site: _expect(site, replies[site], Welcome) for site in self._sites}
        self._keys = MaskKeys(by_site={site: welcome.mask_key for site, welcome in welcomes.items()})
        return welcomes

    def ask(self, questions: Sequence[Question]) -> Sequence[Reply]:
        self._rounds += 1
        request = Round(number=self._rounds, keys=self._keys, questions=tuple(questions))
        sites, message = self._packer.pack(request)
        replies = self._exchange(sorted(sites), message)
        if forgetful := [site for site, reply in replies.items() if isinstance(reply, Resend)]:
            replies |= self._exchange(forgetful, pack(request))
        return _combine(questions, {site: _expect(site, reply, Answers) for site, reply in replies.items()})

    def _exchange(self, sites: Sequence[str], message: bytes) -> dict[str, Record]:
        replies = self._channel(dict.fromkeys(sites, message))
        records = {}
        for site in sites:
            self.received[site] += len(message)
            self.sent[site] += len(replies[site])
            try:
                records[site] = unpack(replies[site])
            except ProtocolError as error:
                raise FederationError(f"Site '{site}' sent a malformed reply.") from error
        return records


def _expect(site: str, reply: Record, kind: type[Expected]) -> Expected:
    if isinstance(reply, Refusal):
        raise FederationError(f"Site '{site}' {EXPLANATIONS[reply.reason]}.")
    if not isinstance(reply, kind):
        raise FederationError(f"Site '{site}' sent {type(reply).__name__} where {kind.__name__} was due.")
    return reply


def _combine(questions: Sequence[Question], answers: Mapping[str, Answers]) -> list[Reply]:
    unread = {site: iter(answer.arrays) for site, answer in answers.items()}
    replies: dict[int, Reply] = {}
    for bundle in bundle_questions(questions):
        layouts = [questions[position].layout() for position in bundle.positions]
        ends = np.cumsum([math.prod(layout.shape) for layout in layouts])
        arrays = {site: next(unread[site], np.zeros(())) for site in bundle.sites}
        for site, array in arrays.items():
            if array.shape != (ends[-1],) or array.dtype != f"int{bundle.bits}":
                raise FederationError(f"Site '{site}' sent an answer of the wrong size or type.")

        def split(flat: NDArray[Any], layouts: Any = layouts, ends: Any = ends) -> list[Floats]:
            return [layout.decode(part) for layout, part in zip(layouts, np.split(flat, ends[:-1]), strict=True)]

        if bundle.named:
            per_question = zip(*map(split, arrays.values()), strict=True)
            found: list[Reply] = [dict(zip(arrays, parts, strict=True)) for parts in per_question]
        else:
            # Wrapping around at the integers' width is what cancels the masks.
            found = list(split(np.sum(list(arrays.values()), axis=0, dtype=f"int{bundle.bits}")))
        replies.update(zip(bundle.positions, found, strict=True))
    return [replies[position] for position in range(len(questions))]
