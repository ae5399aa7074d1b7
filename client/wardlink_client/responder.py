"""A site's side of a run: a message in, a message out, whatever carries them."""

import hashlib
import logging
from collections.abc import Callable

import numpy as np

from wardlink_client.gate import Gate, RefusedError
from wardlink_client.site import Site
from wardlink_common.errors import ProtocolError
from wardlink_common.jit import count_bits
from wardlink_common.protocol.masking import Masker
from wardlink_common.protocol.messages import (
    Answers,
    Hello,
    Refusal,
    Resend,
    Round,
    Welcome,
    bundle_questions,
    questions_digest,
)
from wardlink_common.protocol.wire import MissingPartError, pack, unpack
from wardlink_common.records import Record, Shared

log = logging.getLogger(__name__)


class Session(Record):
    """What a site must remember from a greeting on. If it is lost, the coordinator greets again."""

    hello: Hello
    mask_secret: str
    masked: dict[str, str]
    """For each mask used, a hash of what it covered."""


def warm_up() -> None:
    """The first compiled loop that a process calls loads the compiler, which a study need not wait for."""
    count_bits(1)


def harmless(reply: Callable[[], Record]) -> Record:
    """Never raises, since a transport would send the exception's text to the coordinator."""
    try:
        return reply()
    except MissingPartError:
        return Resend()
    except ProtocolError:
        log.exception("A message could not be read.")
        return Refusal(reason="malformed")
    except RefusedError as refused:
        log.warning("Refused: %s", refused, exc_info=refused.__cause__)
        return Refusal(reason=refused.reason)
    except Exception:
        log.exception("A message could not be answered.")
        return Refusal(reason="internal")


class Responder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.parts: dict[str, Shared] = {}
        self._run: tuple[Session, Gate, Masker] | None = None

    def respond(self, message: bytes) -> bytes:
        return pack(harmless(lambda: self._reply(unpack(message, self.parts))))

    def clear_caches(self) -> None:
        self.parts.clear()
        if self._run is not None:
            self._run[1].workspace.cache.clear()

    def _reply(self, request: Record) -> Record:
        if isinstance(request, Hello):
            return self.greet(request)[0]
        if isinstance(request, Round):
            return self.answer(request)
        raise RefusedError("malformed", f"A site takes no {type(request).__name__} message.")

    def greet(self, hello: Hello) -> tuple[Welcome, Session]:
        self.clear_caches()
        session = Session(hello=hello, mask_secret=Masker.new_secret(), masked={})
        return self._site.welcome().replace(mask_key=self.resume(session).public_key), session

    def resume(self, session: Session) -> Masker:
        masker = Masker(self._site.name, session.hello.run, session.mask_secret)
        self._run = session, self._site.open_gate(session.hello.sites), masker
        return masker

    def run_of(self, request: Round) -> tuple[Session, Gate, Masker]:
        # With a key from an earlier greeting, the masks would not cancel.
        if self._run is None or request.keys.by_site.get(self._site.name) != self._run[2].public_key:
            raise RefusedError("no run", "A round follows no greeting that the site remembers, as after a restart.")
        return self._run

    def answer(self, request: Round) -> Answers:
        session, gate, masker = self.run_of(request)
        released = gate.release_round(request.questions)
        asked = f"{request.number} {request.attempt} {request.keys.digest} {questions_digest(request.questions)}"
        arrays = []
        for index, bundle in enumerate(bundle_questions(request.questions)):
            if self._site.name not in bundle.sites:
                continue
            values = np.concatenate([released[position] for position in bundle.positions]).astype(f"int{bundle.bits}")
            if not bundle.named:
                use, content = f"{asked} {index}", hashlib.sha256(values.data).hexdigest()
                if session.masked.setdefault(use, content) != content:
                    raise RefusedError("no run", "A repeated round gave other answers; one mask cannot cover both.")
                masker.mask(values, bundle.sites, request.keys.by_site, use)
            arrays.append(values)
        return Answers(arrays=tuple(arrays))
