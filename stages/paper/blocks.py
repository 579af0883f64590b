"""The blocks of `params.yaml` that no single method owns."""

from typing import Annotated, Any

from pydantic import AfterValidator, NonNegativeFloat, NonNegativeInt, PositiveInt

from gxbench.metrics.top_sets import TopFraction
from gxbench.support.settings import Settings
from gxbench.threats.threat import Budget, Threat, threat_named
from stages.common.params import read_block, split


def _known_threat(name: str) -> str:
    threat_named(name)
    return name


class Limits(Settings):
    """The part of `attack` that is given with each call, not to the attack's constructor."""

    budget: Budget
    threat: Annotated[str, AfterValidator(_known_threat)]


class Sweeps(Settings):
    dataset: str
    seeds: PositiveInt  # how many of the pipeline's seeds
    budget: list[Budget]
    steps: list[NonNegativeInt]
    beta: list[NonNegativeFloat]


class CaseStudy(Settings):
    dataset: str
    target: NonNegativeInt | None = None  # by default, the attacked target of median ΔGEA


class AsPublished(Settings):
    """Used in place of the blocks of the same names."""

    model: dict[str, Any]
    attack: dict[str, Any]


def top_fraction() -> float:
    return read_block("top_fraction", TopFraction)


def budget_for(dataset: str, budget: int) -> int:
    cap = read_block(f"datasets.{dataset}", dict).get("max_budget")
    return budget if cap is None else min(budget, cap)


def attack_of(dataset: str, block: dict[str, Any]) -> tuple[dict[str, Any], int, Threat]:
    """An `attack` block as GXAttack's settings, the dataset's budget and the threat model."""
    limits, settings = split(block, "budget", "threat")
    return settings, budget_for(dataset, limits["budget"]), threat_named(limits["threat"])
