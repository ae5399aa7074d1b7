"""The minimums that a site enforces."""

from pydantic import Field

from wardlink_common.records import Record

FOLDS = 5


class Policy(Record):
    min_patients: int = Field(default=10, ge=1)
    """The smallest site, the smallest block of a site, and the fewest holders of a usable column."""
    min_events: int = Field(default=5, ge=5)
    """A site withholds its own unperturbed results below this many events, or non-events."""
