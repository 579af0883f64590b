"""One explainer's rows on every dataset."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.auditing.bench import Bench
from gxbench.auditing.fidelity import fidelity
from gxbench.auditing.inputs import open_inputs
from gxbench.auditing.rows import stacked
from gxbench.auditing.targets import stratified
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import ONE_MACHINE, Executor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.randomisation.model_check import DEFAULT_TEST, model_check
from gxbench.support.errors import checked
from gxbench.support.files import atomic
from gxbench.support.registry import method_class
from gxbench.threats.threat import THREATS
from stages.leaderboard.settings import Dataset, Leaderboard, rows_path
from stages.leaderboard.systems import restore

CLEAN_COLUMNS = [
    "target",
    "status",
    "cosine",
    "cosine_shared",
    "gea_clean",
    "gea_chance",
    "gea_ceiling",
    "auroc_clean",
]
ATTACKED_COLUMNS = ["target", "status", "cosine", "cosine_shared", "flips"]


def explainer_for(settings: Leaderboard, name: str, dataset: Dataset) -> Explainer:
    kind = method_class("explainer", name, Explainer)  # type: ignore[type-abstract]
    defaults = {"layer": dataset.embedding_layer} if kind is PGExplainer else {}
    return checked(f"leaderboard.explainers.{name}", kind, defaults | settings.explainers.get(name, {}))


def write_entry(
    settings: Leaderboard,
    entry: str,
    explainer_on: Callable[[Dataset], Explainer],
    device: str = "cpu",
    executor: Executor = ONE_MACHINE,
) -> None:
    """The rows are committed, so that a new entry does not have to rerun the others."""
    # Building and randomising models borrows the global random generator, so only the attacks run side by side.
    jobs = []
    for name, dataset in settings.datasets.items():
        if entry not in dataset.without:
            explainer = explainer_on(dataset)
            bench = _bench(name, dataset, explainer, settings.seed, device, executor)
            sanity = model_check(bench, explainer, DEFAULT_TEST) if dataset.sanity else np.nan
            bench.executor = replace(executor, workers=1)
            jobs.append((name, dataset, bench, sanity))

    def work(job: tuple[str, Dataset, Bench, np.ndarray | float]) -> Tables:
        name, dataset, bench, sanity = job
        return {"rows": _rows(bench, dataset, settings.budgets, sanity).assign(dataset=name)}

    table = stacked(Executor(executor.workers).map(work, jobs, entry))["rows"]
    with atomic(rows_path(entry)) as draft:
        table.round(4).to_csv(draft, index=False, lineterminator="\n")


def _bench(
    name: str, dataset: Dataset, explainer: Explainer, seed: int, device: str, executor: Executor
) -> Bench:
    """On a sample of the nodes that have a ground truth, if any do."""
    predictor, _, truth = open_inputs(*restore(name, dataset, seed), device=device)
    nodes = predictor.nodes if truth is None else predictor.nodes[truth.edges.sizes[predictor.nodes] > 0]
    classes = predictor.task.column(predictor.clean_labels).numpy()[nodes]
    targets = stratified(nodes, classes, dataset.targets, seed)
    return Bench(predictor, explainer.fit(predictor, seed), targets, seed, truth, executor=executor)


def _rows(bench: Bench, dataset: Dataset, budgets: list[int], sanity: np.ndarray | float) -> pd.DataFrame:
    """With attack "none", the cosines are the noise floor."""
    clean = pd.concat([bench.reseeded().reindex(columns=CLEAN_COLUMNS), fidelity(bench)], axis=1)
    tables = [clean.assign(sanity=sanity, attack="none", threat="none", budget=0)]
    attack = (WorstCase if dataset.attack == "worst-case" else Search)(queries=dataset.queries)
    for threat in ("paper", "strict"):
        for budget, outcome in zip(budgets, bench.attack_at(attack, budgets, THREATS[threat]), strict=True):
            tables.append(
                outcome.targets[ATTACKED_COLUMNS].assign(attack=attack.name, threat=threat, budget=budget)
            )
    return pd.concat(tables, ignore_index=True)
