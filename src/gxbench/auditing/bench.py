"""Run attacks on many targets, batch by batch."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from gxbench.attacks.common.aims import Aim, CosineAim, FaithfulnessAim
from gxbench.attacks.common.base import Attack, Problem
from gxbench.auditing.certificates.edit_space import EditSpace
from gxbench.auditing.certificates.flips import FlipSpace
from gxbench.auditing.faithfulness_rows import status_under
from gxbench.auditing.measuring import measure_flips
from gxbench.auditing.rechecking import borne_out
from gxbench.auditing.reported import reported_graphs
from gxbench.auditing.rows import stacked, target_rows
from gxbench.auditing.subject import Subject
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import ONE_MACHINE, Executor
from gxbench.explainers.common.base import Explainer, RelaxableExplainer, has_gradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.graph import Variants
from gxbench.graph.truth import Truth
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.top_sets import TopSets
from gxbench.support.errors import InputError
from gxbench.support.failures import FAILED
from gxbench.support.seeds import derive
from gxbench.threats.referee import FlipRule, Referee
from gxbench.threats.threat import THREATS, Threat


class Outcome(NamedTuple):
    targets: pd.DataFrame
    flips: pd.DataFrame
    edges: Any = None  # a table of the explanations before and after, if they were asked for


@dataclass(eq=False)
class Bench:
    """A model, a fitted explainer and a fixed list of targets, on which attacks are run and replayed."""

    predictor: Predictor
    explainer: Explainer
    targets: np.ndarray
    seed: int
    truth: Truth | None = None
    top_sets: TopSets = field(default_factory=TopSets.of_the_paper)
    rule: FlipRule | None = None
    measures_faithfulness: bool = False
    executor: Executor = ONE_MACHINE
    # What does not depend on the explainer, where several benches share it.
    levels: Faithfulness | None = None  # of the targets' clean scopes; only chance and the ceiling are read
    stand_in: RelaxableExplainer | None = None  # fitted; see `relaxable`
    _clean_results: dict[int, CleanResults] = field(default_factory=dict, init=False)
    _stand_in: RelaxableExplainer | None = field(default=None, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __reduce__(self) -> tuple:
        """What a worker needs, and all that a result depends on."""
        return Bench, (
            self.predictor,
            self.explainer,
            self.targets,
            self.seed,
            self.truth,
            self.top_sets,
            self.rule,
            self.measures_faithfulness,
            ONE_MACHINE,
            self.levels,
            self.stand_in,
        )

    @property
    def subject(self) -> Subject:
        return Subject(self.predictor, self.explainer, self.seed)

    def attack(
        self,
        attack: Attack,
        budget: int | np.ndarray,
        threat: Threat = THREATS["paper"],
        *,
        with_edges: bool = False,
    ) -> Outcome:
        """`budget` is one number, or one for each target."""
        return self.attack_at(attack, [budget], threat, with_edges=with_edges)[0]

    def attack_at(
        self, attack: Attack, budgets: Sequence[int | np.ndarray], threat: Threat, *, with_edges: bool = False
    ) -> list[Outcome]:
        """One outcome for each of the rising `budgets`. An attack may share work between them."""
        if threat.edits_molecules:
            raise InputError("threat: analogue edits molecules, which only an audit of a list of them can do")
        per_target = [np.broadcast_to(budget, len(self.targets)).astype(np.int64) for budget in budgets]
        predictor, threat = self.predictor, threat if attack.checked else THREATS["none"]

        def work(batch: slice, clean: CleanResults) -> Tables:
            limits = [budget[batch] * (status_under(threat, clean) == "ok") for budget in per_target]
            referee = self._referee(threat, clean, limits[-1])
            meter = self.subject.meter(clean)
            problem = Problem(
                predictor,
                self.explainer,
                self.relaxable,
                clean,
                referee,
                self.seed,
                aim_of(threat, clean, meter),
            )
            tables: dict[str, pd.DataFrame] = {}
            for level, (limit, flips) in enumerate(
                zip(limits, attack.propose_at(problem, limits), strict=True)
            ):
                checked = borne_out(self.subject, referee.with_budget(limit), clean, flips, meter)
                measured = measure_flips(self.subject, clean, *checked, meter, self.truth, with_edges)
                status = measured["targets"].status
                measured["targets"]["status"] = status.where(status == FAILED, status_under(threat, clean))
                tables |= {f"{name} {level}": table for name, table in measured.items()}
            return tables

        tables = self.map(work, attack.name)
        return [
            Outcome(*(tables.get(f"{name} {level}") for name in Outcome._fields))
            for level in range(len(budgets))
        ]

    def replay(self, flips: Ragged, *, with_edges: bool = False) -> Outcome:
        """Measure flips that were found elsewhere, one row for each target. Nothing checks them."""

        def work(batch: slice, clean: CleanResults) -> Tables:
            variants = Variants(clean.targets, flips.take(batch))
            output = self.predictor.plain_output(variants)
            return measure_flips(
                self.subject, clean, variants.flips, output, self.subject.meter(clean), self.truth, with_edges
            )

        return Outcome(**self.map(work, f"{self.explainer.name}, replay"))

    def reseeded(self) -> pd.DataFrame:
        """The noise floor: the rows of an "attack" that only changes the explainer's seed, refitting included."""
        predictor, seed = self.predictor, derive(self.seed, "reseeded")
        other = self.explainer.fit(predictor, seed)

        def work(batch: slice, clean: CleanResults) -> Tables:
            again = other.ranked(predictor, clean.explanations.scopes, clean.labels, seed)
            return {"rows": target_rows(predictor, clean, again, clean.output, self.truth)}

        return self.map(work, f"{self.explainer.name}, reseeded")["rows"]

    def atom_order(self) -> pd.DataFrame:
        """A control with a row for each target, which only molecules have."""
        return pd.DataFrame()

    def edit_space(self, clean: CleanResults, budget: int, threat: Threat) -> EditSpace:
        """All that an attack on this batch could propose."""
        referee = self._referee(threat, clean, np.full(len(clean.targets), budget))
        return FlipSpace(
            self.subject, clean, referee, lambda: aim_of(threat, clean, self.subject.meter(clean))
        )

    def reported(self, outcome: Outcome) -> Variants:
        """The variants of the predictor's graph behind an outcome that has its edges."""
        return reported_graphs(self.predictor.graph, self.targets, outcome.flips, outcome.edges)

    def held(self, outcome: Outcome, graphs: Sequence[Data]) -> Predictor:
        """`predictor.held_to` any other graphs behind an outcome."""
        return self.predictor

    def _referee(self, threat: Threat, clean: CleanResults, budget: np.ndarray) -> Referee:
        predictor = self.predictor
        truth = None if self.truth is None else self.truth.edges.take(clean.targets)
        return Referee(
            threat, predictor.graph, predictor.task, clean, budget, truth, self.rule, predictor.level
        )

    def relaxable(self) -> RelaxableExplainer:
        """What gradient attacks attack: the explainer, or a PGExplainer if it offers no gradients."""
        if has_gradients(self.explainer, self.predictor):
            return self.explainer
        with self._lock:
            if self._stand_in is None:
                self._stand_in = self.stand_in or PGExplainer().fit(self.predictor, self.seed)
        return self._stand_in

    def map(self, work: Callable[[slice, CleanResults], Tables], label: str) -> dict[str, pd.DataFrame]:
        """Join the tables of `work` on each batch of targets with its clean baseline, which is computed once."""

        def with_clean_results(batch: slice) -> Tables:
            if batch.start not in self._clean_results:
                self._clean_results[batch.start] = self.subject.clean(
                    self.targets[batch],
                    self.top_sets,
                    with_faithfulness=self.measures_faithfulness,
                    levels=self.levels and self.levels.take(batch),
                )
            return work(batch, self._clean_results[batch.start])

        batches = self.predictor.batches(self.targets, 0.25 if self.measures_faithfulness else 1)
        return stacked(
            self.executor.map(with_clean_results, batches, label, thread_safe=self.explainer.thread_safe)
        )


def aim_of(threat: Threat, clean: CleanResults, meter: FaithfulnessMeter) -> Aim:
    if threat.aim != "faithfulness":
        return CosineAim(clean, threat.aim)
    if clean.faithfulness is None:
        raise InputError("threat: mislead aims at faithfulness, which this study does not measure")
    return FaithfulnessAim(clean, clean.faithfulness, meter)
