"""A site's columns as the study's terms, and the other columns that the study asks for."""

import numpy as np

from wardlink_client.tables import limits
from wardlink_client.tables.variables import Variables
from wardlink_common.arrays import Floats
from wardlink_common.terms import study_terms


def read_terms(variables: Variables) -> Floats:
    """(rows, terms) in the order of `study_terms`, without those from images."""
    site = variables.site
    terms = study_terms(site.study)
    limits.check_limit(site.export.label, len(variables) * len(terms), limits.COHORT_CELLS, "rows times terms")
    matrix = np.full((sum(term.feature in site.study.features for term in terms), len(variables)), np.nan)
    first = 0
    for name, feature in site.study.features.items():
        width = len(feature.levels or [name])
        with site.notes.collecting():
            if feature.levels is None:
                advice = " If these are categories, list them as 'levels' in the study."
                matrix[first] = variables.numbers(name, advice=advice)
            else:
                codes = variables.levels(name, feature.levels)
                matrix[first : first + width] = np.where(codes < 0, np.nan, codes == np.arange(width)[:, None])
        matrix[first + width] = np.isnan(matrix[first])
        first += width + 1
    return matrix.T


def share_recorded(terms: Floats, variables: Variables) -> Floats:
    flags = [index for index, term in enumerate(study_terms(variables.site.study)) if term.role == "missing"]
    return np.asarray(np.sum(terms[:, flags] == 0, axis=1) / len(flags)) if flags else np.ones(len(terms))


def read_extras(variables: Variables, for_images: bool) -> tuple[dict[str, Floats], dict[str, tuple[str, ...]]]:
    """`for_images` leaves out the columns of validation, which prediction does not need."""
    study, numbers, texts = variables.site.study, {}, {}
    wanted = (study.images.extra_columns() if study.images else {}) if for_images else study.extra_columns()
    for name, kind in wanted.items():
        if kind.startswith("optional") and not variables.has(name):
            continue
        with variables.site.notes.collecting():
            if kind.endswith("number"):
                numbers[name] = variables.numbers(name)
            elif kind.endswith("date"):
                numbers[name] = variables.dates([name])[0]
            elif kind == "path":
                folder = variables.site.export.folder.absolute()
                texts[name] = tuple(path and str(folder / path) for path in variables.column(name).strings())
            elif name in study.features and (levels := study.features[name].levels):
                texts[name] = tuple(np.array([*map(str, levels), ""], object)[variables.levels(name, levels)])
            else:
                texts[name] = variables.column(name).strings()
    return numbers, texts
