"""The learners that a study can name."""

from wardlink_common.errors import StudyError
from wardlink_common.learners.boosting import fit_boosting
from wardlink_common.learners.forest import fit_forest
from wardlink_common.learners.interactions import fit_interactions
from wardlink_common.learners.linear import fit_lasso, fit_ridge
from wardlink_common.learners.network import fit_network
from wardlink_common.learners.svm import fit_kernel_svm, fit_svm
from wardlink_common.learners.training import Learner
from wardlink_common.study import Study
from wardlink_common.study.section import suggestion

_EITHER_KIND: dict[str, Learner] = {
    "lasso": fit_lasso,
    "svm": fit_svm,
    "kernel_svm": fit_kernel_svm,
    "boosting": fit_boosting,
    "forest": fit_forest,
    "interactions": fit_interactions,
    "network": fit_network,
}
LEARNERS: dict[str, dict[str, Learner]] = {
    "survival": {"cox": fit_ridge, **_EITHER_KIND},
    "binary": {"logistic": fit_ridge, **_EITHER_KIND},
}
DEFAULTS = {
    "survival": ("cox", "kernel_svm", "boosting", "forest", "interactions", "network"),
    "binary": ("logistic", "kernel_svm", "boosting", "forest", "interactions", "network"),
}


def chosen_learners(study: Study) -> dict[str, Learner]:
    kind = study.outcome.kind
    known = LEARNERS[kind]
    names = study.learners.use or DEFAULTS[kind]
    for name in names:
        if name not in known:
            raise StudyError(
                f"learners.use: '{name}' is not a learner for a {kind} outcome.{suggestion(name, list(known))} "
                f"The learners are: {', '.join(known)}."
            )
    return {name: known[name] for name in names}
