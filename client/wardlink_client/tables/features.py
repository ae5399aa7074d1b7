"""A table's feature columns as the study's terms."""

from collections import Counter

import numpy as np
import pandas as pd

from wardlink_client.tables.reading import Table, is_missing
from wardlink_common.arrays import Floats, Integers
from wardlink_common.study import Study
from wardlink_common.study.features import Level, spelling

YES_NO = {"0": 0, "no": 0, "false": 0, "1": 1, "yes": 1, "true": 1}


def read_numbers(table: Table, name: str, advice: str = "") -> Floats:
    """NaN where the value is missing."""
    column = table.column(name)
    if column.dtype.kind in "fiub":
        values = column.to_numpy(np.float64, na_value=np.nan, copy=True)
    else:
        text = table.text(name)
        present, values = ~is_missing(text), np.full(len(text), np.nan)
        try:
            values[present] = text.to_numpy()[present].astype(np.float64)
        except ValueError:
            values[present] = text[present].str.lower().map(YES_NO)
            if np.isnan(values[present]).any():
                is_text = present & pd.to_numeric(text, errors="coerce").isna().to_numpy()
                table.refuse(name, is_text, f"text where a number is expected.{advice}")
    table.refuse(name, np.isinf(values), "not a finite number.")
    return values


def read_levels(table: Table, name: str, levels: tuple[Level, ...]) -> Integers:
    """Each row's position among the levels, or -1 where the value is missing. A level may be spelt 'NA'."""
    text = table.text(name)
    positions = {spelling(level): position for position, level in enumerate(levels)}
    codes = text.map({value: positions.get(spelling(value), -1) for value in text.unique()}).to_numpy(np.int64)
    listed = ", ".join(f"'{level}'" for level in levels)
    table.refuse(name, (codes < 0) & ~is_missing(text), f"not one of the study's values ({listed}).")
    return codes


def read_terms(table: Table, study: Study, tallies: Counter[str]) -> Floats:
    """(rows, terms) in the order of `study_terms`. A value outside its range is missing, and is counted."""
    columns = []
    for name, feature in study.features.items():
        if feature.levels is not None:
            codes = read_levels(table, name, feature.levels)
            missing = codes < 0
            columns += [np.where(missing, np.nan, codes == position) for position in range(len(feature.levels))]
        else:
            values = read_numbers(table, name, " If these are categories, list them as 'levels' in the study.")
            low, high = feature.range or (-np.inf, np.inf)
            outside = (values < low) | (values > high)
            if outside.any():
                tallies[f"{name}: outside its range, treated as missing"] += int(outside.sum())
            missing = np.isnan(values) | outside
            columns.append(np.where(missing, np.nan, values))
        columns.append(missing.astype(np.float64))
    return np.column_stack(columns)


def read_extras(table: Table, study: Study) -> tuple[dict[str, Floats], dict[str, tuple[str, ...]]]:
    numbers, texts = {}, {}
    for name, kind in study.extra_columns().items():
        text = table.text(name).mask(is_missing, "")
        if kind == "text":
            texts[name] = tuple(text)
        elif kind == "number":
            numbers[name] = read_numbers(table, name)
        else:
            dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
            table.refuse(name, (dates.isna() & (text != "")).to_numpy(), "not a date.")
            numbers[name] = ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(np.float64)
    return numbers, texts
