"""Texture features from the matrices. Those with directions are worked out for each, and then averaged."""

import numpy as np

from wardlink_client.radiomics.cooccurrence import cooccurrence_features
from wardlink_client.radiomics.first_order import entropy
from wardlink_client.radiomics.matrices import Matrices
from wardlink_client.radiomics.region import Region
from wardlink_common.arrays import Flags, Floats, Integers

# Runs, zones and dependence have the same formulas under different words: small, large, the unit, and its size.
_WORDS = {
    "glrlm": ("ShortRun", "LongRun", "Run", "RunLength"),
    "glszm": ("SmallArea", "LargeArea", "Zone", "SizeZone"),
    "gldm": ("SmallDependence", "LargeDependence", "Dependence", "Dependence"),
}
_NORMS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}


def texture_features(matrices: Matrices, region: Region, weighting: str | None) -> dict[str, dict[str, float]]:
    """By class. A class is left out if no direction has anything to count."""
    levels, pairs, runs = matrices.levels, matrices.pairs, matrices.runs
    paired: Flags = np.asarray(pairs.any(axis=(1, 2)))
    lined = paired if paired.all() else region.lined
    if weighting is None:
        pairs, runs = pairs[paired], runs[lined]
    else:
        pair_weights = run_weights = np.ones(len(paired))
        if weighting in _NORMS:
            run_weights = np.linalg.norm(region.directions * region.spacing, _NORMS[weighting], axis=1)
            pair_weights = np.exp(-(run_weights**2))
        pairs, runs = np.tensordot(pair_weights, pairs, 1)[None], np.tensordot(run_weights * lined, runs, 1)[None]

    found = {
        "glszm": _size_features("glszm", matrices.zones[None], levels, matrices.zone_sizes),
        "gldm": _size_features("gldm", matrices.dependence[None], levels, np.arange(matrices.dependence.shape[1]) + 1),
    }
    if pairs.any():
        found["glcm"] = cooccurrence_features(pairs, levels)
    if runs.any():
        found["glrlm"] = _size_features("glrlm", runs, levels, np.arange(runs.shape[2]) + 1)
    averaged = {
        kind: dict(zip(features, np.mean(list(features.values()), axis=1).tolist(), strict=True))
        for kind, features in found.items()
    }
    return averaged | {"ngtdm": _tone_differences(matrices)}


def _size_features(kind: str, counts: Floats, levels: Integers, sizes: Integers) -> dict[str, Floats]:
    """`counts` is [direction, level, size]."""
    small, large, unit, size = _WORDS[kind]
    grey = "GrayLevel" if kind == "gldm" else f"GrayLevel{unit}"
    total = counts.sum(axis=(1, 2))
    shares = counts / total[:, None, None]
    by_level, by_size = shares.sum(axis=2), shares.sum(axis=1)
    powers = np.array([[-2.0], [0.0], [2.0]])
    emphasis = levels**powers @ shares @ (sizes**powers).T
    features = {
        f"{size_word}{level_word}Emphasis": emphasis[:, row, column]
        for row, level_word in ((0, "LowGrayLevel"), (1, ""), (2, "HighGrayLevel"))
        for column, size_word in ((0, small), (2, large))
    }
    for name, spread_name, marginal, values in (
        ("GrayLevel", "GrayLevel", by_level, levels),
        (size, unit, by_size, sizes),
    ):
        evenness = np.sum(marginal**2, axis=1)
        features[f"{name}NonUniformity"] = evenness * total
        features[f"{name}NonUniformityNormalized"] = evenness
        features[f"{spread_name}Variance"] = np.sum(marginal * (values - (marginal @ values)[:, None]) ** 2, axis=1)
    return features | {
        f"Low{grey}Emphasis": emphasis[:, 0, 1],
        f"High{grey}Emphasis": emphasis[:, 2, 1],
        f"{unit}Entropy": entropy(shares, (1, 2)),
        f"{unit}Percentage": 1 / (by_size @ sizes),
    }


def _tone_differences(matrices: Matrices) -> dict[str, float]:
    """Amadasun and King's features of the neighbouring grey-tone difference matrix (NGTDM)."""
    levels, differences, count = matrices.levels, matrices.differences, matrices.voxels.sum()
    shares = matrices.voxels / count
    weighted = shares * differences
    gaps, both = np.abs(levels[:, None] - levels), shares[:, None] + shares

    def ratio(above: float, below: float, if_flat: float = 0.0) -> float:
        return float(above / below) if below else if_flat

    return {
        "Busyness": ratio(weighted.sum(), np.abs(np.subtract.outer(levels * shares, levels * shares)).sum()),
        "Coarseness": ratio(1, weighted.sum(), if_flat=1e6),
        "Complexity": ratio(np.sum(gaps * (weighted[:, None] + weighted) / both), count),
        "Contrast": ratio(shares @ gaps**2 @ shares * differences.sum(), count * len(levels) * (len(levels) - 1)),
        "Strength": ratio(np.sum(both * gaps**2), differences.sum()),
    }
