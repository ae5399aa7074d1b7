"""Ways in which testing a model could give a patient away."""

import numpy as np

from fixed_models import generated, imperfect_model
from support import Recording, run_job, sites_for, study_for, switch_noise_off
from wardlink_client.prediction import Predictor
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Release, Rows
from wardlink_common.questions.testing import Discrimination, RiskTotals
from wardlink_server.local_models import fetch_local_models
from wardlink_server.run import run_study
from wardlink_server.validate_model import validate_task
from wardlink_simulations.direct_link import DirectLink

TABLE = generated(400, sites=2).assign(ward=lambda rows: np.minimum(rows.index, 12))


def transcript(table, **validation):
    model = imperfect_model(table, "binary", **validation)
    link = Recording(DirectLink(sites_for(table, model.study)))
    run_study(model.study, link, 0, task=validate_task(model))
    return link.transcript, Predictor(model).predict(table).risk.to_numpy()


def error_in_lone_patients():
    """Each of twelve wards holds one patient, whose outcome and risk are read from the ward's totals."""
    seen, risks = transcript(TABLE, subgroups={"ward": {"levels": list(range(12))}})
    assert all(question.release is Release.PERTURBED for question, _ in seen if question.rows.subgroup)
    read = [reply[1:3] for question, reply in seen if type(question) is RiskTotals and question.rows.subgroup]
    return np.std(np.array(read) - np.column_stack([TABLE.event, risks])[:12])


def test_a_subgroup_of_one(monkeypatch):
    assert error_in_lone_patients() > 0.7  # guessing a half errs by less
    switch_noise_off(monkeypatch)
    assert error_in_lone_patients() < 0.01


def test_no_exact_result_leaves_out_only_the_patient_who_lacks_a_comparator():
    seen, _ = transcript(TABLE.assign(old_score=TABLE.old_score[1:]), comparators=["old_score"])
    [own] = [reply for question, reply in seen if type(question) is Discrimination and question.comparator]
    assert not own["s0"].any() and own["s1"].any()


def test_a_local_model_is_what_the_sites_perturbed_answers_would_give(monkeypatch):
    async def both_ways(federation):
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        local = await fetch_local_models(federation, ("s0",), survey)
        remote = await train_ensemble(federation, ("s0",), survey, survey.usable)
        return local["s0"].ensemble.digest, remote.ensemble.digest

    study = study_for(TABLE, use=["cox", "forest"])
    monkeypatch.setattr("wardlink_server.local_models.USUAL_BYTES", 1000)  # so that it is also asked for twice
    local, remote = run_job(both_ways, TABLE, study)
    switch_noise_off(monkeypatch)
    assert local == remote != run_job(both_ways, TABLE, study)[0]
