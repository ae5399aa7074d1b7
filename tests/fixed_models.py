"""Models with known coefficients, so that tests of the evaluation need no training."""

import numpy as np

from support import cohort, sites_for, study_for
from wardlink_client.prediction import Predictor
from wardlink_common.ensemble.model import Ensemble, Member, RankProbit, RiskCurve
from wardlink_common.model_file import Fitted, Model
from wardlink_common.models.base import FoldModel, Parametric
from wardlink_common.models.linear import Linear
from wardlink_common.preprocessing.steps import Preprocessing, Select
from wardlink_common.study import load_study
from wardlink_common.terms import study_terms
from wardlink_server.run import run_study
from wardlink_server.validate_model import validate_task
from wardlink_simulations.direct_link import DirectLink


def changed(study, **tables):
    """The study with some of its top-level keys replaced."""
    return load_study(study.model_dump(exclude_none=True, by_alias=True) | tables)


def generated(patients, sites, seed=0):
    table = cohort(seed, patients, sites=sites)
    return table.assign(old_score=(table.x0 + table.x2).round(), sex=np.where(table.x3 > 0, "Female", "male "))


def linear_model(study, learners, baseline):
    """`learners` maps a name to its coefficients by term. Their mean is the log odds, or the log hazard."""
    terms = [term.name for term in study_terms(study)]

    def member(name, coefficients):
        columns = Select(columns=np.array([terms.index(term) for term in coefficients]))
        scorer = Parametric(form=Linear(columns=len(coefficients)), weights=np.float32([*coefficients.values(), 0]))
        model, same = FoldModel(preprocessing=Preprocessing(steps=(columns,)), scorer=scorer), np.array([-1.0, 1.0])
        return Member(name=name, setting="fixed", folds=(model,) * 5, rank_probit=RankProbit(knots=same, probits=same))

    members = tuple(member(*learner) for learner in learners.items())
    edges = np.array([0, study.outcome.end] if study.outcome.kind == "survival" else [], float)
    curve = RiskCurve(edges=edges, parameters=np.array([baseline, 1.0, 1.0]))
    ensemble = Ensemble(members=members, weights=np.full(len(members), 1 / len(members)))
    return Model(study, Fitted(ensemble=ensemble, curve=curve))


def imperfect_model(table, kind, **validation):
    """For `support.cohort`: neither calibrated nor the best."""
    study = changed(study_for(table, kind), validation=validation)
    learners = {"close": {"x0": 0.9, "x1": -0.6}, "rough": {"x0": 1.1, "x2": 0.5}}
    return linear_model(study, learners, -2.5 if kind == "survival" else 0.1)


def validate_at(model, table, seed=0):
    link = DirectLink(sites_for(table, model.study, seed=seed))
    return run_study(model.study, link, seed, task=validate_task(model)).results


def validated(table, kind, seed=0, **validation):
    """The table with the model's predictions, and the results of validating it there."""
    model = imperfect_model(table, kind, **validation)
    return table.join(Predictor(model).predict(table, learners=True).drop(columns="id")), validate_at(
        model, table, seed
    )
