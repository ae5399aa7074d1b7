"""Features of the grey-level co-occurrence matrix (GLCM), for each direction."""

import numpy as np

from wardlink_client.radiomics.first_order import entropy
from wardlink_common.arrays import Floats, Integers

_EPSILON = np.spacing(1)
_MOST_CELLS = 2**17  # at once, which bounds the memory and keeps it in the cache


def cooccurrence_features(pairs: Floats, levels: Integers) -> dict[str, Floats]:
    """`pairs` is [direction, level, level], symmetric, and no direction is empty."""
    if pairs.size > _MOST_CELLS and len(pairs) > 1:
        apart = [cooccurrence_features(direction[None], levels) for direction in pairs]
        return {name: np.concatenate([features[name] for features in apart]) for name in apart[0]}
    joint = pairs / pairs.sum(axis=(1, 2), keepdims=True)
    marginal = joint.sum(axis=2)
    mean = marginal @ levels
    centred = levels - mean[:, None]
    variance = np.sum(marginal * centred**2, axis=1)
    covariance = np.sum((joint @ centred[:, :, None])[:, :, 0] * centred, axis=1)

    by_sum, by_gap = _shares(joint, levels[:, None] + levels), _shares(joint, np.abs(levels[:, None] - levels))
    spread = np.arange(by_sum.shape[1]) - 2 * mean[:, None]
    squared = by_sum * spread * spread
    gap, top = np.arange(by_gap.shape[1], dtype=float), levels[-1]
    mean_gap = by_gap @ gap

    independent = marginal[:, :, None] * marginal[:, None, :]
    surprise = -np.log2(independent + _EPSILON)
    joint_entropy, own_entropy = entropy(joint, (1, 2)), entropy(marginal)
    information = np.einsum("dij,dij->d", joint, surprise) - joint_entropy
    shortfall = np.einsum("dij,dij->d", independent, surprise) - joint_entropy
    return {
        "Autocorrelation": covariance + mean**2,
        "ClusterProminence": np.sum(squared * spread * spread, axis=1),
        "ClusterShade": np.sum(squared * spread, axis=1),
        "ClusterTendency": np.sum(squared, axis=1),
        "Contrast": by_gap @ gap**2,
        "Correlation": np.where(variance > 0, covariance / (variance + _EPSILON), 1),
        "DifferenceAverage": mean_gap,
        "DifferenceEntropy": entropy(by_gap),
        "DifferenceVariance": np.sum(by_gap * (gap - mean_gap[:, None]) ** 2, axis=1),
        "Id": by_gap @ (1 / (1 + gap)),
        "Idm": by_gap @ (1 / (1 + gap**2)),
        "Idmn": by_gap @ (1 / (1 + (gap / top) ** 2)),
        "Idn": by_gap @ (1 / (1 + gap / top)),
        "Imc1": -information / np.where(variance > 0, own_entropy, np.inf),
        "Imc2": np.sqrt(-np.expm1(-2 * np.maximum(shortfall, 0))),
        "InverseVariance": by_gap[:, 1:] @ gap[1:] ** -2,
        "JointAverage": mean,
        "JointEnergy": np.einsum("dij,dij->d", joint, joint),
        "JointEntropy": joint_entropy,
        "MCC": _maximal_correlation(joint / np.sqrt(independent + _EPSILON)),
        "MaximumProbability": joint.max(axis=(1, 2)),
        "SumAverage": 2 * mean,
        "SumEntropy": entropy(by_sum),
        "SumSquares": variance,
    }


def _shares(joint: Floats, keys: Integers) -> Floats:
    return np.array([np.bincount(keys.ravel(), direction.ravel()) for direction in joint], float)


def _maximal_correlation(scaled: Floats) -> Floats:
    """Haralick's matrix Q is similar to the square of this symmetric one, whose eigenvalues are far cheaper."""
    if scaled.shape[1] < 2:
        return np.ones(len(scaled))
    return np.sort(np.abs(np.linalg.eigvalsh(scaled)), axis=1)[:, -2]
