"""One explainer on one task: a row for each model and target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gxbench.attacks.common.base import Attack
from gxbench.attacks.local import LocalFlipping
from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.auditing.analogue_bench import AnalogueBench, threat_and_budget
from gxbench.auditing.bench import Bench
from gxbench.auditing.reported import reported_graphs
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import Executor
from gxbench.explainers.common.base import Explainer
from gxbench.support.errors import InputError
from gxbench.threats.threat import THREATS, Threat
from stages.leaderboard.clean import agreement, clean_tables
from stages.leaderboard.settings import FLOOR, Effort
from stages.leaderboard.systems import System


class ShortcutFailed(Exception):
    """It holds the system on a slower route, with which the cell must start again."""


@dataclass(frozen=True)
class Cell:
    explainer: Explainer  # not yet fitted
    effort: Effort
    searched: bool  # may the attack query the explainer even if it is under the pass mark?
    executor: Executor  # its checkpoint keeps each model's finished steps

    def rows(self, systems: list[System]) -> pd.DataFrame:
        """If the method does not allow the task, one row whose `status` says why."""
        try:
            return self._rows(systems)
        except ShortcutFailed as failure:
            (held,) = failure.args
            return self.rows([held if each.seed == held.seed else each for each in systems])

    def _rows(self, systems: list[System]) -> pd.DataFrame:
        try:
            self.explainer.require(systems[0].predictor)
            benches = [each.bench(self.explainer.fit(each.predictor, each.seed)) for each in systems]
            clean = [self._once(clean_tables, each, each is benches[0]) for each in benches]
        except InputError as refusal:
            return pd.DataFrame({"status": [str(refusal)], "effort": ["none"]})
        rows = pd.concat(
            [each["rows"].assign(model=number) for number, each in enumerate(clean)], ignore_index=True
        )
        rows["agreement"] = agreement(clean).ravel()

        molecules = systems[0].task.of_molecules
        name, budget = threat_and_budget(systems[0].data, None, None if molecules else self.effort.budget)
        threat = THREATS[name]
        usual = Search().queries_for(self.explainer, threat)
        passes = rows.faithfulness_clean.mean() >= self.effort.pass_mark
        effort = "default" if passes else "reduced" if self.searched else "random"
        attack = {
            "default": WorstCase(),
            "reduced": Search(queries=max(1, usual // self.effort.reduction)),
            "random": LocalFlipping(beta=0),
        }[effort]
        attacked = self._attacked(systems, benches, attack, budget, threat)
        explained = rows.status == "ok"
        rows["faithfulness_attacked"] = attacked.faithfulness_attacked.fillna(FLOOR)
        if not molecules:
            strict = (
                Search(queries=min(usual, self.effort.strict_queries))
                if self.searched
                else LocalFlipping(beta=0)
            )
            cheaper = [replace(each, measures_faithfulness=False) for each in benches]
            attacked = self._attacked(systems, cheaper, strict, budget, THREATS["strict"])
        rows["cosine_shared"] = attacked.cosine_shared.fillna(0)

        if passes and rows.faithfulness_attacked.mean() >= self.effort.pass_mark:
            factor, count = self.effort.convergence.factor, self.effort.convergence.targets
            few = [
                system.bench(bench.explainer, count) for system, bench in zip(systems, benches, strict=True)
            ]
            longer = self._attacked(systems, few, WorstCase(queries=factor * usual), budget, threat)
            chosen = explained.index[rows.target.isin(few[0].targets)]
            rows.loc[chosen, "faithfulness_longer"] = longer.faithfulness_attacked.fillna(FLOOR).to_numpy()
        return rows.drop(columns="label").assign(effort=effort, budget=budget)

    def _attacked(
        self, systems: list[System], benches: list[Bench], attack: Attack, budget: int, threat: Threat
    ) -> pd.DataFrame:
        parts = [
            self.executor.once(partial(_held_attack, system, bench, attack, budget, threat))["rows"]
            for system, bench in zip(systems, benches, strict=True)
        ]
        return pd.concat(parts, ignore_index=True)

    def _once(self, work: Callable[..., Tables], *arguments: object) -> Tables:
        return self.executor.once(partial(work, *arguments))


def _held_attack(system: System, bench: Bench, attack: Attack, budget: int, threat: Threat) -> Tables:
    """As in an audit, the engine's shortcuts are held to the plain model on the graphs that are reported."""
    outcome, predictor = bench.attack(attack, budget, threat, with_edges=True), bench.predictor
    flips = outcome.flips[:0] if threat.edits_molecules else outcome.flips
    held = predictor.held_to(reported_graphs(predictor.graph, bench.targets, flips, outcome.edges))
    if isinstance(bench, AnalogueBench) and held is predictor:
        held = bench.held(outcome, system.data)
    if held is not predictor:
        raise ShortcutFailed(replace(system, predictor=held))
    return {
        "rows": outcome.targets.reindex(columns=["faithfulness_attacked", "cosine_shared"]).astype(np.float64)
    }
