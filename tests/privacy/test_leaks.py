"""The known ways in which sums give a patient away.

Each is tried on all that the coordinator receives in a study with every analysis. It must work with the defence
switched off, which shows that the attempt is sound, and fail with the defence on.
"""

import io
import itertools
import zipfile
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from fixed_models import changed
from support import Recording, cohort, sites_for, study_for, switch_noise_off
from wardlink_client.answers import ANSWERS
from wardlink_client.answers import trees as tree_answers
from wardlink_common.arrays import FloatsField
from wardlink_common.ensemble import training
from wardlink_common.learners import growing
from wardlink_common.learners.splitting import draw_cuts
from wardlink_common.model_file import model_bytes
from wardlink_common.models.quadratic import PRODUCT_SCALE, Quadratic
from wardlink_common.preprocessing.steps import Impute
from wardlink_common.questions import cohort as cohort_questions
from wardlink_common.questions.base import Layout, Question, Release
from wardlink_common.questions.cohort import LifeTable
from wardlink_common.questions.columns import FoldMoments
from wardlink_common.questions.fitting import Gradient, Information
from wardlink_common.questions.trees import TreeCells
from wardlink_common.terms import study_terms
from wardlink_server.run import run_study
from wardlink_simulations.direct_link import DirectLink

NUMBERS = [f"x{column}" for column in range(12)]
PATIENTS, PLANTED = 1200, 4


def planted_cohort():
    """The first patients of site s0 die early, which makes their gradients as large as any."""
    random = np.random.default_rng(0)
    table = cohort(patients=PATIENTS, columns=12, sites=3)
    targets, elsewhere = table.index[table.site == "s0"][:PLANTED], table.site != "s0"
    table.loc[targets, ["event", "time"]] = [[1, 0.001 * (number + 1)] for number in range(PLANTED)]
    for number, target in enumerate(targets):
        table[f"xflag{number}"] = ((elsewhere & (random.random(PATIENTS) < 0.5)) | (table.index == target)) * 1
        table[f"xlab{number}"] = np.where(elsewhere | (table.index == target), random.normal(size=PATIENTS), np.nan)
    table["xlone"] = (table.index == targets[0]) * 1
    table["xtwin"] = (random.random(PATIENTS) < 0.4) * 1
    table["xcopy"] = table.xtwin ^ (table.index == targets[1])
    return table, targets


TABLE, TARGETS = planted_cohort()
STUDY = study_for(TABLE)
LATER = cohort(seed=1, patients=PATIENTS + 300, columns=12)[PATIENTS:].assign(xtwin=0, admitted="2021-06-01")
BOTH_PERIODS = pd.concat([TABLE.assign(admitted="2020-06-01"), LATER])
EVERY_ANALYSIS = changed(
    STUDY,
    report={"interactions": [["x0", "x1"]], "groups": {"first": ["x0", "x1"]}},
    validation={
        "temporal": {"date": "admitted", "test_from": "2021-01-01"},
        "repeats": 1,
        "subgroups": {"xlone": {"levels": [0, 1]}, "x2": {"cuts": [0]}},
        "comparators": ["xlab0"],
        "thresholds": [0.3],
        "ppv": 0.7,
    },
)
TERMS = [term.name for term in study_terms(STUDY)]
ROWS = TABLE[NUMBERS].to_numpy()


@dataclass(repr=False)  # pytest would take minutes to print it
class Seen:
    transcript: list
    model: bytes
    true_cells: dict
    """Known to the test alone, to mark an attempt: per tree cell, its patients' count and the sum of their numbers."""

    def of(self, kind):
        return [(question, reply) for question, reply in self.transcript if type(question) is kind]


def default_study(monkeypatch, study=STUDY, table=TABLE):
    true_cells, sum_cells, answer, latest = {}, tree_answers._sum_cells, ANSWERS[TreeCells], []

    def keep_arguments(*arguments):
        latest[:] = arguments
        return sum_cells(*arguments)

    def keep_truth(question, site):
        sums = answer(question, site)
        numbers = np.array([float(site.cohort.ids[row][1:]) for row in site.patients(question.rows).index])
        truth = sum_cells(*latest[:4], numbers, *latest[5:7], 1.0, *latest[8:])
        true_cells[question.digest] = true_cells.get(question.digest, 0) + truth
        return sums

    monkeypatch.setattr(tree_answers, "_sum_cells", keep_arguments)
    monkeypatch.setitem(ANSWERS, TreeCells, keep_truth)
    link = Recording(DirectLink(sites_for(table, study)))
    return Seen(link.transcript, model_bytes(run_study(study, link, seed=0).model), true_cells)


@pytest.fixture(scope="module")
def defended():
    with pytest.MonkeyPatch.context() as monkeypatch:
        return default_study(monkeypatch, EVERY_ANALYSIS, BOTH_PERIODS)


