"""The coordinator's side of a run, apart from how messages travel."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from wardlink_common.federation import Reply
from wardlink_common.protocol.messages import Round, Welcome
from wardlink_common.protocol.wire import pack
from wardlink_common.questions.base import Question


class Link(Protocol):
    sent: Counter[str]
    """Bytes from each site."""
    received: Counter[str]
    """Bytes to each site."""

    def greet(self) -> dict[str, Welcome]: ...

    def ask(self, questions: Sequence[Question]) -> Sequence[Reply]: ...


class RoundPacker:
    """Packs each round once for all its sites, with only the shared parts that are new to one of them."""

    def __init__(self) -> None:
        self._holders: dict[str, frozenset[str]] = {}

    def pack(self, request: Round) -> tuple[frozenset[str], bytes]:
        sites = frozenset().union(*{question.rows.sites for question in request.questions})
        verdicts: dict[str, bool] = {}

        def already_held(digest: str) -> bool:
            if digest not in verdicts:
                holders = self._holders.get(digest, frozenset())
                verdicts[digest] = sites <= holders
                if not verdicts[digest]:
                    self._holders[digest] = holders | sites if holders else sites
            return verdicts[digest]

        return sites, pack(request, already_held)
