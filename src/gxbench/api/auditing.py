"""`audit`."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field, StrictBool
from torch import Tensor, nn

from gxbench.adapters.pyg import PyGExplainer
from gxbench.attacks.common.base import Attack
from gxbench.auditing.analogue_bench import threat_and_budget
from gxbench.auditing.bench import Bench
from gxbench.auditing.certificates.search import DEFAULT_LIMIT, Limit, Question
from gxbench.auditing.findings import find
from gxbench.auditing.inputs import Graphs, open_inputs
from gxbench.auditing.methods import AnyExplainer, as_attack, as_explainer
from gxbench.auditing.opening import under_threat
from gxbench.auditing.provenance import hashes, versions
from gxbench.auditing.targets import Auto, Sample, Targets
from gxbench.datasets.molecules.featurising import Featurise
from gxbench.engine.calling.call import UserCall
from gxbench.engine.devices import Device
from gxbench.execution.errors import ClusterError
from gxbench.execution.executor import Executor
from gxbench.explainers.common.base import Explainer, has_gradients
from gxbench.graph.spaces import SpaceName
from gxbench.metrics.top_sets import TopFraction, TopSets
from gxbench.randomisation.base import RandomisationTest
from gxbench.randomisation.model_check import DEFAULT_TEST, model_check
from gxbench.randomisation.other_weights import ignores_weights
from gxbench.randomisation.run import as_test
from gxbench.report.audit_report import AuditReport
from gxbench.report.sequential import DEFAULT_CAP, until_decided
from gxbench.report.verdict import LEAST_OVERLAP, PASS_MARK
from gxbench.support.errors import InputError, checked
from gxbench.support.settings import Settings, Whole
from gxbench.tasks.task import Task
from gxbench.threats.threat import Budget, threat_named

_WORST_FIRST = ("unfaithful", "unreproducible", "fragile", "attackable", "inconclusive", "stable")


class _AuditSettings(Settings):
    budget: Budget
    threat: str
    seed: Whole
    top_fraction: TopFraction | None
    top_k: Annotated[Whole, Field(ge=1)] | None
    pass_mark: float = Field(gt=0, lt=1)


@torch.inference_mode(False)
def audit(
    model: nn.Module,
    data: Graphs,
    explainer: AnyExplainer = "pgexplainer",
    attack: str | Attack = "worst-case",
    budget: int | None = None,
    threat: str | None = None,
    targets: Targets = None,
    seed: int = 0,
    *,
    predicted_class: int | None = None,
    allowed: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None,
    featurise: Featurise | None = None,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    edge_fill: Mapping[str, float | Tensor] | None = None,
    top_fraction: float | None = None,
    top_k: int | None = None,
    pass_mark: float = PASS_MARK,
    certify: bool = False,
    limit: int = DEFAULT_LIMIT,
    sanity: str | None = "auto",
    device: Device = "cpu",
    workers: int | None = None,
    cluster: Any = None,
    checkpoint: str | Path | None = None,
) -> AuditReport:
    """Are the explanations of `targets` faithful, and do they stay so after reseeding, random edits and an attack?

    Args:
        threat: "mislead" aims at faithfulness; "paper" and "strict" at the overlap of top sets. "analogue" is
            "mislead" with a chemist's edits, and the default for graphs that carry `.smiles`.
        budget: the most edits for a target; by default 3, or 1 under "analogue".
        featurise: under "analogue", the function from a SMILES to a `Data` that made the graphs; by default PyG's
            `from_smiles`.
        data: one graph, or a list or dataset of graphs for a graph-level model.
        targets: node ids, graph numbers or links as pairs; a boolean mask; the size of a sample stratified by
            predicted class; None for all; or "auto", which adds targets until the verdict is decided, up to 512.
        predicted_class: keep only the targets for which the model predicts this class.
        allowed: `allowed(u, v, adding)` takes three arrays, node ids and booleans, and says which flips are
            possible at all. On an undirected graph it must hold for both orders of a pair.
        over: what the explanation scores, "edges", "nodes" or "features"; by default the first that the
            explainer offers, which for those built in is edges. Attacks flip edges either way. Both masks of a PyG
            explainer that has two are audited, and the report is that of the one with the worse verdict.
        task: how to read the model's output, for example `Task(threshold=0.03)` for one score,
            `Task(level="link")` or `Task(regression=True)`.
        call: `call(model, data)` returns the scores. By default `forward` gets the graph's attributes by name.
        edge_fill: the edge data of added edges, by name; by default the commonest category, or the mean.
        top_fraction: the share of the clean scope's edges that makes up an explanation's top set.
        top_k: a number of edges in its place. Without either, a top set is a quarter of the scope but at most 32.
        pass_mark: the faithfulness that the verdict asks for.
        certify: also mark each target as proved, broken or unknown, by trying every admissible graph of those
            that the attack left at or above the mark, until one breaks it or `limit` graphs are tried.
        sanity: the randomisation test to run on a sample of the targets, or None. "auto" is "smprt", but
            "mprt" under "analogue": atoms take no noise, and 50 noisy models would cost more than the attack.
        device: where the model runs, such as "cuda".
        workers: how many batches this machine works on at once; by default one for each core.
        cluster: the address of a Dask scheduler, or a Dask client or cluster, to run the batches on instead.
        checkpoint: a folder for finished batches. The same call goes on from them after it was killed.
    """
    arguments = dict(locals())
    threat, budget = threat_and_budget(data, threat, budget)
    sanity = sanity if sanity != "auto" else "mprt" if threat == "analogue" else DEFAULT_TEST
    given = {"budget": budget, "threat": threat, "seed": seed, "top_fraction": top_fraction}
    settings = checked("", _AuditSettings, given | {"top_k": top_k, "pass_mark": pass_mark})
    certify, limit = checked("certify", StrictBool, certify), checked("limit", Limit, limit)
    targets = Auto(DEFAULT_CAP) if isinstance(targets, str) and targets == "auto" else targets
    top_sets = TopSets.of(settings.top_fraction, settings.top_k)
    method, threat_model = as_explainer(explainer), threat_named(threat)
    if over is None and isinstance(method, PyGExplainer) and len(method.masks) > 1:
        return _worst({space: audit(**dict[str, Any](arguments, over=space)) for space in method.masks})
    mark = settings.pass_mark if threat_model.aim == "faithfulness" else LEAST_OVERLAP
    attack, question = as_attack(attack), Question(mark, limit, stop_at_break=True) if certify else None
    test, executor = None if sanity is None else as_test(sanity), Executor.of(workers, cluster, checkpoint)
    predictor, ids, truth = open_inputs(model, data, task, edge_fill, device, call, targets).explained_by(
        method, over
    )
    if isinstance(targets, Auto):
        return until_decided(
            lambda size: ids.target_names(
                ids.select(Sample(size, targets.among), predictor, settings.seed, predicted_class)
            ).tolist(),
            # The randomisation test takes a fixed number of targets, which the first look has.
            lambda some, first: audit(
                **dict[str, Any](arguments, targets=some, sanity=sanity if first else None)
            ),
            targets.size,
        )
    rows = ids.select(targets, predictor, settings.seed, predicted_class)
    bench = Bench(predictor, method, rows, settings.seed, truth, top_sets, None, True, executor)
    bench, ids, graphs = under_threat(threat, bench, ids, data, allowed, featurise)
    found, table = find(bench, attack, settings.budget, threat_model, ids, graphs, question)
    bench, unfitted, (outcome, *_), failures = found
    predictor, method = bench.predictor, bench.explainer
    with failures.open(altered_model=True) as log:
        table["ignores_weights"] = ignores_weights(bench, unfitted, table.status.to_numpy())
        checked_by = None if test is None else _add_model_check(table, bench, unfitted, test)
    # Both checks would take a failure for a change of the explanation.
    table.loc[
        np.isin(rows, [each.target for each in log]), table.columns.isin(["ignores_weights", "sanity"])
    ] = np.nan
    graph = predictor.graph
    return AuditReport(
        targets=ids.name(table),
        flips=ids.name(outcome.flips),
        edges=ids.name(outcome.edges),
        settings={
            **settings.model_dump(),
            "over": predictor.space.name,
            "aim": threat_model.aim,
            "explainer": method.name,
            "explainer_settings": method.model_dump(mode="json"),
            "attack": attack.name,
            "attack_settings": attack.model_dump(mode="json"),
            "adversarial": attack.adversarial and threat_model.checked,
            "thorough": attack.is_thorough(method, threat_model),
            "transferred": attack.needs_gradients and not has_gradients(method, predictor),
            "sanity": checked_by,
            **({"certificates": {"limit": limit, "one_seed_only": found.random}} if certify else {}),
            "failures": failures.summary(),
            "call": call is not None,
            "featurise": featurise is not None,
            "flip_rule": allowed is not None,
            "task": predictor.task.model_dump(mode="json"),
            **ids.describe(predictor, rows),
            "edge_fill": {name: values[-1].tolist() for name, values in predictor.edge_data.items()},
            "model": {"class": type(model).__name__, "depth": predictor.depth},
            "graph": {"nodes": graph.num_nodes, "arcs": len(graph.source), "directed": graph.directed},
            "class_names": getattr(data, "class_names", None),
            "hashes": hashes(predictor),
            "device": str(device),
            "versions": versions(),
        },
    )


def _worst(reports: Mapping[SpaceName, AuditReport]) -> AuditReport:
    """Of one explainer's masks. It keeps the verdict on each."""
    labels = {space: report.verdict.label for space, report in reports.items()}
    worst = reports[min(labels, key=lambda space: _WORST_FIRST.index(labels[space]))]
    worst.settings["masks"] = labels
    return worst


def _add_model_check(
    table: pd.DataFrame, bench: Bench, unfitted: Explainer, test: RandomisationTest
) -> dict[str, str] | None:
    """Add the column `sanity`, and say how to read it."""
    try:
        table["sanity"] = model_check(bench, unfitted, test)
    except ClusterError:
        raise
    except InputError as error:
        # Such as a layer that cannot be re-initialised. The attack's results still stand.
        warnings.warn(f"the {test.name} test was left out: {error}", stacklevel=4)
        return None
    return {"test": test.name, "better": "higher" if test.higher_is_better else "lower"}
