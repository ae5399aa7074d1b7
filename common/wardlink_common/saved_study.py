"""The study by which a new site reads its data for a saved model."""

from wardlink_common.model_file import Model
from wardlink_common.study import Study


def study_for_new_sites(model: Model) -> Study:
    study = model.study
    return study.model_copy(update={"validation": study.validation.for_new_sites(study.features)})
