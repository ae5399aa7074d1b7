"""The task of a study that trains a segmentation network.

In each round every training site improves the shared weights on its own scans, and the coordinator adds the mean
change, weighted by patients (FedAvg). FedProx differs only at the sites.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.errors import StudyError
from wardlink_common.federation import Federation
from wardlink_common.files import write_atomically
from wardlink_common.questions.base import Rows
from wardlink_common.questions.segmenter import SegmenterDice, SegmenterUpdate
from wardlink_common.segmenter.weights import first_weights
from wardlink_server.outputs import results_bytes
from wardlink_server.task import Facts
from wardlink_server.validate_model import refuse_training_folder

WEIGHTS_FILE = "segmenter.safetensors"


@dataclass(frozen=True, repr=False)
class TrainedSegmenter:
    weights: bytes
    """The content of the safetensors file."""
    results: dict[str, Any]

    def save(self, folder: Path) -> None:
        refuse_training_folder(folder)
        write_atomically({folder / WEIGHTS_FILE: self.weights, folder / "results.json": results_bytes(self.results)})


async def train_segmenter(federation: Federation, facts: Facts) -> TrainedSegmenter:
    study, plan = federation.study, federation.study.segmenter
    if plan is None:
        raise StudyError("The study has no [segmenter] table, so there is no network to train.")
    training = Rows(sites=study.training_sites(federation.sites))
    patients = sum(facts.welcomes[site].patients for site in training.sites)
    weights = first_weights(plan, federation.seed)
    for number in range(plan.rounds):
        total = await federation.total(
            SegmenterUpdate(rows=training, weights=weights, number=number, patients=patients)
        )
        weights = weights.replace(values=(weights.values + total[1:] / total[0]).astype(np.float32))
    dice = await federation.each(SegmenterDice(rows=Rows(sites=federation.sites), weights=weights))

    def mean_dice(groups: list[Floats]) -> dict[str, Any] | None:
        rows = np.reshape(groups, (-1, 3))
        if not (count := rows[:, 0].sum()):
            return None
        network, baseline = np.round(rows[:, 0] @ rows[:, 1:] / count, 4).tolist()
        return {
            "patients": round(count),
            "dice": network,
            "threshold_dice": baseline if plan.target == "opacities" else None,
        }

    trained = {site: [dice[site][0]] for site in training.sites}
    held_out = {site: [dice[site][1]] for site in training.sites}
    external = {site: list(dice[site]) for site in federation.sites if site not in training.sites}
    parts = {"trained_on": trained, "held_out": held_out, "external": external}
    content = weights.file_bytes()
    results = {
        "task": "segmenter",
        "name": study.name,
        "seed": federation.seed,
        "rounds": facts.rounds,
        "segmenter": plan.model_dump(mode="json", exclude_none=True, context={"for_reading": True})
        | weights.design.model_dump()
        | {"parameters": len(weights.values), "sha256": hashlib.sha256(content).hexdigest()},
        **{name: mean_dice([row for rows in part.values() for row in rows]) for name, part in parts.items()},
        "sites": {
            site: {
                "patients": facts.welcomes[site].patients,
                "bytes_sent": facts.sent[site],
                "bytes_received": facts.received[site],
                **{name: mean_dice(part.get(site, [])) for name, part in parts.items()},
            }
            for site in federation.sites
        },
    }
    return TrainedSegmenter(content, results)
