"""Which DICOM files make up an image, and what their headers say. No pixel is decoded here."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pydicom
from pydicom.misc import is_dicom
from pydicom.valuerep import DA, DT, TM

from wardlink_common.errors import DataError

_PIXELS_FROM = "16 KB"  # larger values are read only when they are used
_MOST_SCOUTS = 2


@dataclass(frozen=True)
class DicomFacts:
    view: str | None  # such as "PA", "AP" or "LL"
    acquired: datetime | None  # on the scanner's clock; midnight where the file has a date and no time


@contextmanager
def reading_dicom(path: Path) -> Iterator[None]:
    """pydicom and its decoders raise errors of many kinds for a damaged file, some only when a value is used."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        raise DataError(f"Cannot read the DICOM image {path}: {error}") from error


def looks_like_dicom(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and (path.suffix.lower() == ".dcm" or is_dicom(path)))


def dicom_facts(path: Path) -> DicomFacts | None:
    """From the header of a DICOM file, or of a folder's first image. None for any other format."""
    with reading_dicom(path):
        if not looks_like_dicom(path):
            return None
        header = next(_images(path))
        views = header.get("ViewCodeSequence")
        view = header.get("ViewPosition") or (views[0].get("CodeMeaning") if views else None)
        return DicomFacts(str(view).upper() if view else None, _acquired(header))


def _acquired(header: pydicom.Dataset) -> datetime | None:
    if stamp := str(header.get("AcquisitionDateTime") or ""):
        return datetime.combine(DT(stamp).date(), DT(stamp).time())
    stamps = [
        (header.get(f"{event}Date"), header.get(f"{event}Time"))
        for event in ("Acquisition", "Content", "Series", "Study")
    ]
    for day, time in stamps:
        if day and time:
            return datetime.combine(DA(day), TM(time))
    return next((datetime.combine(DA(day), datetime.min.time()) for day, _ in stamps if day), None)


def _images(path: Path) -> Iterator[pydicom.Dataset]:
    found = False
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file == path or (file.is_file() and not file.name.startswith("._") and looks_like_dicom(file)):
            with reading_dicom(file):
                header = pydicom.dcmread(file, defer_size=_PIXELS_FROM, force=True)
            if "Rows" in header:
                found = True
                header.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
                yield header
            elif not (kind := header.file_meta.get("MediaStorageSOPClassUID")) or "Image Storage" in kind.name:
                # Passing over it could drop the first or last slice unnoticed. Reports and indexes are passed over.
                raise DataError(f"{file} is damaged, or is not a DICOM file.")
    if not found:
        raise DataError(f"{path} holds no DICOM image.")


def one_series(path: Path) -> list[pydicom.Dataset]:
    """Scouts and screen captures beside a scan are left out. Between two scans there is no safe choice."""
    groups = defaultdict(list)
    for header in _images(path):
        scout = "LOCALIZER" in (header.get("ImageType") or ())
        groups[header.get("SeriesInstanceUID"), header.Rows, header.Columns, scout].append(header)
    series = [group for key, group in groups.items() if not key[-1]] or list(groups.values())
    scans = [group for group in series if max(len(group), int(group[0].get("NumberOfFrames") or 1)) > _MOST_SCOUTS]
    if len(scans or series) > 1:
        listed = "; ".join(
            f"number {group[0].get('SeriesNumber', '?')} '{group[0].get('SeriesDescription', '')}', {len(group)} files"
            for group in scans or series
        )
        raise DataError(f"{path} holds several series ({listed}). Put the one to use in a folder of its own.")
    return (scans or series)[0]
