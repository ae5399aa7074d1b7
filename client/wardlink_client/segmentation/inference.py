"""Labels from a trained network."""

import numpy as np
import torch
from torch.nn import functional

from wardlink_client.segmentation.lungs import LEFT, RIGHT
from wardlink_client.segmentation.slices import Slices, network_input
from wardlink_common.arrays import Bytes
from wardlink_common.devices import Processor, choose_device, in_batches
from wardlink_common.segmenter.pipo_fan import PipoFan
from wardlink_common.segmenter.weights import SegmenterDesign, SegmenterWeights

_PIXELS_A_BATCH = {"cpu": 2**17, "cuda": 2**22}


def build_network(weights: SegmenterWeights, device: str) -> PipoFan:
    network = weights.network().to(device)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def _logits(network: PipoFan, pixels: torch.Tensor, device: Processor) -> torch.Tensor:
    with torch.inference_mode(), torch.autocast(device, enabled=device == "cuda"):
        return network(network_input(pixels, device).contiguous(memory_format=torch.channels_last))[0]  # type: ignore[no-any-return]


def predict_labels(weights: SegmenterWeights, slices: Slices, lungs: Bytes) -> Bytes:
    """Within the slices' box, at the scan's own resolution: 1 for opacity, or 1 to 5 for a lobe of `lungs`."""
    processor = choose_device(gpu_agrees)
    network = build_network(weights, processor)

    def label(part: slice) -> Bytes:
        logits = _logits(network, slices.with_neighbours(torch.arange(part.start, part.stop)), processor)
        logits = functional.interpolate(logits, lungs.shape[1:], mode="bilinear")
        if weights.design.target == "opacities":
            return (logits[:, 0] > 0).byte().cpu().numpy()
        right, left = (side.max(1).indices.byte().cpu().numpy() for side in (logits[:, :3], logits[:, 3:]))
        return np.asarray((lungs[part] == RIGHT) * (right + 1) + (lungs[part] == LEFT) * (left + 4))

    batch = max(1, _PIXELS_A_BATCH[processor] // weights.design.size**2)
    return np.concatenate(in_batches(label, len(slices.pixels), batch))


def gpu_agrees(device: Processor = "cuda") -> bool:
    """The tolerance allows for half precision."""
    weights = SegmenterWeights.initial(SegmenterDesign(target="lobes", width=8, size=32), seed=0)
    pixels = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32), np.uint8))
    ours, theirs = (_logits(build_network(weights, place), pixels, place).cpu() for place in ("cpu", device))
    return bool((ours - theirs).abs().max() <= 0.03 * ours.abs().max())
