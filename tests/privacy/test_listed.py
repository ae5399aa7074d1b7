"""What may leave a site is all on a list."""

from pathlib import Path

from wardlink_client.answers import ANSWERS

DOCS = Path(__file__).parents[2] / "docs"


def test_the_privacy_page_lists_every_kind_of_answer():
    page = (DOCS / "privacy.md").read_text()
    assert [kind.__name__ for kind in ANSWERS if f"`{kind.__name__}`" not in page] == []
