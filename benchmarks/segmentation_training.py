"""Opacity Dice of a federation of two sources, against pooled training, each source alone and the threshold baseline.

    python benchmarks/segmentation_training.py FOLDER/ct_covid19_seg

Every third patient of each source is tested, as an external site, and never trained on. Pooled training takes as
many steps as both sites together. It runs on one thread.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import pandas as pd
import SimpleITK as sitk
import torch
from covid_scans import read_case

import wardlink

SOURCES = ("coronacases", "radiopaedia")


def write_cases(data: Path, folder: Path) -> pd.DataFrame:
    rows = []
    for case in csv.DictReader((data / "cases.csv").read_text().splitlines()):
        paths = {column: str(folder / f"{case['case']}_{column}.nrrd") for column in ("ct", "mask")}
        for image, path in zip(read_case(data / f"{case['case']}.npz"), paths.values(), strict=True):
            sitk.WriteImage(image, path)
        rows.append({"patient": "_".join(case["case"].split("_")[:2]), "source": case["source"], **paths})
    cases = pd.DataFrame(rows)
    return cases.assign(test=cases.groupby("source")["patient"].transform(lambda ids: pd.factorize(ids)[0] % 3 == 1))


def train(name: str, sites: dict[str, pd.DataFrame], tests: dict[str, pd.DataFrame], plan: dict, seed: int) -> dict:
    study = {"name": name, "id": "patient", "segmenter": plan, "validation": {"external": list(tests)}}
    started = time.process_time()
    results = wardlink.simulate(study, sites | tests, seed=seed, min_patients=3).results
    report(name, results, "dice", f"{time.process_time() - started:.0f} CPU s")
    return results


def report(name: str, results: dict, key: str, note: str = "") -> None:
    parts = [results["sites"][f"{source}-test"]["external"][key] for source in SOURCES]
    print(f"{name:<18} {results['external'][key]:>8.3f} {parts[0]:>12.3f} {parts[1]:>12.3f}  {note}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--steps", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    plan = {"size": 96, "rounds": options.rounds, "steps": options.steps, "hold_out": False}
    with tempfile.TemporaryDirectory() as folder:
        cases = write_cases(options.data, Path(folder))
        sites = {source: cases[(cases.source == source) & ~cases.test] for source in SOURCES}
        tests = {f"{source}-test": cases[(cases.source == source) & cases.test] for source in SOURCES}
        print(f"{'mean Dice':<18} {'all':>8} {SOURCES[0]:>12} {SOURCES[1]:>12}")
        report("threshold", train("federated", sites, tests, plan, options.seed), "threshold_dice")
        train("pooled", {"pooled": cases[~cases.test]}, tests, plan | {"steps": 2 * options.steps}, options.seed)
        for source in SOURCES:
            train(f"{source} alone", {source: sites[source]}, tests, plan, options.seed)


if __name__ == "__main__":
    main()
