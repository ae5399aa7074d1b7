"""The learners that a study can name."""

from fnmatch import filter as matching

from wardlink_common.bedside.points import fit_points_score
from wardlink_common.errors import StudyError
from wardlink_common.learners.boosting import fit_boosting
from wardlink_common.learners.deep import fit_mlp, fit_wide_deep
from wardlink_common.learners.elastic_net import fit_elastic_net
from wardlink_common.learners.forest import fit_forest
from wardlink_common.learners.interactions import fit_interactions
from wardlink_common.learners.linear import fit_lasso, fit_ridge
from wardlink_common.learners.neighbours import fit_knn
from wardlink_common.learners.network import fit_network
from wardlink_common.learners.svm import fit_kernel_svm, fit_svm
from wardlink_common.learners.training import Learner
from wardlink_common.plugins import installed_learners
from wardlink_common.study import Study
from wardlink_common.study.section import suggestion
from wardlink_common.terms import study_terms

_EITHER_KIND: dict[str, Learner] = {
    "lasso": fit_lasso,
    "elastic_net": fit_elastic_net,
    "svm": fit_svm,
    "kernel_svm": fit_kernel_svm,
    "boosting": fit_boosting,
    "forest": fit_forest,
    "interactions": fit_interactions,
    "network": fit_network,
    "mlp": fit_mlp,
    "wide_deep": fit_wide_deep,
}
LEARNERS: dict[str, dict[str, Learner]] = {
    "survival": {"cox": fit_ridge, **_EITHER_KIND},
    "binary": {"logistic": fit_ridge, **_EITHER_KIND, "knn": fit_knn, "bedside": fit_points_score},
}
DEFAULTS = {
    "survival": ("cox", "kernel_svm", "boosting", "forest", "interactions", "network"),
    "binary": ("logistic", "elastic_net", "kernel_svm", "boosting", "forest", "interactions", "network"),
}


def chosen_learners(study: Study) -> dict[str, Learner]:
    """Built in or installed. Also refuses options that do not fit the rest of the study."""
    kind = study.outcome.kind
    built_in, names = LEARNERS[kind], study.learners.use or DEFAULTS[kind]
    installed = {} if built_in.keys() >= set(names) else installed_learners()
    for name in names:
        if name not in built_in and name not in installed:
            known = [*built_in, *installed]
            raise StudyError(
                f"learners.use: '{name}' is not a learner for a {kind} outcome.{suggestion(name, known)} "
                f"The learners are: {', '.join(known)}."
            )
    _check_options(study, names)
    return {name: built_in.get(name) or installed[name]() for name in names}


def _check_options(study: Study, names: tuple[str, ...]) -> None:
    options = study.learners
    if options.balance != "none" and study.outcome.kind != "binary":
        raise StudyError("learners.balance: only a binary outcome has classes to balance. Remove the key.")
    if "bedside" in names and options.fit == "local":
        raise StudyError('learners.use: one bedside score cannot be made of the sites\' own. Set fit = "joint".')
    if "bedside" not in names and options.bedside != type(options.bedside)():
        raise StudyError('learners.bedside is set, but the score is not asked for. Add "bedside" to learners.use.')
    numbers = [name for name, feature in study.features.items() if feature.levels is None]
    for name in options.bedside.cuts:
        if name not in numbers:
            raise StudyError(f"learners.bedside.cuts: '{name}' is not a numeric feature.{suggestion(name, numbers)}")
    for group, patterns in options.wide_deep.groups.items():
        features = [term.feature for term in study_terms(study)]
        for pattern in patterns:
            if not matching(features, pattern):
                raise StudyError(f"learners.wide_deep.groups.{group}: no feature matches '{pattern}'.")
