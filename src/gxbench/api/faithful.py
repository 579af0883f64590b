"""`faithfulness`."""

import numpy as np
import pandas as pd
import torch
from torch import nn

from gxbench.auditing.bench import Bench
from gxbench.auditing.failure_log import FailureLog
from gxbench.auditing.inputs import Graphs, open_inputs
from gxbench.auditing.methods import AnyExplainer, as_explainer
from gxbench.auditing.targets import Targets
from gxbench.engine.calling.call import UserCall
from gxbench.engine.devices import Device
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import Executor
from gxbench.graph.graph import Variants
from gxbench.graph.spaces import SpaceName
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.scale import EDGES_DO_NOT_MATTER
from gxbench.support.errors import checked
from gxbench.support.settings import Whole
from gxbench.tasks.task import Task


@torch.inference_mode(False)
def faithfulness(
    model: nn.Module,
    data: Graphs,
    explainer: AnyExplainer = "ig",
    targets: Targets = None,
    seed: int = 0,
    *,
    predicted_class: int | None = None,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    device: Device = "cpu",
    workers: int | None = None,
) -> pd.DataFrame:
    """Do the edges that the explainer ranks first carry the prediction? The arguments are as for `audit`.

    Returns:
        For each `target`, the `area` of its ranking, that of random rankings (`chance`), the most that any sets
        reach (`ceiling`), and `faithfulness`, which is 0 at chance and 1 at the ceiling. That is NaN unless the
        `status` is "ok".
    """
    method, seed = as_explainer(explainer), checked("seed", Whole, seed)
    executor = Executor.of(workers, None, None)
    predictor, ids, _ = open_inputs(
        model, data, task, device=device, call=call, targets=targets
    ).explained_by(method, over)
    rows = ids.select(targets, predictor, seed, predicted_class)
    predictor = predictor.held_to(Variants.clean(rows))
    bench = Bench(
        predictor, method.fit(predictor, seed), rows, seed, measures_faithfulness=True, executor=executor
    )
    failures = FailureLog(bench.explainer.name, predictor, ids, rows)
    with failures.open():
        table = bench.map(_rows, "faithfulness")["rows"]
    failures.warn()
    return ids.name(table)


def _rows(batch: slice, clean: CleanResults) -> Tables:
    found = clean.faithfulness
    assert found is not None
    status = np.where(found.matters, clean.explanations.status, EDGES_DO_NOT_MATTER)
    value = np.where(status == "ok", found.value, np.nan)
    return {
        "rows": pd.DataFrame(
            {"target": clean.targets, "status": status, **found.columns, "faithfulness": value}
        )
    }
