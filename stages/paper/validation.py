"""Checks all of the paper's parameters before any stage works, since DVC checks none.

This can stop a stage but never change its output, so stages do not list what it imports as dependencies.
"""

from pathlib import Path

from gxbench.attacks.gxattack import GXAttack
from gxbench.datasets.shapeggen import ShapeGGen
from gxbench.explainers.common.base import Explainer
from gxbench.models.classifier import Training
from gxbench.support.errors import InputError, checked
from gxbench.support.registry import method_class
from gxbench.threats.threat import Budget
from stages.common.params import read_block, read_device, read_params, read_seeds, split
from stages.common.recovery import Execution
from stages.paper import blocks

BLOCKS = (
    "seeds", "top_fraction", "device", "execution", "datasets", "model", "explainers", "attack",
    "sweeps", "case_study", "as_published",
)  # fmt: skip


def validate_params() -> None:
    for name in read_params():
        if name not in BLOCKS and not Path("stages", str(name), "dvc.yaml").exists():
            raise InputError(f"{name}: unknown parameter")
    read_seeds()
    blocks.top_fraction()
    read_device()
    read_block("execution", Execution)
    datasets = read_block("datasets", dict[str, dict])
    for name, block in datasets.items():
        cap, generator = split(block, "max_budget")
        checked(f"datasets.{name}", ShapeGGen, generator)
        checked(f"datasets.{name}", dict[str, Budget], cap)
    validate_explainers("explainers")
    read_block("as_published", blocks.AsPublished)
    for prefix in ("", "as_published."):
        read_block(f"{prefix}model", Training)
        limits, hyperparameters = split(read_block(f"{prefix}attack", dict), "budget", "threat")
        checked(f"{prefix}attack", blocks.Limits, limits)
        checked(f"{prefix}attack", GXAttack, hyperparameters)
    for name, kind in (("sweeps", blocks.Sweeps), ("case_study", blocks.CaseStudy)):
        if (dataset := read_block(name, kind).dataset) not in datasets:
            raise InputError(f"{name}.dataset: {dataset!r} is not one of the datasets")


def validate_explainers(block: str) -> None:
    for name in read_block(block, dict[str, dict]):
        try:
            kind = method_class("explainer", name, Explainer)  # type: ignore[type-abstract]
        except InputError as error:
            raise InputError(f"{block}.{name}: {error}") from error
        read_block(f"{block}.{name}", kind)
