from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cohort, message_link, sites_for, study_for
from wardlink_client.answers import ANSWERS
from wardlink_client.gate import RefusedError
from wardlink_client.randomness import Randomness
from wardlink_client.responder import Responder
from wardlink_common.errors import FederationError
from wardlink_common.models.linear import Linear
from wardlink_common.preprocessing.steps import Preprocessing, Select
from wardlink_common.protocol.masking import partners
from wardlink_common.protocol.messages import Hello, MaskKeys, Refusal, Round
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import EventCount, LifeTable, SiteEvents
from wardlink_common.questions.columns import Census
from wardlink_common.questions.fitting import Gradient
from wardlink_simulations.direct_link import DirectLink

TABLE = cohort()
SITES = sites_for(TABLE, study_for(TABLE))
NAMES = ("s0", "s1", "s2")
EVERYONE = Rows(sites=NAMES)


def gradient(loss="cox", weights=((0, 0),), rows=EVERYONE):
    preprocessing = Preprocessing(steps=(Select(columns=np.array([0])),))
    return Gradient(
        rows=rows, loss=loss, preprocessing=preprocessing, form=Linear(columns=1), weights=np.array(weights, "f4")
    )


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (Census(rows=Rows(sites=NAMES, fold=1), terms=8), "cannot cover one fold"),
        (Census(rows=Rows(sites=NAMES[:2]), terms=8), "all training sites"),
        (SiteEvents(rows=Rows(sites=NAMES, fold=0, held_out=True)), "cannot cover one fold"),
        (EventCount(rows=Rows(sites=("s0", "s1", "s1"))), "a site twice"),
        (EventCount(rows=Rows(sites=("s0", "nobody"))), "outside the study"),
        (gradient("logistic"), "no use for"),
        (gradient(weights=[[np.nan, 0]]), "not finite"),
    ],
)
def test_refusals(question, message):
    with pytest.raises(RefusedError, match=message):
        SITES[0].open_gate(NAMES).release_round([question])


@given(patients=st.integers(10, 70))
def test_no_block_is_below_the_minimum(patients):
    table = cohort(patients=patients, sites=1)
    (site,) = sites_for(table, study_for(table))
    sizes = [len(block) for block in site.open_gate(("s0",)).workspace.held_out if len(block)]
    assert sum(sizes) == patients and min(sizes) >= 10 and len(sizes) == min(5, patients // 10)


@pytest.mark.parametrize(("events", "released"), [(4, 0), (5, 5), (25, 25), (26, 0)])
def test_own_results_need_five_events_and_five_non_events(events, released):
    table = cohort(patients=30, sites=1).assign(event=np.arange(30) < events)
    (reply,) = DirectLink(sites_for(table, study_for(table))).ask([SiteEvents(rows=Rows(sites=("s0",)))])
    assert reply["s0"].tolist() == [released]


@pytest.mark.parametrize(("sites", "variance"), [(1, 4), (5, 4), (200, 4), (5, 4096), (200, 4096)])
def test_the_sites_shares_of_noise_add_up(sites, variance):
    total = sum(Randomness(bytes([site])).noise("test", 40_000, variance / sites) for site in range(sites))
    assert total.var() == pytest.approx(variance, rel=0.04) and abs(total.mean()) < 0.03 * variance**0.5


def test_asking_again_averages_nothing_away():
    link, question = DirectLink(SITES), LifeTable(rows=EVERYONE)
    first = link.ask([question])[0]
    assert (first != first.round()).any()
    np.testing.assert_array_equal(link.ask([EventCount(rows=EVERYONE), question])[1], first)


def test_the_secret_term_is_fixed_across_weights_and_fresh_for_each_training_set():
    # Cox's loss has no gradient in the intercept, so only the secret term is there.
    grid, later, other = DirectLink(SITES).ask(
        [gradient(weights=[[0, 0], [1, 0]]), gradient(weights=[[-1, 0]]), gradient(rows=Rows(sites=NAMES, fold=0))]
    )
    assert grid[0, 1] == grid[1, 1] == later[0, 1] != other[0, 1]


def test_masks_hide_each_answer_and_cancel_in_the_total():
    table = cohort(sites=12)
    sites, seen = sites_for(table, study_for(table)), {}
    link = message_link(sites, after=seen.__setitem__)
    question = Census(rows=Rows(sites=tuple(link.greet())), terms=8)
    np.testing.assert_array_equal(link.ask([question])[0], DirectLink(sites).ask([question])[0])
    first = unpack(seen["s0"]).arrays[0]
    link.ask([question])
    assert np.abs(first).min() > 400 and (first != unpack(seen["s0"]).arrays[0]).all()


@given(st.integers(1, 30))
def test_partners_are_mutual_and_at_most_eight(count):
    ring = tuple(map(str, range(count)))
    for site in ring:
        assert len(partners(site, ring)) == min(8, count - 1)
        assert all(site in partners(partner, ring) for partner in partners(site, ring))


def test_one_mask_never_covers_two_payloads(monkeypatch):
    responder = Responder(SITES[0])
    keys = MaskKeys(by_site={"s0": responder.greet(Hello(run="r", sites=NAMES))[0].mask_key})
    request = pack(Round(number=1, keys=keys, questions=(EventCount(rows=Rows(sites=("s0",))),)))
    assert responder.respond(request) == responder.respond(request) != pack(Refusal(reason="no run"))
    monkeypatch.setitem(ANSWERS, EventCount, lambda question, site: np.array([1.0, 2.0]))
    assert responder.respond(request) == pack(Refusal(reason="no run"))


def test_an_exceptions_text_stays_at_the_site(monkeypatch, caplog):
    def failing(question, site):
        raise ValueError("patient 4711")

    monkeypatch.setitem(ANSWERS, EventCount, failing)
    seen = {}
    link = message_link(SITES, after=seen.__setitem__)
    link.greet()
    with pytest.raises(FederationError, match="Site 's0' failed"):
        link.ask([EventCount(rows=EVERYONE)])
    assert "patient 4711" in caplog.text and b"4711" not in b"".join(seen.values())


def test_a_greeting_tells_no_small_count_from_another():
    cohort = SITES[0].cohort.replace(tallies={str(count): count for count in (1, 2, 9, 10, 12, 48)})
    assert list(replace(SITES[0], cohort=cohort).welcome().tallies.values()) == [5, 5, 5, 10, 10, 50]
