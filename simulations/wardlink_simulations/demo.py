"""Generated hospitals of unequal size and case mix, for the demo. No real patient is behind any row."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wardlink_common.files import write_atomically
from wardlink_common.spreadsheets import csv_bytes

STUDY = """\
name = "demo-icu-mortality"
id = "stay_id"

[outcome]
kind = "survival"
time = "days"
event = "died"
horizon = 28
no_event = "event-free"  # patients who did not die were discharged alive

[features]
age = { range = [18, 110] }
sex = { levels = ["Female", "Male"] }
admission = { levels = ["medical", "emergency surgery", "planned surgery"] }
ventilated = {}
heart_rate = { range = [0, 300] }
mean_pressure = { unit = "mmHg", range = [0, 250] }
temperature = { unit = "degC", range = [25, 45] }
lactate = { unit = "mmol/L" }
creatinine = { unit = "mg/dL" }
sodium = { unit = "mmol/L" }
"""


@dataclass(frozen=True)
class Hospital:
    patients: int
    mean_age: float
    severity: float
    lactate_missing: float
    log_baseline: float


HOSPITALS = {
    "university": Hospital(900, 60, 0.3, 0.1, -0.1),
    "city": Hospital(550, 64, 0.0, 0.2, 0.0),
    "coastal": Hospital(320, 72, -0.1, 0.35, 0.2),
    "rural": Hospital(140, 68, -0.4, 0.6, 0.3),
}


def hospital_table(name: str, hospital: Hospital, random: np.random.Generator) -> pd.DataFrame:
    """One hidden severity drives the measurements. The hazard has a U shape and an interaction."""
    count = hospital.patients
    severity = random.normal(hospital.severity, 1, count)
    age = np.clip(random.normal(hospital.mean_age, 14, count), 18, 99).round()
    admission = random.choice(["medical", "emergency surgery", "planned surgery"], count, p=[0.6, 0.2, 0.2])
    ventilated = severity + random.logistic(size=count) > 0.6
    pressure = random.normal(80 - 7 * severity, 12).round()
    temperature = random.normal(37.2, 1.0, count).round(1)
    lactate = random.lognormal(0.6 + 0.35 * severity, 0.45).round(1) + 0.1
    creatinine = random.lognormal(0.1 + 0.25 * severity, 0.45).round(2)
    log_hazard = (
        hospital.log_baseline
        + 0.03 * (age - 65)
        + 0.7 * np.log(lactate / 2)
        + 0.4 * np.log(creatinine)
        + 0.25 * (temperature - 37.2) ** 2
        + 0.04 * np.maximum(70 - pressure, 0)
        + ventilated * (0.4 + 0.02 * (age - 65))
        - 0.8 * (admission == "planned surgery")
    )
    death = 450 * (random.exponential(size=count) * np.exp(-log_hazard)) ** 1.3
    died = death <= 28
    return pd.DataFrame(
        {
            "stay_id": [f"{name}-{number}" for number in range(1, count + 1)],
            "days": np.where(died, death, random.lognormal(1.8, 0.7, count)).round(1),
            "died": died.astype(int),
            "age": age.astype(int),
            "sex": random.choice(["Female", "Male"], count, p=[0.45, 0.55]),
            "admission": admission,
            "ventilated": ventilated.astype(int),
            "heart_rate": random.normal(92 + 8 * severity, 16).round().astype(int),
            "mean_pressure": pressure.astype(int),
            "temperature": temperature,
            "lactate": np.where(random.random(count) < hospital.lactate_missing, np.nan, lactate.round(1)),
            "creatinine": np.where(random.random(count) < 0.05, np.nan, creatinine),
            "sodium": random.normal(139, 5, count).round().astype(int),
        }
    )


def demo_tables(seed: int) -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(abs(seed))
    return {name: hospital_table(name, hospital, random) for name, hospital in HOSPITALS.items()}


def write_demo(folder: Path, seed: int, images: bool = False) -> tuple[Path, list[Path]]:
    """The paths of the study file and of the hospitals' tables."""
    study, frames = STUDY, demo_tables(seed)
    if images:
        from wardlink_simulations.demo_scans import IMAGES, with_scans  # SimpleITK is slow to import

        study += IMAGES
        frames = {name: with_scans(name, frame, folder, seed) for name, frame in frames.items()}
    tables = {folder / f"{name}.csv": csv_bytes(frame) for name, frame in frames.items()}
    write_atomically({folder / "study.toml": study.encode(), **tables})
    return folder / "study.toml", list(tables)
