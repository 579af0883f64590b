"""The blocks of `params.yaml` that no single method owns."""

from typing import Annotated, Any

from pydantic import AfterValidator, NonNegativeFloat, NonNegativeInt, PositiveInt

from gxbench.core.settings import Settings
from gxbench.core.threat import Budget, Threat, threat_named
from gxbench.core.top_sets import TopFraction
from stages.common.params import Seeds, read_block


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


def seeds() -> list[int]:
    return read_block("seeds", Seeds)


def top_fraction() -> float:
    return read_block("top_fraction", TopFraction)


def names(block: str) -> list[str]:
    """The keys of a block. Tables follow these, never the files that happen to lie in `data/`."""
    return list(read_block(block, dict))


def split(block: dict[str, Any], *keys: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries with these keys, and the rest."""
    return {key: block[key] for key in keys if key in block}, {
        key: block[key] for key in block if key not in keys
    }


def budget_for(dataset: str, budget: int) -> int:
    cap = read_block(f"datasets.{dataset}", dict).get("max_budget")
    return budget if cap is None else min(budget, cap)


def attack_of(dataset: str, block: dict[str, Any]) -> tuple[dict[str, Any], int, Threat]:
    """An `attack` block as GXAttack's settings, the dataset's budget and the threat model."""
    limits, settings = split(block, "budget", "threat")
    return settings, budget_for(dataset, limits["budget"]), threat_named(limits["threat"])