def positions(question, names):
    selected = [TERMS[column] for column in question.preprocessing.steps[0].columns]
    return [selected.index(name) for name in names if name in selected]


def likeness(guesses, rows):
    """The best absolute correlation of any guess with each row."""
    guesses, rows = (array - array.mean(axis=1, keepdims=True) for array in (guesses, rows))
    lengths = np.linalg.norm(guesses, axis=1)[:, None] * np.linalg.norm(rows, axis=1) + 1e-12
    return (np.abs(guesses @ rows.T) / lengths).max(axis=0)


class RiskSetSums(Question):
    """What a Cox model that is not stratified by site would have to ask."""

    release: ClassVar = Release.EXACT
    times: FloatsField

    def layout(self):
        return Layout((len(self.times), len(NUMBERS)))


def rows_from_neighbouring_sums(seen):
    tables = [reply for _, reply in seen.transcript if np.ndim(reply) == 2 and reply.shape[1] >= len(NUMBERS)]
    steps = np.vstack([np.diff(table[:, : len(NUMBERS)], axis=0) for table in tables])
    return int((likeness(steps, ROWS) > 0.999).sum())


def event_times_read(seen):
    grid, times = cohort_questions.time_grid(STUDY.outcome), TABLE.time[TABLE.event == 1].to_numpy()
    cells = np.unique(np.concatenate([np.flatnonzero(reply[0].round() == 1) for _, reply in seen.of(LifeTable)]))
    return sum(np.abs(times - grid[cell : cell + 2, None]).max(axis=0).min() < 0.01 for cell in cells)


def test_risk_sets_at_neighbouring_times(defended, monkeypatch):
    assert rows_from_neighbouring_sums(defended) == 0 and event_times_read(defended) == 0

    fit_periods = training.fit_periods

    async def unstratified(federation, rows):
        if len(rows.sites) == 3:  # not in a left-out split, nor in a site's own model
            await federation.total(RiskSetSums(rows=rows, times=np.sort(TABLE.time[TABLE.event == 1].to_numpy())))
        return await fit_periods(federation, rows)

    def risk_set_sums(question, site):
        at_risk = site.everyone.outcomes.time >= question.times[:, None]
        return at_risk @ site.everyone.terms[:, [TERMS.index(name) for name in NUMBERS]]

    monkeypatch.setattr(training, "fit_periods", unstratified)
    monkeypatch.setitem(ANSWERS, RiskSetSums, risk_set_sums)
    monkeypatch.setattr(cohort_questions, "_SHARES_OF_HORIZON", np.linspace(0, 1, 2001))
    monkeypatch.setattr(cohort_questions, "TIME_CELLS", 2000)
    switch_noise_off(monkeypatch)
    exposed = default_study(monkeypatch, changed(STUDY, report={"describe": False, "explain": False}))
    assert rows_from_neighbouring_sums(exposed) > 100 and event_times_read(exposed) > 100


