"""The mapping file, which maps a hospital's own export to the study's names. It never leaves the site."""

import codecs
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wardlink_client.scans.settings import SiteImages
from wardlink_common.headings import heading
from wardlink_common.study.derived import Derivation
from wardlink_common.study.features import Level
from wardlink_common.study.section import Section
from wardlink_common.study.selection import Rule


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise ValueError(f"'{name}' is no known encoding. Examples are utf-8, cp1252 and cp1251") from None


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Codes = Annotated[tuple[Level, ...], BeforeValidator(_as_list)]


class Format(Section):
    """How one file is written. A key is needed only where the file itself leaves a doubt."""

    sheet: str | None = None
    header: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The names of the columns of a file that has none."""
    encoding: Annotated[str, AfterValidator(_codec)] | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    missing: Codes = ()
    fill_down: Names = ()
    """Columns in which an empty cell repeats the value above it."""


class Join(Format):
    table: str | None = None
    """The main table, if left out."""
    on: str | None = None
    to: str | None = None
    """The column of the main table that `on` matches."""
    time: str | None = None
    time_unit: Literal["seconds", "minutes", "hours", "days", "hh:mm"] | None = None
    """Given when `time` counts from admission, and is not a date."""
    variable: str | None = None
    value: str | None = None
    unit: str | None = None
    """The column that holds each value's unit."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.variable is None) != (self.value is None):
            raise ValueError("a long table needs both 'variable' and 'value'")
        if self.time_unit and not self.time:
            raise ValueError("'time_unit' needs 'time'")
        if self.unit and not self.value:
            raise ValueError("'unit' names a column of a long table, so it needs 'variable' and 'value'")
        return self


class ColumnMap(Derivation):
    """Where one of the study's columns comes from. A rule's inputs are the site's own columns."""

    column: Names = ()
    table: str | None = None
    value: Level | None = None
    absent: bool = False
    row_number: bool = False
    unit: str | None = None
    analyte: str | None = None
    missing: Codes = ()
    if_empty: Level | None = None
    recode: dict[str, Level] = Field(default_factory=dict, alias="levels")

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if sum(map(bool, [self.column, self.rules, self.value is not None, self.absent, self.row_number])) > 1:
            raise ValueError("give only one of 'column', 'value', 'absent', 'row_number' and a rule")
        return self


UNMAPPED = ColumnMap()


def _as_entry(value: Any) -> Any:
    return {"column": value} if isinstance(value, str | list) else value


class MappingFile(Format):
    table: str
    """Paths start from the mapping file's folder."""
    repeated: bool = False
    """The table repeats each id's details on several rows."""
    start: str | None = None
    """The column with the date of admission, where the study names none."""
    where: dict[str, Rule] = Field(default_factory=dict)
    join: tuple[Join, ...] = ()
    columns: dict[str, Annotated[ColumnMap, BeforeValidator(_as_entry)]] = Field(default_factory=dict)
    images: SiteImages = SiteImages()

    @cached_property
    def by_heading(self) -> dict[str, ColumnMap]:
        return {heading(name): entry for name, entry in self.columns.items()}

    def entry(self, name: str) -> ColumnMap:
        return self.columns.get(name) or self.by_heading.get(heading(name), UNMAPPED)


def setting(*choices: str) -> str:
    """Advice for a doubt that a key of the mapping file settles."""
    place = 'a mapping file (a .toml with table = "FILE", given instead of the table)'
    return f"Say which in {place}: {' or '.join(choices)}."
