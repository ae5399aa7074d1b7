"""A site's part of one round of training: some steps of Adam from the shared weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wardlink_client.segmentation.inference import build_network
from wardlink_client.segmentation.slices import Slices, network_input
from wardlink_common.arrays import Bytes, Singles
from wardlink_common.devices import Processor, choose_device, in_batches
from wardlink_common.segmenter.pipo_fan import PipoFan
from wardlink_common.segmenter.weights import SegmenterDesign, SegmenterWeights, flatten_parameters
from wardlink_common.study.segmentation import Segmenter, Target

WARM_UP_STEPS = 5
"""Adam's moments start afresh in each round, and its first steps are rough."""
LABELLED_SHARE = 0.6
"""Of the slices drawn, so many are drawn from those that hold a label."""


@dataclass(frozen=True)
class Example:
    slices: Slices
    labels: Tensor
    """(slices, size, size) bytes: the lobe, or the opacity's share of the pixel out of 255."""
    labelled: Tensor
    """The slices that hold a label."""


def make_example(slices: Slices, labels: Bytes, target: Target) -> Example:
    planes, size = [torch.from_numpy(plane.astype(np.float32))[None, None] for plane in labels[slices.box]], slices.size
    if target == "opacities":
        planes = [255 * functional.interpolate(plane, size, mode="bilinear", antialias=True) for plane in planes]
    else:
        planes = [functional.interpolate(plane, size, mode="nearest-exact") for plane in planes]
    resized = torch.cat(planes)[:, 0].round().byte()
    return Example(slices, resized, resized.flatten(1).any(1).nonzero()[:, 0])


def train_locally(
    weights: SegmenterWeights, patients: Sequence[Sequence[Example]], plan: Segmenter, number: int, seed: int
) -> Singles:
    """The weights after round `number`, counted from 0. The same arguments give the same result on one machine."""
    device, random = choose_device(gpu_agrees), np.random.default_rng(seed)
    network = build_network(weights, device)
    parameters = list(network.parameters())
    anchors = [parameter.detach().clone() for parameter in parameters]
    optimiser = torch.optim.Adam(parameters, betas=(0.9, 0.99), fused=True)
    # Patients take turns, so that the update covers them all and none dominates it.
    steps = max(plan.steps, math.ceil(len(patients) / plan.batch))
    turns = np.resize(random.permutation(len(patients)), (steps, plan.batch))
    # A repeated round must give the same answer, since one mask may not cover two.
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
        for step, turn in enumerate(turns):
            progress = (number + step / steps) / plan.rounds
            rate = plan.learning_rate * min(1, (step + 1) / WARM_UP_STEPS) * min(1, 2 * (1 - progress))
            optimiser.param_groups[0]["lr"] = rate
            drawn = [_draw(patients[patient], random) for patient in turn]
            images, labels = (torch.stack(parts) for parts in zip(*drawn, strict=True))
            images, labels = _augment(network_input(images, device), labels.to(device), plan.target, random)
            gradients = _gradients(network, images, labels, plan.target, device)
            for parameter, gradient, anchor in zip(parameters, gradients, anchors, strict=True):
                parameter.grad = torch.empty_like(parameter).copy_(gradient)  # fused Adam needs the same strides
                if plan.algorithm == "fedprox":
                    parameter.grad.add_(parameter.detach() - anchor, alpha=plan.proximal)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
    return flatten_parameters(network)


def _draw(scans: Sequence[Example], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    scan = scans[int(random.integers(len(scans)))]
    if len(scan.labelled) and random.random() < LABELLED_SHARE:
        index = int(scan.labelled[random.integers(len(scan.labelled))])
    else:
        index = int(random.integers(len(scan.labels)))
    return scan.slices.with_neighbours(torch.tensor([index]))[0], scan.labels[index]


def _augment(images: Tensor, labels: Tensor, target: Target, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Turn, stretch and shift each slice, and vary its contrast as scanners do. Lobes cannot be mirrored."""
    count = len(images)

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.from_numpy(random.uniform(low, high, (count, *shape))).float().to(images.device)

    angle, stretch = uniform(-math.pi / 12, math.pi / 12), uniform(0.85, 1.15, 2, 1)
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(count, 2, 2) * stretch
    if target == "opacities":
        turn[:, 0] *= uniform(-1, 1, 1).sign()
    grid = functional.affine_grid(torch.cat([turn, uniform(-0.1, 0.1, 2, 1)], 2), list(images.shape), False)
    images = functional.grid_sample(images, grid, "bilinear", "border", False)
    images = (images * uniform(0.85, 1.15, 1, 1, 1) + uniform(-0.12, 0.12, 1, 1, 1)).clamp(-1, 1)
    mode = "bilinear" if target == "opacities" else "nearest"
    labels = functional.grid_sample(labels[:, None].float(), grid, mode, "border", False)
    return images.contiguous(memory_format=torch.channels_last), labels


def _gradients(network: PipoFan, images: Tensor, labels: Tensor, target: Target, device: Processor) -> list[Tensor]:
    # bfloat16 needs no loss scaling, but is slower than float32 on hardware that only emulates it.
    native = torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()

    def of_part(part: slice) -> tuple[Tensor, ...]:
        with torch.autocast(device, torch.bfloat16, enabled=native):
            logits = network(images[part])
        loss = segmentation_loss(logits, labels[part], target) * len(images[part]) / len(images)
        return torch.autograd.grad(loss, list(network.parameters()))

    return [sum(parts[1:], parts[0]) for parts in zip(*in_batches(of_part, len(images), len(images)), strict=True)]


def gpu_agrees(device: Processor = "cuda") -> bool:
    """The two gradients must point the same way, to within what bfloat16 allows."""
    weights = SegmenterWeights.initial(SegmenterDesign(target="opacities", width=8, size=32), seed=0)
    images = torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, (2, 3, 32, 32))).float()

    def gradient(place: Processor) -> Tensor:
        inputs = images.to(place).contiguous(memory_format=torch.channels_last)
        parts = _gradients(build_network(weights, place), inputs, 255.0 * (inputs[:, 1:2] > 0), "opacities", place)
        return torch.cat([part.flatten() for part in parts]).cpu()

    return bool(functional.cosine_similarity(gradient("cpu"), gradient(device), 0) > 0.98)


def segmentation_loss(logits: Tensor, labels: Tensor, target: Target) -> Tensor:
    """The fused output counts as much as the five scales together.

    Opacities: cross-entropy plus 1 - Dice over the batch. Lobes: cross-entropy within the labelled lungs.
    """
    if target == "opacities":
        truth = (labels / 255).expand_as(logits)
        entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").flatten(1).mean(1)
        found, truth = logits.sigmoid().flatten(1), truth.flatten(1)
        losses = entropy + 1 - (2 * (found * truth).sum(1) + 1) / (found.sum(1) + truth.sum(1) + 1)
    else:
        truth = labels == torch.arange(1, logits.shape[2] + 1, device=labels.device)[:, None, None]
        losses = -(logits.log_softmax(2) * truth).flatten(1).sum(1) / truth.sum().clamp(1)
    return losses[0] + losses[1:].mean()
