"""What a model file may hold. Add to the list only what cannot store a patient."""

import io
import json
import zipfile
from typing import get_args

import numpy as np
import pytest

from image_support import FIRST_ORDER, image_study, sites_with_features
from support import cohort
from wardlink_common.discovery import import_all
from wardlink_common.errors import WardlinkError
from wardlink_common.model_file import Fitted, model_bytes, read_model
from wardlink_common.records import Record
from wardlink_server.run import run_study
from wardlink_simulations.direct_link import DirectLink

LISTED = {
    "Fitted": "ensemble curve",
    "Ensemble": "members weights",
    "Member": "name setting folds rank_probit refit",
    "RankProbit": "knots probits",
    "RiskCurve": "edges parameters",
    "FoldModel": "preprocessing scorer",
    # Preprocessing
    "Preprocessing": "steps",
    "Select": "columns",
    "Bound": "magnitude",
    "Standardise": "centre scale limit",
    "Impute": "fill",
    "NeighbourImpute": "fill compared centres gives neighbours",  # each centre averages many patients
    "TreeImpute": "fill columns trees limit",
    "AtLeast": "cuts missing",
    "Combat": "fold size columns mean sd",
    # Scorers
    "Sum": "parts constant",
    "Blend": "models weights",
    "Points": "per_flag per_point constant",
    "Parametric": "form weights",
    "Trees": "bins splits values gains",
    "Bins": "edges gaps",
    "Splits": "column edge",
    "Neighbours": "columns stretch centres patients events neighbours",
    # Forms
    "Linear": "columns",
    "Fourier": "columns directions phases",
    "Quadratic": "columns paired",
    "Splines": "columns curved knots mixing",
    "Network": "columns hidden",
    "Layers": "towers hidden activation wide origin",
}
ABSTRACT = {"Step", "Scorer", "Form"}
NEVER_SAVED = {"Rescale", "WithProducts"}


def kinds_within(annotation, found):
    """The product's kinds of record that a field of this type can hold, at any depth."""
    for part in get_args(annotation):
        kinds_within(part, found)
    if isinstance(annotation, type) and issubclass(annotation, Record) and annotation.__name__ not in found:
        if annotation.__module__.startswith("wardlink"):
            found[annotation.__name__] = " ".join(annotation.model_fields)
        for part in (*annotation.__subclasses__(), *(field.annotation for field in annotation.model_fields.values())):
            kinds_within(part, found)
    return found


def test_every_kind_and_field_that_a_model_can_hold_is_listed():
    import_all("wardlink_common.models")
    found = kinds_within(Fitted, {})
    assert {kind: fields for kind, fields in found.items() if kind not in ABSTRACT | NEVER_SAVED} == LISTED


@pytest.fixture(scope="module")
def saved():
    table = cohort(patients=331).replace({"site": {"s0": "saint-mary"}})
    features = np.random.default_rng(1).normal(size=(331, 18)) + table[["x0"]].to_numpy()
    top = {"learners": {"use": ["cox", "forest"], "forest": {"trees": 10}}, "report": {"explain": False}}
    study = image_study(table, top=top, xray={"extraction": FIRST_ORDER}, harmonise="combat", compare=False)
    sites = sites_with_features(table, study, features)
    return model_bytes(run_study(study, DirectLink(sites), seed=0).model), sites


def records_in(tree):
    if isinstance(tree, dict) and "$kind" in tree:
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from records_in(part)


def test_a_saved_model_holds_listed_fields_and_no_patients_value(saved):
    content, sites = saved
    archive = zipfile.ZipFile(io.BytesIO(content))
    manifest = json.loads(archive.read("model.json"))
    assert list(manifest) == ["format", "written_by", "study", "fitted", "parts"]
    records = {(record.pop("$kind"), " ".join(record)) for record in list(records_in(manifest))}
    assert records <= set(LISTED.items()) and {"Combat", "Trees"} <= {kind for kind, _ in records}
    assert b"saint-mary" not in archive.read("model.json")
    arrays = [np.load(archive.open(name)).ravel() for name in archive.namelist() if name != "model.json"]
    private = np.concatenate([np.append(site.cohort.terms, site.cohort.time) for site in sites])
    assert not np.isin(private[private % 1 > 0], np.concatenate(arrays)).any()


def test_a_model_reads_back_the_same_and_a_newer_format_is_refused(saved, tmp_path):
    content, path = saved[0], tmp_path / "model.wardlink"
    path.write_bytes(content)
    assert model_bytes(read_model(path)) == content
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 99, "written_by": "9.0"}))
    with pytest.raises(WardlinkError, match=r"Wardlink 9\.0\. Upgrade"):
        read_model(path)
