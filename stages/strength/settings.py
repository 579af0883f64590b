"""The study's parameters."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.classifier import Training
from gxbench.support.settings import Settings
from gxbench.threats.threat import Budget
from stages.common.params import Seeds, read_block

PARAMS = Path("stages/strength/params.yaml")


class MotifDataset(Settings):
    model: Training
    pgexplainer: PGExplainer


class Common(Settings):
    seed: NonNegativeInt
    motif_datasets: dict[str, MotifDataset]


class Limits(Settings):
    budget: Budget
    targets: PositiveInt | None


class Comparison(Limits):
    datasets: list[str]
    explainers: dict[
        Literal["paper", "strict"], list[Literal["pgexplainer", "grad", "ig"]]
    ]  # by threat model
    attacks: list[Literal["search", "gxattack", "loss", "deduction"]]


class Models(Limits):
    dataset: str
    networks: list[str]
    training: Training
    pgexplainer: PGExplainer


class Auroc(Settings):
    dataset: str
    seeds: Seeds


class Strength(Settings):
    common: Common
    search: Comparison
    rivals: Comparison
    dense: dict[str, Limits]
    models: Models
    auroc: Auroc


def read_settings() -> Strength:
    return read_block("strength", Strength, PARAMS)