def linked_cells(seen):
    """Within a node, cells with a count of one and the same sum are taken for one patient.

    Returns how many such links span three cells or more, and how many of those are right.
    """
    claims = right = 0
    for question, reply in seen.of(TreeCells):
        node = np.repeat(np.arange(question.cuts.size) // question.cuts.shape[1], np.diff(question.first_cells))
        single = np.flatnonzero(reply[:, 0] == 1)
        _, link, sizes = np.unique(node[single] + 1j * reply[single, 1], return_inverse=True, return_counts=True)
        count, patient = seen.true_cells[question.digest][single].T
        alone = np.bincount(link, count == 1) == sizes
        same = np.bincount(link, patient**2) * sizes == np.bincount(link, patient) ** 2
        claims, right = claims + (sizes >= 3).sum(), right + (alone & same & (sizes >= 3)).sum()
    return claims, right


def test_tree_cells_linked_by_their_gradient(defended, monkeypatch):
    claims, right = linked_cells(defended)
    print(f"defended: {right} of {claims} links are right")
    assert right <= 0.05 * claims

    for name, value in {"MOST_CUTS": 31, "GRADIENT_STEP": 2.0**-16, "CELL_NOISE": 0}.items():
        monkeypatch.setattr(f"wardlink_common.questions.trees.{name}", value)
    monkeypatch.setattr(growing, "draw_cuts", lambda *given: draw_cuts(*given[:4], 0 * given[4] + 31, 31))
    claims, right = linked_cells(default_study(monkeypatch))
    print(f"exposed: {right} of {claims} links are right")
    assert right > 100 and right > 0.9 * claims


def rows_from_cross_products(seen):
    """Tries each flag's row of each information matrix, and the difference of each two."""
    guesses = []
    for question, reply in seen.of(Information):
        size = len(question.coefficients)
        flags = positions(question, [name for name in TERMS if name not in NUMBERS])
        products = reply[size + 1 :].reshape(size, size)[np.ix_(flags, positions(question, NUMBERS))]
        guesses += [*products, *(first - second for first, second in itertools.combinations(products, 2))]
    return likeness(np.array(guesses), ROWS[TARGETS[:2]])


def test_the_cross_products_of_a_rare_flag(defended, monkeypatch):
    assert rows_from_cross_products(defended).max() < 0.95

    async def no_near_copies(federation, rows, survey, terms):
        return terms[:0]

    monkeypatch.setattr(
        "wardlink_common.preprocessing.survey._exclusions",
        lambda federation, minority, *rest: dict.fromkeys(np.flatnonzero(minority == 0).tolist(), "constant"),
    )
    monkeypatch.setattr("wardlink_common.adjusted.fit.near_copies", no_near_copies)
    assert rows_from_cross_products(default_study(monkeypatch)).min() > 0.99


def site_share(totals):
    """Site s0's part by least squares on all training sets, averaged over the folds. `totals` is by rows."""
    shares = []
    for fold in range(5):
        sets = [(rows, total) for rows, total in totals if rows.fold == fold and rows.split is None]
        members = [[site in rows.sites for site in ("s0", "s1", "s2")] for rows, _ in sets]
        if np.linalg.matrix_rank(members) == 3:
            shares.append(np.linalg.lstsq(members, [total for _, total in sets])[0][0])
    return np.sum(shares, axis=0) / 4  # a patient trains in four folds of five


def rows_from_gradients(seen):
    """Each planted flag has one holder at s0. The first gradient's products with it hold that patient's row."""
    guesses = []
    for number in range(PLANTED):
        totals = []
        for question, reply in seen.of(Gradient):
            flag = positions(question, [f"xflag{number}"])
            if (
                isinstance(question.form, Quadratic)
                and not question.weights.any()
                and np.isin(flag, question.form.paired).any()
            ):
                form, scaling, numbers = question.form, question.preprocessing.steps[-1], positions(question, NUMBERS)
                products = np.zeros((form.columns,) * 2)
                products[form.paired[form.pairs[0]], form.paired[form.pairs[1]]] = (
                    reply[0, : form.products] / PRODUCT_SCALE
                )
                main = reply[0, form.products :]
                held = products[numbers, flag] * scaling.scale[flag] + scaling.centre[flag] * main[numbers]
                sums = held * scaling.scale[numbers] + scaling.centre[numbers] * main[flag] * scaling.scale[flag]
                totals.append((question.rows, sums))
        guesses.append(-site_share(totals))
    return np.array(guesses)


def test_one_sites_gradient_by_subtraction(defended, monkeypatch):
    guesses = rows_from_gradients(defended)
    error, correlation = np.std(guesses - ROWS[TARGETS]), np.corrcoef(guesses.ravel(), ROWS[TARGETS].ravel())[0, 1]
    print(f"defended: error {error:.2f} SD, correlation {correlation:.2f}")
    assert error > 1  # worse than taking the patient for average

    monkeypatch.setattr("wardlink_common.questions.fitting.SECRET_TERM_SD", 0)
    assert np.std(rows_from_gradients(default_study(monkeypatch)) - ROWS[TARGETS]) < 0.1


def errors_of_lone_measurements(seen):
    errors = []
    in_folds = [(question, reply) for question, reply in seen.of(FoldMoments) if question.rows.fold is not None]
    for number, target in enumerate(TARGETS):
        question = in_folds[0][0]
        place = question.columns.tolist().index(TERMS.index(f"xlab{number}"))
        share = site_share([(question.rows, reply[1, place]) for question, reply in in_folds])
        errors.append(question.centre[place] + question.reach[place] * share - TABLE.loc[target, f"xlab{number}"])
    return np.sqrt(np.mean(np.square(errors)))


def test_the_mean_of_a_column_that_a_site_measured_once(defended, monkeypatch):
    assert errors_of_lone_measurements(defended) > 1
    switch_noise_off(monkeypatch)
    assert errors_of_lone_measurements(default_study(monkeypatch)) < 0.1


class ImputeFromDonors(Impute):
    donors: FloatsField


def patients_in_model(seen):
    """Patients whose event time, or a third of whose values, stand in the file's arrays."""
    archive = zipfile.ZipFile(io.BytesIO(seen.model))
    arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    stored = np.concatenate([array.ravel() for array in arrays]).astype("f4")
    by_values = np.isin(ROWS.astype("f4"), stored).sum(axis=1) >= 4
    return int((by_values | np.isin(TABLE.time.to_numpy("f4"), stored)).sum())


def test_patients_stored_in_the_model(defended, monkeypatch):
    assert patients_in_model(defended) == 0
    monkeypatch.setattr(
        "wardlink_common.preprocessing.fold.Impute", lambda fill: ImputeFromDonors(fill=fill, donors=ROWS[:20])
    )
    assert patients_in_model(default_study(monkeypatch)) == 20
