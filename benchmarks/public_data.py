"""Where the public data sets lie: beside the checkout."""

from pathlib import Path

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
