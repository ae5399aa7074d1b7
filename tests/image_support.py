"""Studies with images, and sites whose image features are given rather than extracted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid

from support import sites_for, study_for
from wardlink_common.federation import drive
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.study import load_study
from wardlink_server.run import open_federation
from wardlink_simulations.direct_link import DirectLink

FIRST_ORDER = {"filters": ["original"], "features": {"firstorder": []}}
"""18 features"""


def image_study(table, kind="survival", cross_site=False, top=None, **images):
    table = table.drop(columns="xray", errors="ignore")
    plain = study_for(table, kind, use=["cox" if kind == "survival" else "logistic"], cross_site=cross_site)
    return load_study(plain.model_dump(exclude_defaults=True) | {"images": images} | (top or {}))


def sites_with_features(table, study, features):
    """`features` has a row of X-ray features for each row of the table; all NaN where there is no X-ray."""
    sites = []
    for site in sites_for(table, study.model_copy(update={"images": None})):
        own = features[pd.Index(table["id"]).get_indexer(site.cohort.ids)]
        scanned = ~np.isnan(own).all(axis=1)
        cohort = site.cohort.replace(
            terms=np.column_stack([site.cohort.terms, own, scanned]),
            texts=site.cohort.texts | {"imaged": tuple("yes" if flag else "no" for flag in scanned)},
        )
        sites.append(replace(site, study=study, cohort=cohort))
    return sites


def after_survey(job, sites):
    """Run `job(federation, survey)` in process."""
    link = DirectLink(sites)
    federation = open_federation(sites[0].study, link.greet(), seed=0)

    async def run():
        return await job(federation, await survey_terms(federation, Rows(sites=federation.sites)))

    return drive(run(), link.ask)


def write_dicom(path, pixels, **tags):
    header = Dataset()
    header.SOPClassUID, header.SOPInstanceUID = SecondaryCaptureImageStorage, generate_uid()
    header.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    header.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)


def write_ct_series(folder, ct):
    series, (*in_plane, thickness) = generate_uid(), ct.GetSpacing()
    for number, pixels in enumerate(sitk.GetArrayFromImage(ct)):
        write_dicom(
            folder / f"{number}.dcm",
            pixels,
            Modality="CT",
            SeriesInstanceUID=series,
            PixelSpacing=[round(step, 8) for step in in_plane[::-1]],
            ImagePositionPatient=[0, 0, round(number * thickness, 8)],
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            RescaleSlope=1,
            RescaleIntercept=0,
        )
