"""`flwr run` on stock SuperNodes. Each message costs a new process there, so they get only a study's last round."""

from pathlib import Path

import pytest

from deployment import Deployment, interrupt_at
from stock_flower import StockFlower
from support import cohort

APP = Path(__file__).parents[2] / "deploy" / "flower-app"


def test_stock_supernodes_resume_a_study_and_give_the_same_model(tmp_path):
    with Deployment(tmp_path, cohort(patients=120, sites=2)) as fed:
        rounds = fed.run_in_process("calm").results["rounds"]
        with pytest.raises(KeyboardInterrupt):
            fed.run_in_process(progress=interrupt_at(rounds))
        answered = fed.answered("s0")
        fed.processes["run"] = StockFlower(fed).run(APP, study=fed.study, server=fed.fed, out=tmp_path / "out")
        assert fed.finish() == (tmp_path / "calm" / "model.wardlink").read_bytes()
        assert fed.answered("s0") == answered + 1
