import numpy as np
import pytest
from sksurv.metrics import concordance_index_censored

import wardlink
from learning import study_with
from support import Recording, cohort, message_link, public_data, sites_for, study_for
from wardlink_common.model_file import model_bytes
from wardlink_common.questions.testing import Performance
from wardlink_common.study.validation import Validation
from wardlink_server.run import run_study
from wardlink_server.task_catalogue import round_budget
from wardlink_server.validation import left_out_groups
from wardlink_simulations.direct_link import DirectLink


def models_tested_at(table):
    study = study_for(table)
    link = Recording(DirectLink(sites_for(table, study)))
    run_study(study, link, seed=0)
    [trial] = [question.trial for question, _ in link.transcript if type(question) is Performance]
    return {site: contender.digest for site, contender in trial.by_site.items()}


def test_a_left_out_sites_outcomes_do_not_touch_the_model_tested_on_it():
    table = cohort()
    changed, mine = table.copy(), table.site == "s1"
    changed.loc[mine, "event"], changed.loc[mine, "time"] = 1 - table.event[mine], 20 / (1 + table.time[mine])
    before, after = models_tested_at(table), models_tested_at(changed)
    assert before["s1"] == after["s1"] and before["s0"] != after["s0"]


def test_masks_bytes_and_randomly_cleared_caches_change_nothing():
    table, random = cohort(), np.random.default_rng(0)
    study, replies = study_for(table), []
    sites = sites_for(table, study)
    direct = Recording(DirectLink(sites))
    masked = Recording(
        message_link(
            sites,
            before=lambda responder: random.random() < 0.3 and responder.clear_caches(),
            after=lambda site, reply: replies.append(reply),
        )
    )
    assert model_bytes(run_study(study, direct, 0).model) == model_bytes(run_study(study, masked, 0).model)
    np.testing.assert_equal([reply for _, reply in direct.transcript], [reply for _, reply in masked.transcript])
    assert sum(b"Resend" in reply for reply in replies) > 20


def test_an_external_site_is_tested_but_shapes_nothing():
    table = cohort()
    study = study_for(table, use=["cox", "forest"])
    alone = wardlink.simulate(study, table[table.site != "s2"], site_column="site")
    found = wardlink.simulate(
        study.model_copy(update={"validation": Validation(external=("s2",))}), table, site_column="site"
    )
    assert found.model.model.fitted.digest == alone.model.model.fitted.digest
    test = table[table.site == "s2"]
    expected = concordance_index_censored(test.event == 1, test.time, found.model.predict(test).score)[0]
    assert found.results["external"]["ensemble"]["c_index"] == pytest.approx(expected, abs=1e-8)


def test_a_site_without_events_is_not_estimable_and_the_study_completes(tmp_path):
    table = cohort()
    table.loc[table.site == "s0", "event"] = 0
    results = wardlink.simulate(study_for(table), table, site_column="site", out=tmp_path).results
    tested, events = results["held_out"]["ensemble"], table.groupby("site").event.sum()
    assert list(tested["sites"]) == ["s1", "s2"] and results["sites"]["s0"]["events"] is None
    assert results["evaluation"]["held_out"]["sites"]["s0"] is None
    assert tested["c_index"] == pytest.approx(np.average(list(tested["sites"].values()), weights=events[1:]))
    assert "not estimable" in (tmp_path / "report.html").read_text()


def test_many_tiny_sites_are_left_out_in_groups_and_pooled(tmp_path):
    table = cohort(patients=600, sites=50)
    table.loc[::2, "event"] *= table.index[::2] % 3 == 0
    results = wardlink.simulate(study_for(table, use=["cox"]), table, site_column="site", out=tmp_path).results
    assert results["held_out"]["cox"]["small_sites"] and 0.66 < results["held_out"]["cox"]["c_index"] < 0.8
    assert results["held_out"]["ensemble"]["c_index"] == results["held_out"]["cox"]["c_index"]


def test_groups_are_balanced_and_cover_every_site():
    sizes = {f"s{number}": 10 + number for number in range(23)}
    groups = left_out_groups(sizes)
    totals = [sum(map(sizes.get, group)) for group in groups]
    assert sorted(site for group in groups for site in group) == sorted(sizes) and max(totals) < 1.2 * min(totals)


@pytest.mark.parametrize("kind", ["survival", "binary"])
@pytest.mark.parametrize(("patients", "sites"), [(14, 1), (30, 2), (60, 1)])
def test_tiny_federations_finish_with_valid_risks(kind, patients, sites, tmp_path):
    table = cohort(patients=patients, sites=sites)
    found = wardlink.simulate(study_for(table, kind), table, site_column="site", out=tmp_path)
    assert found.model.predict(table).risk.between(0, 1).all()


def test_a_wild_value_and_odd_units_do_not_spoil_the_model():
    table = cohort(patients=900)
    odd = table.assign(x0=0.999 + 3e-4 * table.x0, x1=1e9 * table.x1)
    odd.loc[5, "x0"], odd.loc[6, "x1"] = 9999, 1e30
    found = [wardlink.simulate(study_for(rows, use=["cox"]), rows, site_column="site").results for rows in (table, odd)]
    assert found[1]["held_out"]["cox"]["c_index"] > found[0]["held_out"]["cox"]["c_index"] - 0.01
    assert sum("far beyond all others" in note for note in found[1]["notes"]) == 2


def test_eicu_with_default_settings():
    folder = public_data("studies/eicu")
    found = wardlink.simulate(folder / "study.toml", sorted(folder.glob("*.csv")))
    assert found.results["rounds"] <= 110 and found.results["held_out"]["ensemble"]["c_index"] > 0.815
    assert all(site["bytes_sent"] + site["bytes_received"] < 100e6 for site in found.results["sites"].values())
    risks = np.concatenate([found.model.predict(path).risk for path in folder.glob("*.csv")])
    assert risks.mean() == pytest.approx(164 / 1765, abs=0.01)


def test_the_budget_of_rounds_covers_long_boosting():
    table = cohort(patients=300, columns=2, sites=1)
    study = study_with(table, use=["boosting"], boosting={"steps": 130, "depth": 2})
    rounds = wardlink.simulate(study, table, site_column="site").results["rounds"]
    assert 250 < rounds <= round_budget("fit", study)


def test_the_model_does_not_depend_on_the_number_of_threads(monkeypatch):
    table = cohort(patients=300, columns=3, sites=2)
    study = study_with(table, "survival", use=["cox", "boosting", "mlp"], boosting={"steps": 3})

    def model():
        return model_bytes(run_study(study, DirectLink(sites_for(table, study)), seed=0).model)

    alone = model()
    monkeypatch.setattr("wardlink_client.gate.ROWS_A_THREAD", 1)
    monkeypatch.setattr("wardlink_client.gate.usable_cores", lambda: 4)
    assert model() == alone


def test_a_new_fit_leaves_no_page_of_the_model_that_it_replaces(tmp_path):
    table = cohort(patients=120)
    found = wardlink.simulate(study_for(table, use=["cox"], cross_site=False), table, site_column="site")
    (tmp_path / "card.html").touch()
    found.save(tmp_path)
    assert (tmp_path / "card.html").exists()  # no model was there, so it is someone else's
    found.save(tmp_path)
    assert not (tmp_path / "card.html").exists()
