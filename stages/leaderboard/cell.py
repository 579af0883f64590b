"""One explainer on one task: a row for each model and target."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gxbench.attacks.common.base import Attack
from gxbench.attacks.local import LocalFlipping
from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.auditing.analogue_bench import threat_and_budget
from gxbench.auditing.bench import Bench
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
            clean = [self.executor.once(partial(clean_tables, each, each is benches[0])) for each in benches]
        except InputError as refusal:
            return pd.DataFrame({"status": [str(refusal)], "effort": ["none"]})
        rows = pd.concat(
            [each["rows"].assign(model=number) for number, each in enumerate(clean)], ignore_index=True
        )
        rows["agreement"] = agreement(clean).ravel()
        return self._with_attacks(rows, systems, benches)

    def _with_attacks(self, rows: pd.DataFrame, systems: list[System], benches: list[Bench]) -> pd.DataFrame:
        effort, molecules = self.effort, systems[0].task.of_molecules
        name, budget = threat_and_budget(systems[0].data, None, None if molecules else effort.budget)
        threat, blind = THREATS[name], LocalFlipping(beta=0)
        usual = Search().queries_for(self.explainer, threat)
        passes = rows.faithfulness_clean.mean() >= effort.pass_mark
        dear = rows.evaluations.mean() >= effort.dear
        level = "default" if passes else "random" if dear else "reduced"
        reduced = Search(queries=max(1, usual // effort.reduction))
        attack = {"default": WorstCase(), "reduced": reduced, "random": blind}[level]
        attacked = self._attacked(systems, benches, attack, budget, threat)
        rows["faithfulness_attacked"] = attacked.faithfulness_attacked.fillna(FLOOR)

        if not molecules:
            strict = blind if level == "random" else reduced
            # Another bench would explain the clean graphs again.
            cheaper = [each if dear else replace(each, measures_faithfulness=False) for each in benches]
            attacked = self._attacked(systems, cheaper, strict, budget, THREATS["strict"])
        rows["cosine_shared"] = attacked.cosine_shared.fillna(0)

        if passes and rows.faithfulness_attacked.mean() >= effort.pass_mark:
            factor, count = effort.convergence.factor, effort.convergence.targets
            few = [
                system.bench(bench.explainer, count) for system, bench in zip(systems, benches, strict=True)
            ]
            longer = self._attacked(systems, few, WorstCase(queries=factor * usual), budget, threat)
            chosen = rows.target.isin(few[0].targets)
            rows.loc[chosen, "faithfulness_longer"] = longer.faithfulness_attacked.fillna(FLOOR).to_numpy()
        return rows.assign(effort=level, budget=budget)

    def _attacked(
        self, systems: list[System], benches: list[Bench], attack: Attack, budget: int, threat: Threat
    ) -> pd.DataFrame:
        parts = [
            self.executor.once(partial(_held_attack, system, bench, attack, budget, threat))["rows"]
            for system, bench in zip(systems, benches, strict=True)
        ]
        return pd.concat(parts, ignore_index=True)


def _held_attack(system: System, bench: Bench, attack: Attack, budget: int, threat: Threat) -> Tables:
    """As in an audit, the engine's shortcuts are held to the plain model on the graphs that are reported."""
    outcome, predictor = bench.attack(attack, budget, threat, with_edges=True), bench.predictor
    if (held := predictor.held_to(bench.reported(outcome))) is predictor:
        held = bench.held(outcome, system.data)
    if held is not predictor:
        raise ShortcutFailed(replace(system, predictor=held))
    return {
        "rows": outcome.targets.reindex(columns=["faithfulness_attacked", "cosine_shared"]).astype(np.float64)
    }
