"""Benches over all nodes of the pipeline's graphs, and their outcomes as stored tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from gxbench.auditing.bench import Bench, Outcome
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.truth import Truth
from gxbench.metrics.top_sets import TopSets
from stages.common.params import read_block, read_device
from stages.common.recovery import stage_executor
from stages.paper import blocks, stored


def bench_on(predictor: Predictor, explainer: Explainer, data: Data, seed: int) -> Bench:
    truth = Truth.of(data, predictor.graph)
    return Bench(
        predictor,
        explainer,
        np.arange(data.num_nodes),
        seed,
        truth,
        TopSets.of_the_paper(blocks.top_fraction()),
        executor=stage_executor(),
    )


def benches(dataset: str, seeds: list[int]) -> Iterator[tuple[Bench, Data]]:
    """For each seed, the stored model and PGExplainer."""
    for seed, data, model in stored.models(dataset, seeds):
        predictor = Predictor(model, data, device=read_device())
        explainer = read_block("explainers.pgexplainer", PGExplainer)
        explainer = explainer.restore(predictor, stored.weights("explainers", dataset, seed))
        yield bench_on(predictor, explainer, data, seed), data


def keyed(outcome: Outcome, data: Data, **keys: Any) -> dict[str, pd.DataFrame]:
    """An outcome's tables with `keys` as further columns, and each target's true label."""
    targets = outcome.targets.assign(label_true=data.y.numpy()[outcome.targets.target])
    return {"targets": targets.assign(**keys), "flips": outcome.flips.assign(**keys)}
