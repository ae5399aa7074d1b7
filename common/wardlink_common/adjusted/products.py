"""The products of terms that the study's declared interactions add to the adjusted model."""

from itertools import product

import numpy as np

from wardlink_common.adjusted.terms import exact_preprocessing
from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.adjusted import ProductHolders
from wardlink_common.questions.base import Rows

Pair = tuple[int, int]
"""Two of the study's terms."""


def term_pairs(survey: Survey, terms: Integers, features: tuple[str, str]) -> list[Pair]:
    own = [index for index in terms.tolist() if survey.terms[index].role != "missing"]
    first, second = ([index for index in own if survey.terms[index].feature == name] for name in features)
    return list(product(first, second))


async def well_held(federation: Federation, rows: Rows, survey: Survey, features: tuple[str, str]) -> bool:
    """The exact sums of a product that few patients hold would be their rows. Reference levels count too."""
    pairs, usable = term_pairs(survey, survey.usable, features), survey.usable
    if not pairs or federation.policy.min_patients == 1:
        return bool(pairs)
    question = ProductHolders(
        rows=rows, preprocessing=exact_preprocessing(survey, usable), pairs=np.searchsorted(usable, pairs)
    )
    return bool((await federation.total(question)).min() >= federation.policy.min_patients)


def to_own_units(survey: Survey, terms: Integers, pairs: Integers) -> Floats:
    """From the coefficients of standardised terms, their products and a constant to those of the raw ones."""
    mean, sd, mains = survey.mean[terms], survey.sd[terms], np.arange(len(terms))
    matrix = np.eye(len(terms) + len(pairs) + 1)
    matrix[mains, mains], matrix[-1, mains] = 1 / sd, -mean / sd
    for column, (a, b) in enumerate(pairs, len(terms)):
        matrix[[column, a, b, -1], column] = np.array([1, -mean[b], -mean[a], mean[a] * mean[b]]) / (sd[a] * sd[b])
    return matrix
