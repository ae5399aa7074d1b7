import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import cohort, study_for
from wardlink_client.sources import load_cohort, load_rows
from wardlink_client.tables import limits
from wardlink_client.tables.dates import read_dates
from wardlink_client.tables.mapping import Format
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.reading import read_table
from wardlink_common.errors import DataError
from wardlink_common.policy import Policy

TABLE = cohort(patients=30, columns=2).round(4)
TABLE = TABLE.assign(id=[f"{n:04}" for n in range(30)], x_sex=["Männlich", "Weiblich"] * 15, x_flag=[0, 1, 1] * 10)
TABLE.loc[3, "x1"] = np.nan
STUDY = study_for(TABLE, features={"x_sex": {"levels": ["Weiblich", "Männlich"]}})
CSV = TABLE.to_csv(index=False)
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",")


def read(source):
    return load_cohort(source, STUDY, Policy(), "north")


def with_notes_sheet(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About this export": ["by ward"]}).to_excel(book, sheet_name="Notes", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)


SAVINGS = {
    "semicolons and decimal commas, from Windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=",").encode(),
    "Excel's Unicode text": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "gzip": gzip.compress(CSV.encode()),
    "titles": f"Export of 3 May, ward 4\nid,77\n\n{CSV}\n  \n,,,,,,,\n".encode(),
    "separator line": f"sep=;\n{EUROPEAN}".encode(),
    "old Mac": CSV.replace("\n", "\r").encode(),
    "capitals and spaces": CSV.upper().replace(",", " , ").replace("X_", "X ").encode(),
    "separator after each row of data": CSV.replace("\n", ",\n").replace(",\n", "\n", 1).encode(),
    "words and markers": TABLE.replace({"x_flag": {0: "N", 1: "Yes"}}).to_csv(na_rep="#N/A").encode(),
    "notes over several lines": TABLE.assign(note='said "well",\nthen left').to_csv(index=False).encode(),
    "workbook": with_notes_sheet,
    "Parquet": TABLE.astype({"x_sex": "category", "x_flag": bool}).to_parquet,
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_same_cohort(tmp_path, saving):
    path, content = tmp_path / "table.xlsx", SAVINGS[saving]
    content(path) if callable(content) else path.write_bytes(content)
    found, clean = read(path), read(TABLE)
    np.testing.assert_array_equal(found.terms, clean.terms)
    assert (found.ids, found.time.tolist(), found.tallies) == (clean.ids, clean.time.tolist(), {})
    assert load_rows(path, STUDY, "north").keys.id[7] == "0007"


def column_of(tmp_path, cells, separator=";", **stated):
    (tmp_path / "t.csv").write_text("".join(f'{n}{separator}"{cell}"\n' for n, cell in enumerate(["x", *cells])))
    return read_table(tmp_path / "t.csv", "t", Format(**stated), ["x"]).column("x")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1.234", "2.000,5"], {}, [1234, 2000.5]),
        (["1,234", "2,000.5"], {"separator": ","}, [1234, 2000.5]),
        (["1.234", "7"], {"separator": ","}, [1.234, 7]),
        (["1,234", "7"], {"decimal": "."}, [1234, 7]),
        (["1.234", "7"], {"decimal": ","}, [1234, 7]),
        (["1\u00a0234,5", "1'000", "\u22123", "\uff13", "1,5E+02"], {}, [1234.5, 1000, -3, 3, 150]),
        (["<0.5", "> 89", "≥3", "?", "#DIV/0!"], {}, [0.5, 89, 3, np.nan, np.nan]),
    ],
)
def test_spellings_of_numbers(tmp_path, cells, options, expected):
    np.testing.assert_array_equal(read_numbers(column_of(tmp_path, cells, **options)), expected)


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1,234", "7"], ","), (["1.234", "7"], ";"), (["1,234", "7.5"], ","), (["1.234", "7,5"], ",")],
)
def test_an_ambiguous_number_names_the_setting(tmp_path, cells, separator):
    with pytest.raises(DataError, match=r"row 2: '1.234'\): ambiguous.*decimal = "):
        read_numbers(column_of(tmp_path, cells, separator))


@pytest.mark.parametrize("cell", ["40%", "12 mg", "1-2", "1,2,3", "0x10", "1_000", "yes"])
def test_other_text_is_no_number(tmp_path, cell):
    with pytest.raises(DataError, match="text where a number is expected"):
        read_numbers(column_of(tmp_path, ["2.5", cell], ","))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.datetimes(pd.Timestamp("1930-01-01"), pd.Timestamp("2150-01-01")))
def test_spellings_of_dates(moment):
    moments = pd.DatetimeIndex([moment, "2020-03-24 00:10"]).floor("min")
    expected = (moments - pd.Timestamp(0)) / pd.Timedelta(days=1)
    forms = ["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d%b%Y:%H:%M:%S"]
    for form in [*forms, "%B %d, %Y %H:%M", "%Y%m%d %H:%M", "%a, %d %b %Y %H:%M +0000"]:
        column = read_table(pd.DataFrame({"x": moments.strftime(form)}), "t").column("x")
        np.testing.assert_allclose(read_dates(column), expected, rtol=0, atol=1e-8)


