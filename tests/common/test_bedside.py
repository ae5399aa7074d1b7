import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import spearmanr
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import wardlink
from learning import binary_cohort, study_with
from wardlink_common.bedside.card import risk_per_total
from wardlink_common.bedside.items import round_cut
from wardlink_server.bedside_card import render_card

WARDS = ["<b>surgical", "medical", "cardiac", "rare"]


def patients():
    table, random = binary_cohort(patients=3600, columns=8), np.random.default_rng(2)
    table = table.assign(
        x0=(60 + 15 * table.x0).round(),
        x1=(7.35 + 0.1 * table.x1).round(2),
        x2=(table.x2 > 0.5) * 1,
        xward=random.choice(WARDS, len(table), p=[0.3, 0.4, 0.299, 0.001]),
    )
    log_odds = (table.x0 >= 70) + 1.0 * (table.x0 >= 80) + 1.5 * (table.x1 < 7.28) + table.x2
    log_odds += 1.0 * (table.xward == WARDS[0]) - 2.2
    table["truth"], table["event"] = log_odds, (random.logistic(size=len(table)) < log_odds) * 1
    return table.assign(x1=table.x1.mask(random.random(len(table)) < 0.1))


TABLE = patients()
EXTERNAL = TABLE[TABLE.site == "s2"]


@pytest.fixture(scope="module")
def fitted():
    study = study_with(
        TABLE,
        features={"xward": {"levels": WARDS}},
        validation={"cross_site": False, "external": ["s2"]},
        use=["bedside"],
        bedside={"items": 4, "cuts": {"x0": [70, 80, 150]}},
    )
    return wardlink.simulate(study, TABLE, site_column="site")


def points_of(item, value):
    """As a person would read the card."""
    if pd.isna(value):
        return item["missing"]
    for band in item["bands"]:
        label = band["label"]
        below = "under " in label and value < float(label.split("under ")[1])
        if below or label.endswith(" or more") or label in ("any other", {0: "no", 1: "yes"}.get(value, value)):
            return band["points"]
    raise AssertionError(f"{value} is in no band of {item}")


def totals(card, table):
    return sum(table[item["feature"]].map(lambda value, item=item: points_of(item, value)) for item in card["items"])


def test_the_card_finds_the_items_and_their_cuts(fitted):
    items = {item["feature"]: item for item in fitted.results["bedside"]["items"]}
    assert set(items) == {"x0", "x1", "x2", "xward"}
    assert [band["label"] for band in items["x0"]["bands"]] == ["under 70", "70 to under 80", "80 or more"]
    assert points_of(items["x1"], 7.22) - points_of(items["x1"], 7.32) >= 4
    assert all(min(band["points"] for band in item["bands"]) == 0 for item in items.values())
    found = roc_auc_score(EXTERNAL.event, totals(fitted.results["bedside"], EXTERNAL))
    assert found > roc_auc_score(EXTERNAL.event, EXTERNAL.truth) - 0.03


def test_the_card_read_by_hand_is_the_model_that_is_validated(fitted):
    by_hand = totals(fitted.results["bedside"], TABLE)
    score = fitted.model.predict(TABLE).score
    assert score.groupby(by_hand).nunique().max() == 1 and spearmanr(by_hand, score)[0] > 0.999999
    expected = roc_auc_score(EXTERNAL.event, by_hand[EXTERNAL.index])
    assert fitted.results["external"]["bedside"]["auc"] == pytest.approx(expected, abs=1e-6)


def test_cut_offs_and_risks_agree_with_the_rows(fitted):
    card = fitted.results["bedside"]
    by_hand = totals(card, EXTERNAL)
    for row in card["cut_offs"]["external"][2:10]:
        positive = by_hand >= row["at_least"]
        expected = [
            score(EXTERNAL.event, positive, pos_label=label)
            for score in (recall_score, precision_score)
            for label in (1, 0)
        ]
        np.testing.assert_allclose(
            [row[key] for key in ("sensitivity", "specificity", "ppv", "npv")], expected, atol=0.04
        )
    assert np.take(card["risk"], by_hand).mean() == pytest.approx(EXTERNAL.event.mean(), abs=0.03)


def test_risk_per_total_equals_statsmodels():
    counts = np.array([[90.0, 70, 40, 20, 5], [3, 8, 15, 22, 19]])
    reference = sm.GLM(counts[::-1].T, sm.add_constant(np.arange(5)), sm.families.Binomial()).fit()
    np.testing.assert_allclose(risk_per_total(counts), reference.predict(), atol=1e-3)


def test_cuts_are_round_numbers():
    assert [round_cut(*pair) for pair in [(68.7, 14), (7.213, 0.1), (1.87, 1.5), (143210, 90000)]] == [
        70,
        7.22,
        2,
        140000,
    ]


def test_the_page_keeps_text_as_text(fitted):
    page = render_card(fitted.results)
    assert "&lt;b&gt;surgical" in page and "<b>surgical" not in page and "Hospitals kept out of training" in page
