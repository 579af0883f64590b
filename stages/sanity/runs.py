"""A run is one dataset, model and seed. The seed draws the graph, trains the model and randomises it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from gxbench.datasets.shapeggen import PAPER
from gxbench.datasets.validation import to_data
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import ONE_MACHINE, Executor
from gxbench.models.classifier import accuracy
from gxbench.randomisation.base import RandomisationTest
from gxbench.randomisation.cascade import Cascade
from gxbench.randomisation.emprt import EnhancedMPRT
from gxbench.randomisation.pools import pool_of_nodes
from gxbench.support.seeds import derive, uniform
from stages.sanity.networks import trained
from stages.sanity.plan import Pair, Plan

PER_OUTPUT = "eMPRT, per output rise"


class Run:
    def __init__(self, plan: Plan, pair: Pair, seed: int, device: str = "cpu") -> None:
        self.plan, self.seed = plan, seed
        data = to_data(PAPER[pair.dataset].generate(seed))
        self.predictor = Predictor(trained(pair, plan.common.training, data, seed), data, device=device)
        self.accuracy = accuracy(self.predictor.clean_output, data, data.test_mask)
        self.explainers = plan.common.explainers.chosen()
        self.rows = _one_per_pool(self.predictor, seed)[: plan.common.targets]


Job = tuple[Callable[[Run], pd.DataFrame], Pair, int]


def run_all(
    plan: Plan, jobs: Sequence[Job], device: str = "cpu", executor: Executor = ONE_MACHINE
) -> pd.DataFrame:
    """The jobs' tables with their dataset, model and seed."""
    parts = executor.map(partial(_run, plan, device), jobs, "runs", thread_safe=False, processes=True)
    return pd.concat([part["runs"] for part in parts], ignore_index=True)


def scores_of(
    tests: Mapping[str, RandomisationTest], cascade: Cascade, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """For each test, [explainers, targets], with NaN where there is no result."""
    scores = {}
    for name, test in tests.items():
        status, columns = test.score(cascade, rows)
        scores[name] = by_explainer(cascade, status, columns["score"])
        if name == "eMPRT":
            scores[PER_OUTPUT] = by_explainer(cascade, status, columns["rise_per_output_rise"])
    return scores


def direction(tests: Mapping[str, RandomisationTest], name: str) -> int:
    """The sign that makes higher better."""
    return 1 if name == PER_OUTPUT or tests[name].higher_is_better else -1


def by_explainer(cascade: Cascade, status: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[..., explainers x targets] as [..., explainers, targets], with NaN where there is no result."""
    return np.where(status == "ok", values, np.nan).reshape(*values.shape[:-1], len(cascade.explainers), -1)


def _one_per_pool(predictor: Predictor, seed: int) -> np.ndarray:
    """Targets of one pool share their eMPRT score, and Wilcoxon's test would count it several times."""
    nodes = np.flatnonzero(predictor.graph.degree)
    nodes = nodes[np.argsort(uniform(derive(seed, "targets"), nodes))]
    pool = pool_of_nodes(predictor, EnhancedMPRT().pool, seed)
    return nodes[np.unique(pool[nodes], return_index=True)[1]]


def _run(plan: Plan, device: str, job: Job) -> Tables:
    work, pair, seed = job
    return {
        "runs": work(Run(plan, pair, seed, device)).assign(
            dataset=pair.dataset, model=pair.model_name, seed=seed
        )
    }
