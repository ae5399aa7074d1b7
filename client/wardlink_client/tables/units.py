"""Conversion between units, with the molar masses of the common analytes."""

import re
from functools import cache
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.errors import DataError

# Grams a mole, and the charge of an ion. Urea nitrogen is counted per mole of urea, and phosphate as phosphorus.
ANALYTES = {
    "bun": (28.014, 0),
    "urea nitrogen": (28.014, 0),
    "urea": (60.056, 0),
    "creatinine": (113.12, 0),
    "glucose": (180.156, 0),
    "bilirubin": (584.66, 0),
    "lactate": (90.08, 1),
    "cholesterol": (386.65, 0),
    "triglycerides": (885.7, 0),
    "uric acid": (168.11, 0),
    "urate": (168.11, 0),
    "hemoglobin": (16114.5, 0),
    "haemoglobin": (16114.5, 0),
    "albumin": (66472.0, 0),
    "calcium": (40.078, 2),
    "magnesium": (24.305, 2),
    "phosphate": (30.974, 0),
    "iron": (55.845, 0),
    "sodium": (22.99, 1),
    "potassium": (39.098, 1),
    "chloride": (35.453, 1),
    "bicarbonate": (61.017, 1),
}
UREA_NITROGEN = ("bun", "urea nitrogen")
_SPELLINGS = {
    r"^(°|deg ?)?c$|^celsius$": "degC",
    r"^(°|deg ?)?f$|^fahrenheit$": "degF",
    r"\bmm ?hg\b": "mmHg",
    r"\bkpa\b": "kPa",
    r"\bmeq\b": "milliequivalent",
    r"\bmcg\b": "ug",
    r"\biu\b": "U",
    r"^[x*\u00d7]? ?10 ?(\^|\*\*?|e)(?=\d)": "10**",
    r"^k/": "1000/",
    r"^(cells)?/": "1/",
    r"/mm3$": "/uL",
    r"^(fraction|ratio)$": "1",
}


@cache
def _registry() -> Any:
    import pint  # slow to import

    registry: Any = pint.UnitRegistry()
    registry.define("equivalent = [equivalent]")
    return registry


def find_analyte(*names: str | None) -> str | None:
    """The first analyte that is a whole word of one of the names."""
    for name in names:
        words = f" {' '.join(re.findall('[a-z]+', (name or '').lower()))} "
        for analyte in ANALYTES:
            if f" {analyte} " in words:
                return analyte
    return None


def pair_analytes(stated: str | None, site_name: str, target: str | None) -> tuple[str | None, str | None]:
    """What the site measures, and what the study wants. Names alone make them differ only for urea and its nitrogen."""
    source = find_analyte(stated, site_name) or target
    if target is None or (stated is None and source not in UREA_NITROGEN and target not in UREA_NITROGEN):
        return (target or source,) * 2
    return source, target


def _quantity(magnitude: float, unit: str) -> Any:
    # To pint, a spreadsheet's "Mg" is a megagram.
    text = re.sub(r"\b[dmnpu](g|l|mol)\b", lambda found: found[0].lower(), unit.strip(), flags=re.IGNORECASE)
    for pattern, replacement in _SPELLINGS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    if text in ("degC", "degF"):
        return _registry().Quantity(magnitude, text)
    # Pint evaluates arithmetic, and a tower of powers would never finish.
    if len(text) > 40 or text.count("**") + text.count("^") > 1 or re.search(r"(\*\*|\^)(?!-?\d{1,2}\b)", text):
        raise ValueError(f"'{unit}' is not a known unit")
    # It would also take 109/L, which has lost its superscript, and a decimal comma at face value.
    if re.search(r"(?<![\d.])10[1-9]\d? ?/|,", text):
        raise ValueError(f"'{unit}' is not a known unit. Write a power as 10^9/L, and a decimal with a point")
    try:
        return magnitude * _registry().Quantity(_registry().parse_expression(text))
    except Exception as error:  # pint's parser raises many kinds
        raise ValueError(f"'{unit}' is not a known unit") from error


def _in_moles(quantity: Any, analyte: str | None) -> Any:
    registry = _registry()
    mass, charge = ANALYTES.get(analyte or "", (0, 0))
    if mass and quantity.dimensionality.get("[mass]") == 1:
        return quantity / registry.Quantity(mass, "g/mol")
    if charge and quantity.dimensionality.get("[equivalent]") == 1:
        return quantity / registry.Quantity(charge, "equivalent/mol")
    return quantity


@cache
def _line(source: str, target: str, source_analyte: str | None, target_analyte: str | None) -> tuple[float, float]:
    """The offset and the factor."""
    goal = _in_moles(_quantity(1, target), target_analyte)
    zero, one = (_in_moles(_quantity(magnitude, source), source_analyte) for magnitude in (0, 1))
    if one.dimensionality != goal.dimensionality:
        raise ValueError(
            "they measure different things. Between mass and moles, give 'analyte', one of: " + ", ".join(ANALYTES)
        )
    offset = float(zero.to(goal.units).magnitude / goal.magnitude)
    return offset, float(one.to(goal.units).magnitude / goal.magnitude) - offset


def convert(values: Floats, source: str, target: str, analytes: tuple[str | None, str | None], place: str) -> Floats:
    """`analytes` are those of the source and of the target."""
    if source == target and analytes[0] == analytes[1]:
        return values
    try:
        offset, factor = _line(source, target, *analytes)
    except (ValueError, ZeroDivisionError) as error:
        raise DataError(f"{place}: cannot convert '{source}' to '{target}': {error}.") from error
    return tidy(offset + factor * values)


def tidy(values: Floats) -> Floats:
    """Eleven significant digits, so that 95 °F falls on a threshold of 35 °C and not a hair beside it."""
    exponent = np.floor(np.log10(np.abs(values), out=np.zeros_like(values), where=np.isfinite(values) & (values != 0)))
    scale = 10.0 ** np.clip(10 - exponent, 0, 300)
    return np.asarray(np.rint(values * scale) / scale)
