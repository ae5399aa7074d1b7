"""Generated frontal chest X-rays, in which lung damage shows as patchy texture. No patient is behind them."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from wardlink_common.arrays import Bytes


@dataclass(frozen=True)
class Scanner:
    """What makes one hospital's images unlike another's."""

    blur: float = 0.5
    noise: float = 0.01


def chest_xray(random: np.random.Generator, damage: float, scanner: Scanner, size: int = 48) -> Bytes:
    """`damage` runs from 0, for clear lungs, to 1."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j] * random.uniform(0.95, 1.05, (2, 1, 1))
    body = np.abs(x) < 0.9
    heart = ((x - 0.12) / 0.3) ** 2 + ((y - 0.35) / 0.3) ** 2 < 1
    lungs = (((np.abs(x) - 0.43) / 0.33) ** 2 + (y / 0.75) ** 2 < 1) & ~heart
    ribs = 0.04 * np.sin(16 * (y + 0.3 * x**2) + random.uniform(0, 2 * np.pi))
    patches = gaussian_filter(random.normal(size=x.shape), size / 48)
    opacities = 0.35 * damage * np.clip(patches / patches.std() + 0.5, 0, 1.5)
    image = gaussian_filter(np.where(lungs, 0.2 + ribs + opacities, 0.05 + 0.65 * body), scanner.blur)
    return np.asarray(255 * np.clip(image + random.normal(0, scanner.noise, x.shape), 0, 1), np.uint8)
