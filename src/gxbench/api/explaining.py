"""`explain` and `explain_many`."""

from collections.abc import Hashable
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from torch import nn

from gxbench.auditing.failure_log import FailureLog
from gxbench.auditing.inputs import Graphs, open_inputs
from gxbench.auditing.methods import AnyExplainer, as_explainer
from gxbench.auditing.targets import Targets
from gxbench.core.ragged import offsets
from gxbench.engine.calling.call import UserCall
from gxbench.engine.devices import Device
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import ONE_MACHINE
from gxbench.graph.graph import Variants
from gxbench.graph.spaces import SpaceName
from gxbench.support.errors import checked
from gxbench.support.settings import Whole
from gxbench.tasks.task import Task


def explain(
    model: nn.Module,
    data: Graphs,
    target: Hashable,
    explainer: AnyExplainer = "pgexplainer",
    seed: int = 0,
    *,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    device: Device = "cpu",
) -> pd.DataFrame:
    """The raw score of each edge in `target`'s scope, as columns u, v and score, the most important first.

    With `over="nodes"` the columns are node and score, and with `over="features"` node, feature and score.
    An explainer that scores nodes also gives `.attrs["node_scores"]`, a dict by node id.
    """
    table = explain_many(
        model, data, [target], explainer, seed, over=over, task=task, call=call, device=device
    )
    scores = table.drop(columns="target")
    scores.attrs = {name: by_target.popitem()[1] for name, by_target in table.attrs.items()}
    return scores


@torch.inference_mode(False)
def explain_many(
    model: nn.Module,
    data: Graphs,
    targets: Targets = None,
    explainer: AnyExplainer = "pgexplainer",
    seed: int = 0,
    *,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    device: Device = "cpu",
) -> pd.DataFrame:
    """`explain` for many targets in one batch, with a further column `target`. Node scores are by target."""
    method, seed = as_explainer(explainer), checked("seed", Whole, seed)
    predictor, ids, _ = open_inputs(
        model, data, task, device=device, call=call, targets=targets
    ).explained_by(method, over)
    rows = ids.select(targets, predictor, seed)
    predictor = predictor.held_to(Variants.clean(rows))
    method = method.fit(predictor, seed)

    def work(batch: slice) -> Tables:
        scopes = predictor.scopes(Variants.clean(rows[batch]))
        found = method.ranked(predictor, scopes, predictor.clean_labels[rows[batch]], seed)
        order = np.argsort(scopes.items.ptr[scopes.items.owner] + found.ranks(seed))
        arrays = {
            "target": scopes.item_targets,
            "key": scopes.items.values[order],
            "score": found.scores[order],
        }
        if found.node_scores is None or predictor.graph.schema:
            return arrays
        return arrays | {
            "node": scopes.nodes.values,
            "node_score": found.node_scores,
            "size": scopes.nodes.sizes,
            "explained": scopes.variants.targets,
        }

    # Clean scopes are far smaller than an attack's, and cheap explainers lose more to small batches than they gain.
    batches = predictor.batches(rows, 16 if method.queries > 512 else 4)
    failures = FailureLog(method.name, predictor, ids, rows)
    with failures.open():
        parts = ONE_MACHINE.map(work, batches, method.name, thread_safe=method.thread_safe)
    failures.warn()
    owners, keys, scores = (
        np.concatenate([part[name] for part in parts]) for name in ("target", "key", "score")
    )
    table = pd.DataFrame(
        {"target": owners, **predictor.space.columns_of(predictor.graph, keys), "score": scores.astype(float)}
    )
    table, node_scores = ids.name(table), {}
    for part in parts:
        if "node" in part:
            names, values = ids.names(part["node"]).tolist(), part["node_score"].tolist()
            explained = ids.target_names(part["explained"]).tolist()
            for target, (start, stop) in zip(
                explained, pairwise(offsets(part["size"]).tolist()), strict=True
            ):
                node_scores[target] = dict(zip(names[start:stop], values[start:stop], strict=True))
    table.attrs = {"node_scores": node_scores} if node_scores else {}
    return table
