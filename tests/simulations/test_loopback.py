import subprocess
import tempfile

import pytest

from support import cohort, study_for
from wardlink_common.errors import FederationError
from wardlink_common.model_file import model_bytes
from wardlink_simulations.simulate import simulate_study


@pytest.fixture
def children(monkeypatch, tmp_path):
    """The processes that the test starts. None may be left, nor any file."""
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Watched)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield started
    assert len(started) >= 3 and all(child.poll() is not None for child in started)
    assert not list(tmp_path.glob("wardlink-*"))


def test_flower_gives_the_same_model_as_in_process(children):
    table = cohort(patients=300, sites=2)
    study = study_for(table)
    flower = simulate_study(study, table, "site", seed=3, transport="flower")
    local = simulate_study(study, table, "site", seed=3)
    assert model_bytes(flower.model) == model_bytes(local.model)
    assert flower.results["held_out"] == local.results["held_out"]
    for key in ("bytes_sent", "bytes_received"):
        assert local.results["sites"]["s0"][key] == pytest.approx(flower.results["sites"]["s0"][key], rel=0.02)


def test_a_site_that_dies_is_named(children):
    def kill_a_site(number, questions):
        if number == 3:
            next(child for child in children if "site_process" in child.args[-1]).kill()

    table = cohort(sites=2)
    with pytest.raises(FederationError, match="Site 's0' stopped"):
        simulate_study(study_for(table), table, "site", transport="flower", progress=kill_a_site)
