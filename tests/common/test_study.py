import pytest

import wardlink
from wardlink_common.errors import StudyError
from wardlink_common.learners.catalogue import chosen_learners

STUDY = """\
name = "s"
id = "id"
[outcome]
kind = "survival"
time = "days"
event = "died"
horizon = 28
no_event = "censored"
[features]
age = { range = [0, 120] }
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon", "horizn", "outcome: unknown key 'horizn'. Did you mean 'horizon'"),
        ("range", "rnage", "features.age: unknown key 'rnage'. Did you mean 'range'"),
        ('no_event = "censored"', "", "needs 'no_event'"),
        ("28", "-1", "outcome.horizon: Input should be greater than 0"),
        ("[0, 120]", "[120, 0]", "low below high"),
        ("range = [0, 120]", 'levels = ["a", "A "]', "each once"),
        ("age =", "days =", "'days' is the study's time column"),
        ('"survival"', '"binary"', "remove 'time'"),
        ('id = "id"', "", "id: this key is required"),
        ('"died"', "died", "not valid TOML"),
        ("[features]", '[learners]\nuse = ["forrest"]\n[features]', "Did you mean 'forest'"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(StudyError, match=message):
        chosen_learners(wardlink.load_study(tmp_path / "study.toml"))


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "plain.toml").write_text(STUDY)
    (tmp_path / "notepad.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    assert wardlink.load_study(tmp_path / "notepad.toml") == wardlink.load_study(tmp_path / "plain.toml")
