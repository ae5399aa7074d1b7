"""PIPO-FAN (Fang and Yan, 2020): a residual U-Net with a pyramid of inputs, a pyramid of outputs and adaptive fusion.

Group normalisation replaces batch normalisation, whose running statistics differ between sites and describe
their patients. Every operation has a deterministic gradient on a GPU.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

SCALES = 5
SLICES = 3


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.GroupNorm(2, outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1),
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(self.body(features) + self.shortcut(features))


def _chain(channels: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(_Residual(channels, channels) for _ in range(depth)))


@cache
def _interpolation(source: int, target: int, device: torch.device) -> Tensor:
    """Linear interpolation as a (source, target) matrix: torch's own has a gradient that varies from run to run."""
    with torch.inference_mode(False):
        return functional.interpolate(torch.eye(source)[None], target, mode="linear")[0].to(device)


class PipoFan(nn.Module):
    """The levels have 1, 2, 4, 8 and 8 times `width` channels. The original's width is 64."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        channels = [width * factor for factor in (1, 2, 4, 8, 8)]
        upper = range(SCALES - 1)
        self.stem = nn.Sequential(nn.Conv2d(SLICES, width, 3, padding=1), nn.ReLU(), _Residual(width, width))
        # A smaller input, or a deeper output, passes extra blocks, so that what is joined is equally abstract.
        self.entries = nn.ModuleList(_chain(width, level) for level in upper)
        self.encoder = nn.ModuleList(_Residual(channels[level] + width, channels[level + 1]) for level in upper)
        self.narrow = nn.ModuleList(nn.Conv2d(channels[level + 1], channels[level], 1) for level in upper)
        self.decoder = nn.ModuleList(_chain(channels[level], 1) for level in upper)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Conv2d(channels[level], width, 1), _chain(width, level), nn.Conv2d(width, classes, 1))
            if level
            else nn.Conv2d(width, classes, 1)
            for level in range(SCALES)
        )
        self.attention = nn.Linear(classes, 1)

    def forward(self, slices: Tensor) -> Tensor:
        """(batch, 3, size, size) -> logits (6, batch, classes, size, size): the fused ones, then each scale's."""
        size = slices.shape[-1]
        levels = [self.stem(slices)]
        for entry, encode in zip(self.entries, self.encoder, strict=True):
            slices = functional.avg_pool2d(slices, 2)
            levels.append(encode(torch.cat([functional.max_pool2d(levels[-1], 2), entry(self.stem(slices))], 1)))
        for level in reversed(range(SCALES - 1)):
            below = functional.interpolate(self.narrow[level](levels[level + 1]), scale_factor=2)
            levels[level] = self.decoder[level](levels[level] + below)
        logits = [head(features).float() for head, features in zip(self.heads, levels, strict=True)]
        with torch.autocast(slices.device.type, enabled=False):
            maps = [self.attention(scale.flatten(2).mT) for scale in logits]
            scores = torch.stack([scale.mean((1, 2)) + scale.amax((1, 2)) for scale in maps])
            stretches = [_interpolation(scale.shape[-1], size, scale.device) for scale in logits[1:]]
            full = torch.stack([logits[0], *(m.T @ scale @ m for m, scale in zip(stretches, logits[1:], strict=True))])
            fused = (scores.softmax(0)[..., None, None, None] * full).sum(0)
        return torch.cat([fused[None], full])
