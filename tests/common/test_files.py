import pandas as pd
import pytest

from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.spreadsheets import csv_bytes


def test_one_failure_leaves_every_old_file_and_no_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(WardlinkError, match="Cannot write"):
        write_atomically({tmp_path / "a": b"new", tmp_path / "a" / "impossible": b"new"})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_text_is_never_a_formula_and_numbers_are_untouched():
    table = pd.DataFrame({"=id": ["=1+1", "@x", "-12", "007"], "value": [-1.5, 2, 3, 4]})
    assert csv_bytes(table).decode().split() == ["'=id,value", "'=1+1,-1.5", "'@x,2.0", "-12,3.0", "007,4.0"]
