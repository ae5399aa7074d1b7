"""Studies with learner options, and jobs on one training set."""

import numpy as np

from support import cohort, run_job, study_for
from wardlink_common.ensemble.members import prepare_training
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.study import load_study


def study_with(table, kind="binary", features=None, validation=None, **learners):
    """Nothing is run but training, unless `validation` asks."""
    study = study_for(table, kind, features=features).model_dump(exclude_defaults=True)
    quiet = {"describe": False, "explain": False}
    return load_study(
        study | {"learners": learners, "validation": validation or {"cross_site": False}, "report": quiet}
    )


def binary_cohort(seed=0, patients=1500, columns=6, intercept=-1.0):
    """Log odds 1.2 x0 - 0.8 x1 + intercept. The column `truth` is the risk."""
    table = cohort(seed, patients, columns)
    truth = 1 / (1 + np.exp(-intercept - 1.2 * table.x0 + 0.8 * table.x1))
    return table.assign(truth=truth, event=(np.random.default_rng(seed + 1).random(patients) < truth) * 1)


async def whole_training(federation):
    rows = Rows(sites=federation.sites)
    survey = await survey_terms(federation, rows)
    return await prepare_training(federation, rows, survey, survey.usable)


def in_training(job, table, study):
    """Run `job(training)` on all the patients."""

    async def prepared(federation):
        return await job(await whole_training(federation))

    return run_job(prepared, table, study)


def terms_of(table):
    """For a study whose features are all numbers."""
    values = table.filter(regex="^x").to_numpy(float)
    return np.stack([values, np.isnan(values)], axis=2).reshape(len(values), -1)
