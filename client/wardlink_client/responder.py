"""A site's side of the protocol: a message in, a message out, whatever carries them."""

import hashlib
import logging
from dataclasses import dataclass, field

import numpy as np

from wardlink_client.gate import Gate, RefusedError
from wardlink_client.site import Site
from wardlink_common.errors import ProtocolError
from wardlink_common.protocol.masking import Masker
from wardlink_common.protocol.messages import Answers, Hello, Refusal, Resend, Round, bundle_questions
from wardlink_common.protocol.wire import MissingPartError, pack, unpack
from wardlink_common.records import Record, Shared

log = logging.getLogger(__name__)


@dataclass
class _Run:
    gate: Gate
    masker: Masker
    masked: dict[str, bytes] = field(default_factory=dict)
    """For each mask used, a hash of what it covered."""


class Responder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._run: _Run | None = None
        self._parts: dict[str, Shared] = {}

    def respond(self, message: bytes) -> bytes:
        """Never raises, since a transport would send the exception's text to the coordinator."""
        try:
            return pack(self._reply(unpack(message, self._parts)))
        except MissingPartError:
            return pack(Resend())
        except ProtocolError:
            log.exception("A message could not be read.")
            return pack(Refusal(reason="malformed"))
        except RefusedError as refused:
            log.error("Refused: %s", refused)
            return pack(Refusal(reason=refused.reason))
        except Exception:
            log.exception("A message could not be answered.")
            return pack(Refusal(reason="internal"))

    def clear_caches(self) -> None:
        self._parts.clear()
        if self._run is not None:
            self._run.gate.workspace.cache.clear()

    def _reply(self, request: Record) -> Record:
        if isinstance(request, Hello):
            self.clear_caches()
            self._run = _Run(self._site.open_gate(request.sites), Masker(self._site.name, request.run))
            return self._site.welcome(self._run.masker.public_key)
        if not isinstance(request, Round):
            raise RefusedError("malformed", f"A site takes no {type(request).__name__} message.")
        if self._run is None:
            raise RefusedError("no run", "A round came before any greeting.")
        return self._answer(request, self._run)

    def _answer(self, request: Round, run: _Run) -> Answers:
        released = run.gate.release_round(request.questions)
        arrays = []
        for index, bundle in enumerate(bundle_questions(request.questions)):
            if self._site.name not in bundle.sites:
                continue
            values = np.concatenate([released[position] for position in bundle.positions]).astype(f"int{bundle.bits}")
            if not bundle.named:
                use = f"{request.number} {request.attempt} {index} {request.digest}"
                content = hashlib.sha256(values.data).digest()
                if run.masked.setdefault(use, content) != content:
                    raise RefusedError(
                        "not allowed", "A repeated round gave other answers; one mask cannot cover both."
                    )
                run.masker.mask(values, bundle.sites, request.keys.by_site, use)
            arrays.append(values)
        return Answers(arrays=tuple(arrays))
