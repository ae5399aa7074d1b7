"""A network's weights: one flat array while they travel, and a safetensors file at rest."""

from typing import TYPE_CHECKING, Self, get_args

import numpy as np
import safetensors.numpy
from pydantic import Field

from wardlink_common.arrays import Singles, SinglesField
from wardlink_common.errors import StudyError
from wardlink_common.records import Record, Shared
from wardlink_common.study.segmentation import Segmenter, Target

if TYPE_CHECKING:
    from wardlink_common.segmenter.pipo_fan import PipoFan

FORMAT = 1
_TARGETS = get_args(Target)


class SegmenterDesign(Record):
    target: Target
    width: int = Field(ge=4, le=64, multiple_of=4)
    size: int = Field(ge=32, le=512, multiple_of=16)

    @property
    def classes(self) -> int:
        return 1 if self.target == "opacities" else 5

    def network(self, seed: int = 0) -> "PipoFan":
        import torch

        from wardlink_common.segmenter.pipo_fan import PipoFan

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return PipoFan(self.width, self.classes)


def flatten_parameters(network: "PipoFan") -> Singles:
    return np.concatenate([parameter.detach().cpu().numpy().ravel() for parameter in network.parameters()])


class SegmenterWeights(Shared):
    design: SegmenterDesign
    values: SinglesField

    @classmethod
    def initial(cls, design: SegmenterDesign, seed: int) -> Self:
        return cls(design=design, values=flatten_parameters(design.network(seed)))

    def network(self) -> "PipoFan":
        import torch

        network = self.design.network()
        torch.nn.utils.vector_to_parameters(torch.tensor(self.values), network.parameters())
        return network

    def file_bytes(self) -> bytes:
        design = np.array([FORMAT, _TARGETS.index(self.design.target), self.design.width, self.design.size], np.int64)
        tensors = {name: parameter.detach().numpy() for name, parameter in self.network().named_parameters()}
        return safetensors.numpy.save({"design": design, **tensors})


def read_weights(content: bytes, target: Target | None = None) -> SegmenterWeights:
    try:
        tensors = safetensors.numpy.load(content)
        version, kind, width, size = tensors.pop("design").tolist()
        design = SegmenterDesign(target=_TARGETS[kind], width=width, size=size)
        shapes = {name: tuple(parameter.shape) for name, parameter in design.network().named_parameters()}
        if version != FORMAT or shapes != {name: tensor.shape for name, tensor in tensors.items()}:
            raise ValueError("another network")
        values = np.concatenate([tensors[name].ravel() for name in shapes], dtype=np.float32)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise StudyError("The weights are damaged, or were not trained by this version of Wardlink.") from error
    if not np.isfinite(values).all():
        raise StudyError("The weights are damaged: some are not finite.")
    if target not in (None, design.target):
        raise StudyError(f"These weights find {design.target}, but they are given for {target}.")
    return SegmenterWeights(design=design, values=values)


def first_weights(plan: Segmenter, seed: int) -> SegmenterWeights:
    if plan.start is not None:
        return read_weights(plan.start, plan.target)
    return SegmenterWeights.initial(planned_design(plan), seed)


def planned_design(plan: Segmenter) -> SegmenterDesign:
    if plan.start is not None:
        return read_weights(plan.start, plan.target).design
    return SegmenterDesign(target=plan.target, width=plan.width, size=plan.size)
