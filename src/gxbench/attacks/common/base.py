"""The attack interface."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gxbench.attacks.common.aims import Aim
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer, RelaxableExplainer
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.support.settings import Method
from gxbench.threats.referee import Referee
from gxbench.threats.threat import Threat


@dataclass(frozen=True, eq=False)
class Problem:
    """A batch of targets to attack. It holds no ground truth."""

    predictor: Predictor
    explainer: Explainer
    relaxable: Callable[[], RelaxableExplainer]  # the explainer if it has gradients, else a fitted stand-in
    clean: CleanResults
    referee: Referee
    seed: int
    aim: Aim

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def targets(self) -> np.ndarray:
        return self.clean.targets

    @property
    def homes(self) -> np.ndarray:
        """A node of each target. Flips stay in its part of the graph."""
        nodes = self.clean.explanations.scopes.nodes
        return nodes.values[nodes.ptr[:-1]]

    @property
    def budget(self) -> np.ndarray:
        return self.referee.budget

    def with_budget(self, budget: np.ndarray) -> "Problem":
        return replace(self, referee=self.referee.with_budget(budget))

    def variants(self, owner: np.ndarray, flips: Ragged) -> Variants:
        return Variants(self.targets[owner], flips)

    def runs(self, owner: np.ndarray, edges: int) -> list[slice]:
        """Split proposals for the targets `owner` into runs with about `edges` scope edges."""
        sizes = np.maximum(self.clean.edges.sizes, self.clean.items.sizes)
        return self.predictor.batching.runs(self.targets[owner], sizes[owner], edges)


class Attack(Method):
    """Proposes flips. Its fields are its hyperparameters; the budget and the threat model come with the problem."""

    checked: ClassVar[bool] = True  # does the runner hold its proposals to the threat model?
    adversarial: ClassVar[bool] = True  # False for the random controls
    needs_gradients: ClassVar[bool] = False  # does it attack `problem.relaxable()` alone?

    def is_thorough(self, explainer: Explainer, threat: Threat) -> bool:
        """Whether its failure is evidence that an explanation is stable."""
        return False

    @abstractmethod
    def propose(self, problem: Problem) -> Ragged:
        """For each target, the sorted keys of the edges to flip."""

    def propose_at(self, problem: Problem, budgets: Sequence[np.ndarray]) -> list[Ragged]:
        """A proposal for each of the rising `budgets`. Override it where they can share work."""
        return [self.propose(problem.with_budget(budget)) for budget in budgets]
