"""A task's trained models, with all that the explainers share: targets, chance and ceiling, and the stand-in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

from gxbench.auditing.analogue_bench import AnalogueBench, Molecules
from gxbench.auditing.bench import Bench
from gxbench.auditing.inputs import open_inputs
from gxbench.engine.predictor import Predictor
from gxbench.execution.executor import Executor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.truth import Truth
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.top_sets import TopSets
from gxbench.models.weights import weights_of, with_weights
from gxbench.support.seeds import derive
from stages.common.artefacts import path_of, read_groups, write_groups
from stages.leaderboard.mutagenicity import with_hydrogens
from stages.leaderboard.networks import network_of
from stages.leaderboard.settings import Sample, Task
from stages.leaderboard.stored import TaskData, data_arrays, data_from


@dataclass(frozen=True, eq=False)
class System:
    """One trained model of a task."""

    task: Task
    data: TaskData
    model: nn.Module
    predictor: Predictor
    truth: Truth | None
    seed: int
    targets: np.ndarray
    levels: Faithfulness
    stand_in: PGExplainer  # what gradient attacks attack where an explainer has no gradients

    def bench(self, fitted: Explainer, count: int | None = None) -> Bench:
        """On the first `count` targets, in one thread."""
        targets, levels = self.targets[:count], self.levels.take(slice(count))
        bench = Bench(
            self.predictor, fitted, targets, self.seed, self.truth, TopSets(),
            measures_faithfulness=True, executor=Executor(1), levels=levels, stand_in=self.stand_in,
        )  # fmt: skip
        if not isinstance(self.data, list):
            return bench
        featurise = with_hydrogens if self.task.source == "mutagenicity" else None
        return AnalogueBench.of(bench, Molecules.of(self.data, targets, self.predictor, featurise))


def model_seeds(sample: Sample) -> list[int]:
    return [derive(sample.seed, "model", number) for number in range(sample.models)]


def write_systems(name: str, systems: list[System]) -> None:
    groups = {"data": data_arrays(systems[0].data), "sample": {"targets": systems[0].targets}}
    for number, system in enumerate(systems):
        groups[f"model {number}"], groups[f"levels {number}"] = (
            weights_of(system.model),
            system.levels.columns,
        )
        groups[f"stand-in {number}"] = weights_of(system.stand_in.mlp)
    write_groups(groups, _path(name))


def read_systems(name: str, task: Task, sample: Sample, device: str = "cpu") -> list[System]:
    groups, systems = read_groups(_path(name)), []
    data, targets = data_from(groups["data"]), groups["sample"]["targets"]
    for number, seed in enumerate(model_seeds(sample)):
        model = with_weights(network_of(name, task).untrained(data), groups[f"model {number}"])
        predictor, _, truth = open_inputs(model, data, device=device)
        levels = Faithfulness(**groups[f"levels {number}"], least_range=predictor.task.least_range)
        stand_in = PGExplainer().restore(predictor, groups[f"stand-in {number}"])
        systems.append(System(task, data, model, predictor, truth, seed, targets, levels, stand_in))
    return systems


def _path(name: str) -> Path:
    return path_of("leaderboard", name)
