"""Real chest X-rays, from images to report; then the same 1,311 features on outcomes that are pure noise.

python benchmarks/imaging_hannover.py DATA/images/cxr_hannover OUT [REPEATS]

The X-rays are those of Winther et al., Hannover Medical School (CC BY 3.0). They are dealt into two sites.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import wardlink
from wardlink_client.scans.cache_folder import using_cache_folder


def patients(data: Path) -> pd.DataFrame:
    table = pd.read_csv(data / "data.csv")
    table["xray"] = [str(data / "png" / f"{image}.png") for image in table.image_id]
    table = table[[Path(path).exists() for path in table.xray]].rename(columns={"projection": "xray_view"})
    return table.assign(icu=table.icu_admission_offset.notna(), site=np.resize(["a", "b"], len(table)))


def main(data: Path, out: Path, repeats: int) -> None:
    table = patients(data.resolve())
    study = {
        "name": "hannover",
        "id": "patient_id",
        "outcome": {"kind": "binary", "event": "icu"},
        "features": {"sex": {"levels": ["f", "m"]}},
        "images": {"xray": {"required": True}},
    }
    started = time.process_time()
    results = wardlink.simulate(study, table, site_column="site", out=out).results
    seconds = time.process_time() - started
    print(f"Intensive care: {len(table)} patients, {results['rounds']} rounds, {seconds:.0f} CPU s")
    print("  left-out AUC", results["held_out"]["ensemble"]["auc"], results["imaging"]["cross_validated"])

    study["outcome"] = {"kind": "survival", "event": "died", "time": "days", "horizon": 1, "no_event": "censored"}
    study["learners"] = {"use": ["cox"]}
    study["images"] = {"xray": {"required": True}, "screening": {"rule": "p"}, "compare": False}
    found = []
    for seed in range(repeats):
        death, lost = np.random.default_rng(seed).exponential([[1], [2]], (2, len(table)))
        noise = table.assign(days=np.minimum(death, lost), died=death < lost)
        results = wardlink.simulate(study, noise, site_column="site", seed=seed).results
        found.append(results["held_out"]["ensemble"]["c_index"])
    print(f"Noise: left-out C {np.mean(found):.3f}, SD {np.std(found, ddof=1):.3f} over {repeats} draws")


if __name__ == "__main__":
    with using_cache_folder(Path(sys.argv[2], "cache")):
        main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 20)
