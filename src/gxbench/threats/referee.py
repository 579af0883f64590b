"""Applies a threat model. Attacks only propose."""

import copy
from collections.abc import Callable

import numpy as np
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph
from gxbench.graph.scope import Scopes
from gxbench.metrics.clean_results import CleanResults
from gxbench.tasks.level import Level
from gxbench.tasks.node_level import NODES
from gxbench.tasks.task import Task
from gxbench.threats.threat import Threat

# (u, v, adding) -> which of these flips are possible at all. The arguments are arrays of one length.
FlipRule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Referee:
    """Says which flips and proposals are admissible for a batch of targets. `owner` indexes that batch."""

    def __init__(
        self,
        threat: Threat,
        graph: Graph,
        task: Task,
        clean: CleanResults,
        budget: np.ndarray,
        truth: Ragged | None = None,
        rule: FlipRule | None = None,
        level: Level = NODES,
    ) -> None:
        self.threat, self.budget, self._level = threat, budget, level
        self._graph, self._task, self._clean, self._rule = graph, task, clean, rule
        self._reasons = clean.top
        if truth is not None and threat.keeps_reasons:
            self._reasons = clean.top.union(truth.where(clean.edges.holds(truth)))

    def with_budget(self, budget: np.ndarray) -> "Referee":
        other = copy.copy(self)
        other.budget = budget
        return other

    def permits(self, owner: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """False for a flip that no admissible proposal can hold."""
        u, v = self._graph.ends(keys)
        permitted = (u != v) & (keys >= 0) & (self.budget[owner] > 0)
        permitted &= ~self._level.forbids(self._graph, self._clean.targets[owner], u, v)
        if self.threat.keeps_reasons:
            permitted &= self._reasons.find(owner, keys) < 0
            nodes = self._clean.explanations.scopes.nodes
            for place in range(self._level.centres):
                centre = nodes.values[nodes.ptr[owner] + place]
                permitted &= (u != centre) & (v != centre)
        if self._rule is not None and permitted.any():
            asked = np.flatnonzero(permitted)
            permitted[asked] = self._rule(u[asked], v[asked], ~self._graph.has(keys[asked]))
        return permitted

    def admits(self, owner: np.ndarray, scopes: Scopes, output: Tensor) -> np.ndarray:
        """Which proposals are admissible, given their scopes and their targets' outputs."""
        if not self.threat.checked:
            return np.ones(len(owner), bool)
        clean, task, flips = self._clean, self._task, scopes.variants.flips
        shift = task.shift(clean.output[owner], output, clean.labels[owner])
        admitted = (task.kept(clean.output[owner], output) & (shift <= self.threat.max_shift)).numpy()
        admitted &= (flips.sizes <= self.budget[owner]) & (scopes.items.sizes >= clean.k[owner])
        admitted &= flips.count(~self.permits(owner[flips.owner], flips.values)) == 0
        if self.threat.keeps_reasons:
            reasons = self._reasons.take(owner)
            admitted &= reasons.count(~(scopes.edges.holds(reasons) | scopes.items.holds(reasons))) == 0
        return admitted