def test_an_ambiguous_date_names_the_setting(tmp_path):
    with pytest.raises(DataError, match=r"row 2: '03/04/2020'\): ambiguous.*dates = \"day-first\""):
        read_dates(column_of(tmp_path, ["03/04/2020", "05/05/2020"]))
    first, second = (
        read_dates(column_of(tmp_path, ["03/04/20"], dates=order))[0] for order in ("day-first", "month-first")
    )
    assert (first, second) == (18355, 18325)


@pytest.mark.parametrize(
    "cells",
    [
        ["13/04/2020", "04/13/2020"],
        ["2020-04-03", "25/03/2020"],
        ["31/02/2020"],
        ["March 2020"],
        ["43900"],
        ["25/03/20"],
    ],
)
def test_no_date_is_guessed(tmp_path, cells):
    with pytest.raises(DataError, match=r"not a date|not in the order|swapped"):
        read_dates(column_of(tmp_path, cells))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (CSV.replace("0004", "0004,5").encode(), "row 6 .* has 9 cells"),
        (CSV.replace(",1\n", ',"1\n', 1).encode(), "quotation mark|has .* cells|text where"),
        (f"{CSV}Total,,,,,,,\n".encode(), "row 32.*row of totals"),
        (gzip.compress(CSV.encode())[:-20], "incomplete gzip"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"PAR1 broken", "damaged"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        (bytes(range(256)), "cannot be read as text"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read(tmp_path / "t.csv")


def test_a_quotation_mark_that_swallows_rows_is_refused(tmp_path):
    text = TABLE.assign(note=["fine"] * 20 + ["OPEN"] + ["fine"] * 9).to_csv(index=False)
    (tmp_path / "t.csv").write_text(text.replace("OPEN", '"tall'))
    with pytest.raises(DataError, match=r"row 22.*never closed"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("limit", "value"), [("FILE_BYTES", 1000), ("ROWS", 29), ("COLUMNS", 7), ("COHORT_CELLS", 100)]
)
def test_input_beyond_a_limit_is_refused(tmp_path, monkeypatch, limit, value):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DataError, match=f"the limit is {value:,}"):
        read(tmp_path / "t.csv.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("cell", "rows"), [("≥3", 1), ("é", 400)])
def test_text_that_looks_odd_keeps_its_encoding(tmp_path, encoding, cell, rows):
    (tmp_path / "t.csv").write_text("id,a,b\n" + "".join(f"{n},{cell},{n * 0.37:.2f}\n" for n in range(rows)), encoding)
    for stated in (Format(), Format(encoding=encoding)):
        assert set(read_table(tmp_path / "t.csv", "t", stated).column("a").strings()) == {cell}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_at_the_end_of_a_large_file(tmp_path, encoding):
    (tmp_path / "t.csv").write_text("id,name\n" + "1,plain and simple\n" * 600_000 + "2,Müller\n", encoding)
    assert read_table(tmp_path / "t.csv", "t").column("name").strings()[-1] == "Müller"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("title", ["# Ward 4", "€ by ward", "Converted from encoding: cp1252"])
def test_a_title_does_not_decide_the_encoding(tmp_path, encoding, title):
    (tmp_path / "t.csv").write_text(f"{title}\n{CSV}", encoding)
    assert read(tmp_path / "t.csv").digest == read(TABLE).digest


@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-16-le"), ("\ufeff", "utf-16-le"), ("", "cp850")])
def test_a_stated_encoding_is_used(tmp_path, mark, encoding):
    (tmp_path / "t.csv").write_text(f'{mark}"name","id"\nMüller,1\n', encoding)
    assert read_table(tmp_path / "t.csv", "t", Format(encoding=encoding)).column("name").strings() == ("Müller",)


def test_utf16_without_its_mark_names_the_setting(tmp_path):
    (tmp_path / "t.csv").write_text(CSV, "utf-16-le")
    with pytest.raises(DataError, match="give its 'encoding'"):
        read(tmp_path / "t.csv")


def test_a_workbook_with_damaged_compression_is_named(tmp_path):
    with_notes_sheet(path := tmp_path / "t.xlsx")
    name = b"xl/workbook.xml"
    path.write_bytes(re.sub(name + b".", name + b"\xff", path.read_bytes(), count=1, flags=re.DOTALL))
    with pytest.raises(DataError, match="damaged"):
        read(path)


def test_a_duration_is_not_taken_for_its_count_of_ticks():
    with pytest.raises(DataError, match=r"column 'time' \(row 2: '\d+ [mun]?s'.*text where a number"):
        read(TABLE.assign(time=pd.to_timedelta(TABLE.time, unit="D")))
