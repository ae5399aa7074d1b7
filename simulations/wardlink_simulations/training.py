"""Training alone, in process, without the validation and the report of a whole study."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from wardlink_client.site import Site
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.federation import drive
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_server.local_fit import choose_trainer
from wardlink_server.run import open_federation
from wardlink_simulations.direct_link import DirectLink


def train_on(sites: Sequence[Site], seed: int) -> Ensemble:
    link = DirectLink(sites)
    federation = open_federation(sites[0].study, link.greet(), seed)

    async def job() -> Ensemble:
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        _, train = await choose_trainer(federation, federation.sites, survey)
        trained = await train(federation.sites)
        assert trained is not None  # only a blend that leaves sites out can be empty
        return trained.ensemble

    with threadpool_limits(1, "blas"):
        return drive(job(), link.ask)
