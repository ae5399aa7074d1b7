"""The site's own models. The learners run here as a federation of one, behind a gate of their own."""

from collections.abc import Sequence

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.errors import ProtocolError
from wardlink_common.federation import Federation, Reply, drive
from wardlink_common.protocol.wire import pack
from wardlink_common.questions.base import Question, Release
from wardlink_common.questions.local import LocalModel


def _packed_model(question: LocalModel, site: Workspace) -> bytes:
    """A function of answers that could themselves have left the site, so it tells no more than they would."""
    from wardlink_client.gate import Gate  # which imports all the answers

    def fit() -> bytes:
        alone = (site.name,)
        gate = Gate(site.name, alone, site.policy, Workspace(site.seat, site.cohort, site.folds, site.randomness))

        def ask_round(questions: Sequence[Question]) -> list[Reply]:
            if any(asked.release not in (Release.PERTURBED, Release.GUARDED) for asked in questions):
                raise ProtocolError("A local model would rest on an exact sum over one site.")
            return [questions[place].layout().decode(sums) for place, sums in gate.release_round(questions).items()]

        federation = Federation(site.study, {site.name: len(site.everyone)}, site.policy, question.seed)
        survey = question.survey.survey(site.study)
        return pack(drive(train_ensemble(federation, alone, survey, survey.usable), ask_round).ensemble)

    return site.cache.get((site, "local model", question.survey.digest, question.seed), fit)


@answers(LocalModel)
def local_model(question: LocalModel, site: Workspace) -> Floats:
    return question.encode(int(site.cohort.event.sum()), _packed_model(question, site))
