"""Train a task's models, draw its targets, and compute what no explainer changes."""

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from gxbench.auditing.inputs import Inputs, open_inputs
from gxbench.auditing.subject import Subject
from gxbench.datasets.graph_list import GraphList
from gxbench.explainers.fixed_hash import FixedHash
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.top_sets import TopSets
from gxbench.report.tidy import write_table
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.seeds import derive, uniform
from stages.common.params import read_device
from stages.common.stage import run_stage
from stages.leaderboard.networks import network_of
from stages.leaderboard.settings import Sample, Task, models_path, read_settings
from stages.leaderboard.sources import data_of
from stages.leaderboard.stored import TaskData
from stages.leaderboard.systems import System, model_seeds, write_systems

MOLECULES = 512  # held-out ones are kept, to draw targets from and to fit explainers on


def prepare(name: str, task: Task, sample: Sample, device: str = "cpu") -> None:
    whole, network, seeds = data_of(task, sample.seed), network_of(name, task), model_seeds(sample)
    models = [network.trained(whole, seed) for seed in seeds]
    data = whole
    if isinstance(whole, GraphList):
        data = [
            whole[row] for row in _shuffled(np.flatnonzero(whole.masks["test_mask"]), sample.seed)[:MOLECULES]
        ]
    opened = [open_inputs(model, data, device=device) for model in models]
    candidates = _shuffled(_population(opened[0], data), derive(sample.seed, "targets"))
    rows, levels = _measurable(name, opened, seeds, candidates, sample.targets)
    systems = [
        System(
            task,
            data,
            model,
            predictor,
            truth,
            seed,
            candidates[rows],
            own,
            PGExplainer().fit(predictor, seed),
        )
        for model, (predictor, _, truth), seed, own in zip(models, opened, seeds, levels, strict=True)
    ]
    write_systems(name, systems)
    table = pd.DataFrame(
        [network.score(model, whole) for model in models], columns=["metric", "score"]
    ).round(4)
    counts = {"passed_over": rows[-1] + 1 - len(rows), "unreadable": getattr(whole, "skipped", 0)}
    write_table(table.rename_axis("model").reset_index().assign(**counts), models_path(name))


def _shuffled(rows: np.ndarray, seed: int) -> np.ndarray:
    return rows[uniform(derive(seed, "order"), rows).argsort()]


def _population(inputs: Inputs, data: TaskData) -> np.ndarray:
    """The targets that have a ground truth or, without one, the held-out ones."""
    targets = inputs.predictor.targets
    if inputs.truth is not None:
        return targets[inputs.truth.edges.sizes[targets] > 0]
    return targets[data.test_mask.numpy()] if isinstance(data, Data) and "test_mask" in data else targets


def _measurable(
    name: str, opened: list[Inputs], seeds: list[int], candidates: np.ndarray, count: int
) -> tuple[np.ndarray, list[Faithfulness]]:
    """The places of the first `count` candidates whose edges matter to every model, and each model's levels there."""
    # The levels are the same for every explainer, so the cheapest one serves.
    subjects = [Subject(each.predictor, FixedHash(), seed) for each, seed in zip(opened, seeds, strict=True)]
    found: list[list[tuple]] = [[] for _ in subjects]
    for batch in opened[0].predictor.batches(candidates, 0.25):
        for subject, parts in zip(subjects, found, strict=True):
            measured = subject.clean(candidates[batch], TopSets(), with_faithfulness=True).faithfulness
            assert measured is not None
            parts.append(measured[:3])
        area, chance, ceiling = np.stack([np.hstack(parts) for parts in found], 1)
        levels = [Faithfulness(*each) for each in zip(area, chance, ceiling, strict=True)]
        rows = np.flatnonzero(np.all([each.matters for each in levels], 0))[:count]
        if len(rows) == count:
            return rows, [each.take(rows) for each in levels]
    raise InputError(
        f"{name}: fewer than {count} of its {len(candidates)} targets have edges that matter to every model"
    )


def main(task: str) -> None:
    settings = read_settings()
    with one_thread():
        prepare(task, settings.tasks[task], settings.sample, read_device())


if __name__ == "__main__":
    run_stage(main)
