"""Sites in the coordinator's own process. Masks cancel exactly, so they are skipped; the gate is not."""

from collections import Counter
from collections.abc import Sequence

from wardlink_client.site import Site
from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Reply
from wardlink_common.protocol.link import RoundPacker
from wardlink_common.protocol.messages import MaskKeys, Round, Welcome
from wardlink_common.questions.base import Question


class DirectLink:
    """It counts the bytes that the questions and answers would take between machines."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self._sites = sites
        roster = tuple(site.name for site in sites)
        self._gates = [site.open_gate(roster) for site in sites]
        self._packer = RoundPacker()
        self.sent: Counter[str] = Counter()
        self.received: Counter[str] = Counter()

    def greet(self) -> dict[str, Welcome]:
        return {site.name: site.welcome() for site in self._sites}

    def ask(self, questions: Sequence[Question]) -> Sequence[Reply]:
        asked, message = self._packer.pack(Round(number=1, keys=MaskKeys(by_site={}), questions=tuple(questions)))
        self.received.update(dict.fromkeys(asked, len(message)))
        layouts = [question.layout() for question in questions]
        totals: dict[int, Integers] = {}
        named: dict[int, dict[str, Floats]] = {}
        for gate in self._gates:
            for position, answer in gate.release_round(questions).items():
                self.sent[gate.site] += len(answer) * layouts[position].bits // 8
                if questions[position].release.named:
                    named.setdefault(position, {})[gate.site] = layouts[position].decode(answer)
                elif position in totals:
                    totals[position] += answer
                else:
                    totals[position] = answer
        return [named.get(position) or layout.decode(totals[position]) for position, layout in enumerate(layouts)]
