"""Asks rounds of questions over any channel that carries bytes, and adds up the masked answers."""

import math
import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wardlink_common.errors import FederationError, ProtocolError
from wardlink_common.federation import Reply
from wardlink_common.protocol.link import RoundPacker
from wardlink_common.protocol.messages import (
    EXPLANATIONS,
    LARGEST_MESSAGE,
    Answers,
    Hello,
    MaskKeys,
    Reason,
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
Totals = tuple[NDArray[Any], ...]
"""A round's integers, one array a bundle: the sum over its sites or, if it is named, a row for each."""
MOST_ATTEMPTS = 50


class SiteRefusedError(FederationError):
    def __init__(self, site: str, reason: Reason) -> None:
        super().__init__(f"Site '{site}' {EXPLANATIONS[reason]}.")
        self.site, self.reason = site, reason


class MessageLink:
    def __init__(self, sites: tuple[str, ...], channel: Channel, sites_remember: bool = True) -> None:
        """If sites keep no shared parts between messages, each round is sent whole."""
        self._sites, self._channel, self._sites_remember = sites, channel, sites_remember
        self._keys: MaskKeys | None = None
        self._packer = RoundPacker()
        self._rounds = 0
        self.welcomes: dict[str, Welcome] = {}
        """From the first greeting. A later one must agree."""
        self.sent: Counter[str] = Counter()
        self.received: Counter[str] = Counter()

    def greet(self) -> dict[str, Welcome]:
        self._agree_keys()
        return self.welcomes

    def ask(self, questions: Sequence[Question]) -> Sequence[Reply]:
        return decode(questions, self.totals(questions))

    def totals(self, questions: Sequence[Question]) -> Totals:
        self._rounds += 1
        for attempt in range(MOST_ATTEMPTS):
            keys = self._keys or self._agree_keys()
            request = Round(number=self._rounds, attempt=attempt, keys=keys, questions=tuple(questions))
            sites, message = (self._packer if self._sites_remember else RoundPacker()).pack(request)
            replies = self._exchange(sorted(sites), message)
            if forgetful := [site for site, reply in replies.items() if isinstance(reply, Resend)]:
                replies |= self._exchange(forgetful, pack(request))
            restarted = [site for site, reply in replies.items() if _lost_its_run(reply)]
            answers = {site: expect(site, reply, Answers) for site, reply in replies.items() if site not in restarted}
            if not restarted:
                return _add_up(questions, answers)
            self._keys = None  # its mask key is gone, so everyone needs new masks
        raise FederationError(f"Site '{restarted[0]}' restarted {MOST_ATTEMPTS} times in one round. See its log.")

    def _agree_keys(self) -> MaskKeys:
        replies = self._exchange(self._sites, pack(Hello(run=secrets.token_hex(16), sites=self._sites)))
        welcomes = {site: expect(site, replies[site], Welcome) for site in self._sites}
        for site, welcome in welcomes.items():
            lasting = welcome.replace(mask_key="", mask_signature="")
            first = self.welcomes.setdefault(site, lasting)
            if lasting != first:
                raise SiteRefusedError(site, "snapshot" if lasting.version == first.version else "version")
        self._packer = RoundPacker()
        self._keys = MaskKeys(
            by_site={site: welcome.mask_key for site, welcome in welcomes.items()},
            signatures={site: welcome.mask_signature for site, welcome in welcomes.items()},
        )
        return self._keys

    def _exchange(self, sites: Sequence[str], message: bytes) -> dict[str, Record]:
        if len(message) > LARGEST_MESSAGE:
            raise FederationError(f"A round's questions take more than the limit of {LARGEST_MESSAGE >> 20} MB.")
        replies = self._channel(dict.fromkeys(sites, message))
        for site in sites:
            self.received[site] += len(message)
            self.sent[site] += len(replies[site])
        return {site: read_reply(site, replies[site]) for site in sites}


def _lost_its_run(reply: Record) -> bool:
    return isinstance(reply, Refusal) and reply.reason == "no run"


def read_reply(site: str, reply: bytes) -> Record:
    try:
        return unpack(reply)
    except ProtocolError as error:
        raise FederationError(f"Site '{site}' sent a malformed reply.") from error


def expect(site: str, reply: Record, kind: type[Expected]) -> Expected:
    if isinstance(reply, Refusal):
        raise SiteRefusedError(site, reply.reason)
    if not isinstance(reply, kind):
        raise FederationError(f"Site '{site}' sent {type(reply).__name__} where {kind.__name__} was due.")
    return reply


def _add_up(questions: Sequence[Question], answers: Mapping[str, Answers]) -> Totals:
    unread = {site: iter(answer.arrays) for site, answer in answers.items()}
    totals = []
    for bundle in bundle_questions(questions):
        size = sum(math.prod(questions[position].layout().shape) for position in bundle.positions)
        arrays = [next(unread[site], np.zeros(())) for site in bundle.sites]
        for site, array in zip(bundle.sites, arrays, strict=True):
            if array.shape != (size,) or array.dtype != f"int{bundle.bits}":
                raise FederationError(f"Site '{site}' sent an answer of the wrong size or type.")
        # Wrapping around at the integers' width is what cancels the masks.
        totals.append(np.stack(arrays) if bundle.named else np.sum(arrays, axis=0, dtype=f"int{bundle.bits}"))
    return tuple(totals)


def decode(questions: Sequence[Question], totals: Totals) -> list[Reply]:
    replies: dict[int, Reply] = {}
    for bundle, total in zip(bundle_questions(questions), totals, strict=True):
        layouts = [questions[position].layout() for position in bundle.positions]
        parts = np.split(total, np.cumsum([math.prod(layout.shape) for layout in layouts])[:-1], axis=-1)
        for position, layout, part in zip(bundle.positions, layouts, parts, strict=True):
            named = zip(bundle.sites, map(layout.decode, part), strict=True)
            replies[position] = dict(named) if bundle.named else layout.decode(part)
    return [replies[position] for position in range(len(questions))]
