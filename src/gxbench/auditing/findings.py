"""The attack and its controls, repeated until every shortcut holds on what they found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
from torch_geometric.data import Data

from gxbench.adapters.outside import OutsideExplainer
from gxbench.attacks.common.base import Attack
from gxbench.auditing.analogue_bench import AnalogueBench
from gxbench.auditing.bench import Bench, Outcome
from gxbench.auditing.controls import controls
from gxbench.auditing.failure_log import FailureLog
from gxbench.auditing.molecule_truths import best_matching_columns
from gxbench.auditing.reported import reported_graphs
from gxbench.auditing.targets import NodeIds
from gxbench.explainers.common.base import Explainer
from gxbench.support.progress import step
from gxbench.threats.threat import Threat


class Findings(NamedTuple):
    bench: Bench  # with the fitted explainer and the shortcuts that held
    unfitted: Explainer
    outcome: Outcome
    table: pd.DataFrame  # the outcome's targets, with the controls
    failures: FailureLog


def find(
    unfitted: Bench, attack: Attack, budget: int, threat: Threat, ids: NodeIds, graphs: Sequence[Data]
) -> Findings:
    """`unfitted` is a bench whose explainer is still to be fitted. `graphs` is empty below graph level."""
    predictor, explainer, targets = unfitted.predictor, unfitted.explainer, unfitted.targets
    with step(f"fitting {explainer.name}"):
        fitted = explainer.fit(predictor, unfitted.seed)
    bench, failures = replace(unfitted, explainer=fitted), FailureLog(fitted.name, predictor, ids, targets)
    with failures.open():
        outcome = bench.attack(attack, budget, threat, with_edges=True)
        flips = outcome.flips[:0] if threat.edits_molecules else outcome.flips  # an analogue is another graph
        reported = reported_graphs(predictor.graph, targets, flips, outcome.edges)
        held = predictor.held_to(reported)
        if isinstance(bench, AnalogueBench) and held is predictor:
            held = bench.held(outcome, graphs)
        if isinstance(fitted, OutsideExplainer) and not fitted.holds_on(predictor, reported):
            explainer = explainer.model_copy(update={"crop": False})
        elif held is predictor:
            table = pd.concat([outcome.targets, controls(bench, budget, threat)], axis=1)
            if isinstance(bench, AnalogueBench):
                table = table.join(bench.atom_order())
            table = table.join(best_matching_columns(bench, graphs)) if graphs else table
            return Findings(bench, explainer, outcome, table, failures)
    return find(replace(unfitted, predictor=held, explainer=explainer), attack, budget, threat, ids, graphs)
