"""The study's [learners] table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wardlink_common.study.section import Section

WeightRule = Literal["default", "paper", "equal"]
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=128)], ...], Field(min_length=1, max_length=4)]


class ForestSettings(Section):
    trees: int = Field(default=210, ge=5, le=5000)
    """In all: each of the five folds grows a fifth."""
    depth: int = Field(default=6, ge=1, le=10)
    passes: int = Field(default=3, ge=1, le=4)
    """With 1, all trees are independent, as in Breiman's forest."""


class BoostingSettings(Section):
    steps: int = Field(default=20, ge=1, le=200)
    depth: int = Field(default=3, ge=1, le=8)
    rate: float | None = Field(default=None, gt=0, le=1)


class ElasticNetSettings(Section):
    knots: Literal[0, 3, 4, 5] = 4
    """Of each number's restricted cubic spline; 0 for straight lines."""


class NetworkSettings(Section):
    hidden: Widths = (32, 16, 8)
    activation: Literal["tanh", "relu"] = "tanh"


class TowerSettings(NetworkSettings):
    hidden: Widths = (16, 8)
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Features by name or by a pattern with *. The others form one group, and image features their own."""


class BedsideSettings(Section):
    items: int = Field(default=10, ge=1, le=10)
    candidates: int = Field(default=20, ge=1, le=50)
    cuts: dict[str, Annotated[tuple[float, ...], Field(min_length=1, max_length=5)]] = Field(default_factory=dict)
    """A value at a cut belongs to the band above it. Other numbers' cuts are learned."""


class Ranking(Section):
    top: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(5, 10, 20, 35, 50, 100), min_length=1, max_length=100)
    repeats: int = Field(default=5, ge=1, le=100)


class Selection(Section):
    """The methods run in this order, each on what the one before left."""

    tests: float | None = Field(default=None, gt=0, lt=1)
    """The largest p-value of a kept feature."""
    vif: float | None = Field(default=None, gt=1)
    lasso: bool = False
    forest: Ranking | None = None


class Learners(Section):
    use: tuple[str, ...] | None = Field(default=None, min_length=1)
    weights: WeightRule = "default"
    fit: Literal["joint", "local"] = "joint"
    impute: Literal["mean", "median", "neighbours", "trees"] = "mean"
    balance: Literal["none", "weights", "undersample"] = "none"
    select: Selection | None = None
    forest: ForestSettings = ForestSettings()
    boosting: BoostingSettings = BoostingSettings()
    elastic_net: ElasticNetSettings = ElasticNetSettings()
    mlp: NetworkSettings = NetworkSettings()
    wide_deep: TowerSettings = TowerSettings()
    bedside: BedsideSettings = BedsideSettings()

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        for name in self.use or ():
            if (self.use or ()).count(name) > 1:
                raise ValueError(f"'use' lists '{name}' twice")
        return self
