"""The largest inputs that are read. They lie far above real cohorts, and keep a wrong file from filling the memory."""

from wardlink_common.errors import DataError

FILE_BYTES = 2_000_000_000
WORKBOOK_BYTES = 500_000_000
ROWS = 50_000_000
COLUMNS = 20_000
COHORT_CELLS = 250_000_000


def check_limit(label: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise DataError(f"{label} is too large: the limit is {limit:,} {what}. Export only what the study needs.")


def check_shape(label: str, rows: int, columns: int) -> None:
    check_limit(label, rows, ROWS, "rows")
    check_limit(label, columns, COLUMNS, "columns")
