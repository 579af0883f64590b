"""`certify`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import torch
from pydantic import Field, StrictBool
from torch import Tensor, nn

from gxbench.attacks.common.base import Attack
from gxbench.auditing.analogue_bench import threat_and_budget
from gxbench.auditing.bench import Bench, Outcome
from gxbench.auditing.certificates.job import certificates
from gxbench.auditing.certificates.search import DEFAULT_LIMIT, Limit, Question
from gxbench.auditing.certificates.table import certificate_rows
from gxbench.auditing.inputs import Graphs, open_inputs
from gxbench.auditing.methods import AnyExplainer, as_attack, as_explainer
from gxbench.auditing.opening import under_threat
from gxbench.auditing.shortcuts import with_checked_shortcuts
from gxbench.auditing.targets import Targets
from gxbench.datasets.molecules.featurising import Featurise
from gxbench.engine.calling.call import UserCall
from gxbench.engine.devices import Device
from gxbench.execution.executor import Executor
from gxbench.graph.spaces import SpaceName
from gxbench.metrics.top_sets import TopFraction, TopSets
from gxbench.report.verdict import LEAST_OVERLAP, PASS_MARK
from gxbench.support.errors import checked
from gxbench.support.settings import Settings, Whole
from gxbench.tasks.task import Task
from gxbench.threats.referee import FlipRule
from gxbench.threats.threat import Budget, threat_named


class _CertifySettings(Settings):
    budget: Budget
    threat: str
    seed: Whole
    limit: Limit
    stop_at_break: StrictBool
    pass_mark: Annotated[float, Field(gt=0, le=1)] | None
    top_fraction: TopFraction | None
    top_k: Annotated[Whole, Field(ge=1)] | None


@torch.inference_mode(False)
def certify(
    model: nn.Module,
    data: Graphs,
    explainer: AnyExplainer = "ig",
    budget: int = 1,
    threat: str | None = None,
    targets: Targets = None,
    seed: int = 0,
    *,
    limit: int = DEFAULT_LIMIT,
    stop_at_break: bool = False,
    pass_mark: float | None = None,
    attack: str | Attack | None = None,
    predicted_class: int | None = None,
    allowed: FlipRule | None = None,
    featurise: Featurise | None = None,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    edge_fill: Mapping[str, float | Tensor] | None = None,
    top_fraction: float | None = None,
    top_k: int | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    cluster: Any = None,
    checkpoint: str | Path | None = None,
) -> pd.DataFrame:
    """The exact worst case of each target's explanation, from every graph that the threat model admits.

    The figure is the threat model's aim, as `audit` reports it under the same seed. Other arguments are as there.

    Args:
        limit: the most edited graphs to try for one target.
        stop_at_break: leave a target once a graph is under the mark. `worst` is then only an upper bound.
        pass_mark: what the figure is held to; by default 0.5 for faithfulness and 0.8 for a cosine.
        attack: one to run under the same rules, to see how near it comes. Its figures are the column `attacked`.

    Returns:
        For each `target`: its `status`, "proved", "broken" or "unknown"; the lowest figure found (`worst`), and that
        without edits (`unedited`); how many edited graphs were `tried`; whether `worst` is `exact`; the `edits` that
        give it, as (u, v, action); and a `note` on what qualifies the result. `attrs` holds the settings.
    """
    threat, budget = threat_and_budget(data, threat, budget)
    given = {"budget": budget, "threat": threat, "seed": seed, "limit": limit, "stop_at_break": stop_at_break}
    given |= {"pass_mark": pass_mark, "top_fraction": top_fraction, "top_k": top_k}
    settings = checked("", _CertifySettings, given)
    top_sets = TopSets.of(settings.top_fraction, settings.top_k)
    method, threat_model = as_explainer(explainer), threat_named(threat)
    mark = settings.pass_mark or (PASS_MARK if threat_model.aim == "faithfulness" else LEAST_OVERLAP)
    question, executor = (
        Question(mark, settings.limit, stop_at_break),
        Executor.of(workers, cluster, checkpoint),
    )
    attacks = [] if attack is None else [as_attack(attack)]
    inputs = open_inputs(model, data, task, edge_fill, device, call, targets)
    predictor, ids, truth = inputs.explained_by(method, over)
    rows = ids.select(targets, predictor, settings.seed, predicted_class)
    bench = Bench(predictor, method, rows, settings.seed, truth, top_sets, None, True, executor)
    bench, ids, graphs = under_threat(threat, bench, ids, data, allowed, featurise)

    def work(fitted: Bench) -> list[Outcome]:
        attacked = [fitted.attack(each, settings.budget, threat_model, with_edges=True) for each in attacks]
        return [certificates(fitted, settings.budget, threat_model, question), *attacked]

    found = with_checked_shortcuts(bench, work, ids, graphs)
    found.failures.warn()
    table = certificate_rows(found.outcomes[0], ids, settings.seed if found.random else None)
    for outcome in found.outcomes[1:]:
        table.insert(table.columns.get_loc("unedited"), "attacked", outcome.targets[threat_model.column])
    table.attrs = settings.model_dump() | {
        "pass_mark": mark,
        "aim": threat_model.aim,
        "over": predictor.space.name,
        "explainer": method.name,
        "explainer_settings": method.model_dump(mode="json"),
        "one_seed_only": found.random,
    }
    return table
