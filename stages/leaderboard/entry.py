"""One explainer's rows on every task."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from gxbench.api.contract import check_explainer
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import ONE_MACHINE, Executor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.report.tidy import write_table
from gxbench.support.errors import checked
from gxbench.support.registry import method_class
from stages.leaderboard.cell import Cell
from stages.leaderboard.settings import Leaderboard, Sample, Task, rows_path
from stages.leaderboard.systems import read_systems

COLUMNS = [
    "task", "model", "target", "status", "effort", "budget", "faithfulness_clean", "faithfulness_attacked",
    "faithfulness_longer", "robust_fidelity", "cosine_shared", "auroc", "agreement",
    "evaluations",
]  # fmt: skip


def explainer_for(settings: Leaderboard, name: str, task: Task | None) -> Explainer:
    kind = method_class("explainer", name, Explainer)  # type: ignore[type-abstract]
    defaults = {"layer": task.embedding_layer} if task and kind is PGExplainer else {}
    return checked(f"leaderboard.explainers.{name}", kind, defaults | settings.explainers[name])


def write_entry(
    settings: Leaderboard,
    entry: str,
    explainer_on: Callable[[Task | None], Explainer],
    device: str = "cpu",
    executor: Executor = ONE_MACHINE,
) -> None:
    """The rows are committed, so that a new entry does not have to rerun the others."""
    if entry not in settings.model_free:  # those break the contract by design
        check_explainer(explainer_on(None))
    # The cells keep their own steps. Resuming whole cells would begin by repeating the slowest as a check.
    keeper = Executor(1, checkpoint=executor.checkpoint)
    cells = [
        (name, task, Cell(explainer_on(task), settings.effort, keeper))
        for name, task in settings.tasks.items()
    ]
    work = partial(_task_rows, settings.sample, device)
    parts = replace(executor, checkpoint=None).map(work, cells, entry, processes=True)
    rows = pd.concat([part["rows"] for part in parts]).reindex(columns=COLUMNS)
    rows = rows.astype(dict.fromkeys(("model", "target", "budget"), "Int64"))
    figures = rows.select_dtypes("float").round(4) + 0
    write_table(rows.assign(**figures), rows_path(entry))


def _task_rows(sample: Sample, device: str, job: tuple[str, Task, Cell]) -> Tables:
    name, task, cell = job
    return {"rows": cell.rows(read_systems(name, task, sample, device)).assign(task=name)}
