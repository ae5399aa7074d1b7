"""The study's [images] table: which scans it uses, and how they become features at every site alike."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from wardlink_common.study.extraction import Extraction
from wardlink_common.study.section import ColumnKind, Section, suggestion
from wardlink_common.study.segmentation import Segmentation

SCANNED = "scanned"
"""The group of the 0/1 terms that say who has a usable scan. They enter no model."""


class Scan(Section):
    """One modality."""

    name: ClassVar[str]
    extraction_defaults: ClassVar[dict[str, object]]
    required: bool = False
    """Whether a patient without a usable scan is left out of the study."""
    window_hours: float | None = Field(default=None, gt=0)
    """How long before the prediction time a scan may have been taken."""
    extraction: Extraction

    @model_validator(mode="before")
    @classmethod
    def _start_from_defaults(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(given := data.get("extraction", {}), Mapping):
            return {**data, "extraction": {"preset": cls.name, **cls.extraction_defaults, **given}}
        return data

    @model_validator(mode="after")
    def _check_preset(self) -> Self:
        if self.extraction.preset != self.name:
            raise ValueError(f"the extraction preset here must be '{self.name}'")
        return self

    @property
    def flag(self) -> str:
        return f"has {self.name}"

    def feature_groups(self) -> dict[str, tuple[str, ...]]:
        raise NotImplementedError

    def masks(self) -> dict[str, bool]:
        """The masks that a site may give with each scan, and whether it must."""
        raise NotImplementedError

    def details(self) -> tuple[str, ...]:
        """What a site can say of each scan besides its path and time."""
        return tuple(self.masks())

    def extra_columns(self) -> dict[str, ColumnKind]:
        """All optional, since a site may list its scans in a manifest instead."""
        columns: dict[str, ColumnKind] = {self.name: "optional text", f"{self.name}_time": "optional date"}
        columns[f"{self.name}_hours"] = "optional number"
        return columns | {f"{self.name}_{detail}": "optional text" for detail in self.details()}


class Xray(Scan):
    name: ClassVar = "xray"
    extraction_defaults: ClassVar = {}
    region: Literal["whole", "mask"] = "whole"
    width: Annotated[int, Field(ge=8, le=4096)] | Literal["stored"] = 512
    """Every picture is resized to this many pixels across, since texture depends on a detector's resolution."""

    def feature_groups(self) -> dict[str, tuple[str, ...]]:
        return {"xray": tuple(f"xray_{name}" for name in self.extraction.feature_names())}

    def masks(self) -> dict[str, bool]:
        return {"mask": True} if self.region == "mask" else {}

    def details(self) -> tuple[str, ...]:
        return ("view", *self.masks())


class Ct(Scan):
    name: ClassVar = "ct"
    # Some filters scale by the largest value in the scan, so metal or padding would mark a hospital.
    extraction_defaults: ClassVar = {"window": (-1024, 600)}
    features: tuple[Literal["burden", "opacity"], ...] = Field(default=("burden", "opacity"), min_length=1)
    """The opacities' volumes by region and density, and their radiomics."""
    segmentation: Segmentation = Segmentation()

    def feature_groups(self) -> dict[str, tuple[str, ...]]:
        groups = {
            "burden": self.segmentation.burden_names(),
            "opacity": tuple(f"opacity_{name}" for name in self.extraction.feature_names()),
        }
        return {group: names for group, names in groups.items() if group in self.features}

    def masks(self) -> dict[str, bool]:
        masks = {"lungs": False}
        if self.segmentation.lobes == "masks":
            masks["lobes"] = False
        if self.segmentation.opacities == "masks":
            masks["opacities"] = True
        return masks


class Screening(Section):
    rule: Literal["fdr", "p"] = "fdr"
    """The papers' "p" passes dozens of features by chance, and the learners then trust them."""
    level: float = Field(default=0.05, gt=0, le=1)
    adjust_for: tuple[str, ...] = Field(default=(), max_length=50)
    """Clinical features."""
    duplicates: float = Field(default=0.9, ge=0.7, le=1)
    """Of two features that are more correlated than this, the weaker is dropped. 1 keeps both."""
    most: int = Field(default=30, ge=1, le=200)
    """The most features that stay, for each modality."""


class Images(Section):
    xray: Xray | None = None
    ct: Ct | None = None
    screening: Screening = Screening()
    harmonise: Literal["none", "combat"] = "none"
    compare: bool = True
    """Also fit a clinical and an imaging model, to measure what imaging adds."""

    @model_validator(mode="after")
    def _need_a_modality(self) -> Self:
        if not self.scans():
            raise ValueError("add [images.xray] or [images.ct]")
        return self

    def check_in_study(self, features: Collection[str], timed: bool) -> None:
        """`timed` says whether the study has a prediction time."""
        for name in self.screening.adjust_for:
            if name not in features:
                raise ValueError(
                    f"images.screening.adjust_for: '{name}' is not a feature.{suggestion(name, [*features])}"
                )
        for scan in self.scans():
            if scan.window_hours is not None and not timed:
                raise ValueError(
                    f"images.{scan.name}.window_hours counts back from `prediction_time`, which is not set"
                )
        for name in {scan.name for scan in self.scans()} & {*features}:
            raise ValueError(f"the column '{name}' holds the scans' paths, so it cannot be a feature too")
        for name in {name for names in self.feature_groups().values() for name in names}.intersection(features):
            raise ValueError(f"'{name}' is measured from the images, so it cannot be listed under [features] too")

    def scans(self) -> tuple[Scan, ...]:
        return tuple(scan for scan in (self.xray, self.ct) if scan is not None)

    def feature_groups(self) -> dict[str, tuple[str, ...]]:
        groups = {group: names for scan in self.scans() for group, names in scan.feature_groups().items()}
        return groups | {SCANNED: tuple(scan.flag for scan in self.scans())}

    def extra_columns(self) -> dict[str, ColumnKind]:
        return {name: kind for scan in self.scans() for name, kind in scan.extra_columns().items()}
