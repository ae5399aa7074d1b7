"""Fits the part of ComBat that the sites share, on one training set."""

from dataclasses import replace

import numpy as np

from wardlink_common.federation import Federation
from wardlink_common.imaging.combat import Combat
from wardlink_common.imaging.terms import in_groups, scanned_term
from wardlink_common.preprocessing.fold import Columns
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.preprocessing.survey import LIMIT, Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.imaging import WithinSiteMoments
from wardlink_common.study.images import Scan

RADIOMICS = ("xray", "opacity")
"""Burden is left alone: it is a volume, and where it differs between hospitals, so do their patients."""


async def harmonise_images(federation: Federation, rows: Rows, survey: Survey, columns: Columns) -> Columns:
    """With a `Combat` step for each modality, before missing values are filled in and extreme ones clipped."""
    images = federation.study.images
    if images is None or images.harmonise == "none":
        return columns
    steps = await federation.gather(_fit(federation, rows, survey, columns, scan) for scan in images.scans())
    select, *later = columns.preprocessing.steps
    return replace(columns, preprocessing=Preprocessing(steps=(select, *filter(None, steps), *later)))


async def _fit(federation: Federation, rows: Rows, survey: Survey, columns: Columns, scan: Scan) -> Combat | None:
    positions = in_groups(columns.terms, scan.feature_groups().keys() & RADIOMICS)
    if not len(positions):
        return None
    terms = np.array([survey.terms.index(columns.terms[position]) for position in positions])
    centre, reach = survey.centre[terms], LIMIT * survey.scale[terms]
    count, total, squares = await federation.total(
        WithinSiteMoments(
            rows=rows, scanned=scanned_term(survey.terms, scan), columns=terms, centre=centre, reach=reach
        )
    )
    count = np.maximum(count, 1)
    return Combat(
        fold=rows.fold,
        size=len(columns.terms),
        columns=positions,
        mean=centre + reach * np.clip(total / count, -1, 1),
        sd=reach * np.minimum(np.sqrt(np.maximum(squares, 1) / count), 1.5 / LIMIT),  # the floor is the noise's SD
    )
