"""Generated cohorts for the timed studies, written as each tool reads them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from timing.trials import SEED
from wardlink_common.losses.ranking import concordance
from wardlink_simulations.cohorts.generator import Blueprint, Column, draw, site_names

HORIZON = 28.0


@dataclass(frozen=True)
class Cohort:
    kind: str
    patients: int
    features: int
    sites: int
    tested: int = 3000

    def __str__(self) -> str:
        return f"{self.patients:,} x {self.features}, {self.sites} sites"

    def write(self, folder: Path, **sections: Any) -> None:
        """study.toml, train.csv and test.csv; and pooled.npz, in which gaps are already filled for the peers."""
        table, survival = self._table(), self.kind == "survival"
        train, test, names = table[: self.patients], table[self.patients :], list(table.filter(like="x"))
        timed = {"time": "time", "horizon": HORIZON, "no_event": "censored"} if survival else {}
        study = {
            "name": "speed",
            "id": "id",
            "outcome": {"kind": self.kind, "event": "event", **timed},
            "features": {name: {} for name in names},
            "validation": {"cross_site": False},
        }
        (folder / "study.toml").write_text(tomli_w.dumps(study | sections))
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        raw = table[names].astype(float)
        x = ((raw - raw[: self.patients].mean()) / raw[: self.patients].std()).fillna(0).to_numpy()
        outcome = {"event": train.event == 1, "time": train.get("time", 0), "horizon": HORIZON}
        np.savez(folder / "pooled.npz", x=x[: self.patients], unseen=x[self.patients :], **outcome)

    def _table(self) -> pd.DataFrame:
        random, everyone = np.random.default_rng(SEED), self.patients + self.tested
        columns = tuple(_column(number, random) for number in range(self.features))
        lost = 0.25 if self.kind == "survival" else 0
        drawn = draw(Blueprint(columns, everyone, self.sites, 0.3, HORIZON, lost), SEED)
        keys = {"id": range(everyone), "site": np.array(site_names(self.sites))[drawn.site], "event": 1 * drawn.event}
        keys |= {"time": drawn.time.round(2) + 0.01} if self.kind == "survival" else {}
        return pd.concat([pd.DataFrame(keys), drawn.features], axis=1).sample(frac=1, random_state=SEED)


def _column(number: int, random: np.random.Generator) -> Column:
    """Flags, skewed values and values that are dangerous at both extremes, in turn. Later columns matter less."""
    strength = 0.5 / (1 + number / 4)
    plain = Column(f"x{number}", 50, 15, severity=random.uniform(-0.5, 0.5), effect=strength * random.normal())
    return [
        replace(plain, bend=strength / 2),
        replace(plain, levels=(0, 1), shares=(0.7, 0.3)),
        replace(plain, sd=40, skewed=True, missing=0.15),
        replace(plain, missing=0.04),
    ][number % 4]


def accuracy(folder: Path, scores: Any) -> str:
    """Of scores for test.csv. With all events before all other times, C is the AUC."""
    test = pd.read_csv(folder / "test.csv")
    time = test.get("time", 1 - test.event).to_numpy(float)
    return (
        f"{'C' if 'time' in test else 'AUC'} {100 * concordance(time, test.event.to_numpy(bool), np.array(scores)):.1f}"
    )
