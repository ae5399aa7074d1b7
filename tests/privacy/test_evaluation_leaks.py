"""Ways in which testing a model could give a patient away."""

import numpy as np
import pandas as pd

from fixed_models import changed, generated, imperfect_model
from support import Recording, cohort, run_job, sites_for, study_for, switch_noise_off
from wardlink_client.prediction import Predictor
from wardlink_common.adjusted.choice import adjusted_results
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.federation import drive
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.adjusted import ClusterVariance, HazardTrend
from wardlink_common.questions.base import Release, Rows
from wardlink_common.questions.risks import FlaggedCounts, RiskTotals
from wardlink_common.questions.testing import Discrimination
from wardlink_server.local_models import fetch_local_models
from wardlink_server.run import open_federation, run_study
from wardlink_server.validate_model import validate_task
from wardlink_simulations.direct_link import DirectLink

TABLE = generated(400, sites=2).assign(ward=lambda rows: np.minimum(rows.index, 12))


def transcript(table, seed=0, **validation):
    model = imperfect_model(table, "binary", **validation)
    link = Recording(DirectLink(sites_for(table, model.study, seed=seed)))
    run_study(model.study, link, 0, task=validate_task(model))
    return link.transcript, Predictor(model).predict(table).risk.to_numpy()


def error_in_lone_patients(seed):
    """Each of twelve wards holds one patient, whose outcome and risk are read from the ward's totals."""
    seen, risks = transcript(TABLE, seed, subgroups={"ward": {"levels": list(range(12))}})
    assert all(question.release is Release.PERTURBED for question, _ in seen if question.rows.subgroup)
    read = [reply[1:3] for question, reply in seen if type(question) is RiskTotals and question.rows.subgroup]
    return np.std(np.array(read) - np.column_stack([TABLE.event, risks])[:12])


def test_a_subgroup_of_one(monkeypatch):
    assert np.mean([error_in_lone_patients(seed) for seed in range(4)]) > 0.8  # guessing a half errs by less
    switch_noise_off(monkeypatch)
    assert error_in_lone_patients(0) < 0.01


def error_in_a_withheld_count():
    """Site s0 has two events. All events reach the low thresholds, so each of those counts is their total."""
    table = generated(900, sites=3).assign(event=lambda rows: rows.event * (rows.x0 > 0.5) * (rows.x1 < 0))
    table.loc[table.index[(table.site == "s0") & (table.event == 1)][2:], "event"] = 0
    guesses = [
        np.mean([reply[0, 8:16] for question, reply in transcript(table, seed)[0] if type(question) is FlaggedCounts])
        for seed in range(12)
    ]
    return np.sqrt(np.mean((np.array(guesses) - table.event.sum()) ** 2))


def test_averaging_a_tests_counts_does_not_give_a_withheld_number_of_events(monkeypatch):
    assert error_in_a_withheld_count() > 0.6
    monkeypatch.setattr("wardlink_client.event_blur.phantom_shares", lambda question, site, rows, sd: np.zeros(rows))
    assert error_in_a_withheld_count() < 0.3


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


def adjusted_transcript(table, study):
    async def fit(federation):
        rows = Rows(sites=federation.sites)
        return await adjusted_results(federation, rows, await survey_terms(federation, rows))

    link = Recording(DirectLink(sites_for(table, study)))
    drive(fit(open_federation(study, link.greet(), seed=0)), link.ask)
    return link


def error_in_the_only_early_event():
    """All other events come after the horizon, so a sum that is weighted by period, less a plain one, is its row."""
    table = cohort(patients=600, columns=40, sites=2).assign(time=lambda rows: rows.time + 9)
    table.loc[0, ["time", "event"]] = 0.01, 1
    seen = adjusted_transcript(table, study_for(table)).transcript
    [sums] = [reply for question, reply in seen if type(question) is HazardTrend]
    plain, weighted = sums[3:].reshape(2, -1)
    return np.std(plain / 2 - weighted - table.filter(like="x").loc[0].to_numpy())


def test_the_only_event_of_a_period(monkeypatch):
    assert error_in_the_only_early_event() > 0.9  # taking the patient for average errs by 1
    switch_noise_off(monkeypatch)
    assert error_in_the_only_early_event() < 0.3  # what is left is the mean of those at risk


def test_the_clustered_errors_of_a_flag_whose_holders_have_one_event():
    once = cohort(patients=1500, columns=20, sites=2).assign(xflag=lambda rows: (rows.index < 60) * 1)
    once["event"] = [1] + [0] * 59 + [1, 0, 0] * 480
    table, row = pd.concat([once, once]), once.filter(like="x").to_numpy()[0, :20]
    link = adjusted_transcript(table, changed(study_for(table, "binary"), rows_per_patient=2))
    [(question, sent)] = [pair for pair in link.transcript if type(pair[0]) is ClusterVariance]
    assert sent.shape == (22,) and abs(np.corrcoef(sent[:20], row**2)[0, 1]) < 0.6

    # The usual sandwich needs all products of scores. Those with the flag are (a + b)^2 - (a - b)^2, over 4.
    flag, constant = np.eye(22)[20:]
    holders = flag + 0.04 * constant  # the flag's column is centred
    plus, minus = link.ask([question.replace(influence=np.eye(22) + sign * holders) for sign in (1, -1)])
    assert np.corrcoef((plus - minus)[:20], row)[0, 1] > 0.95
