"""The strongest admissible result of a suite of attacks."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from gxbench.attacks import deduction, gxattack, loss, search
from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.queries import best_of
from gxbench.attacks.common.selection import winners
from gxbench.core.ragged import Ragged
from gxbench.explainers.common.base import Explainer
from gxbench.support.progress import portions
from gxbench.threats.threat import Threat

_USUAL_COSTS = (12, 1, 1, 1)  # of the members, for the estimate of the time left


class WorstCase(Attack):
    """Per target, the proposal with the lowest figure, and then the fewest flips.

    Suite 1 is `search`, `gxattack`, `loss` and `deduction`. Figures compare only within one version, so a
    change to its members or their defaults needs a new one. Later members skip targets that are at the floor.
    """

    version: Literal[1] = 1
    queries: int | None = Field(default=None, ge=1, le=1_000_000)  # of `search`

    def is_thorough(self, explainer: Explainer, threat: Threat) -> bool:
        return search.Search(queries=self.queries).is_thorough(explainer, threat)

    def propose(self, problem: Problem) -> Ragged:
        return self.propose_at(problem, [problem.budget])[0]

    def propose_at(self, problem: Problem, budgets: Sequence[np.ndarray]) -> list[Ragged]:
        suite = (
            search.Search(queries=self.queries),
            loss.LossAttack(),
            deduction.DeductionAttack(),
            gxattack.GXAttack(),
        )
        count, owner = len(problem), np.tile(np.arange(len(problem)), 3)
        best, lowest = [Ragged.empty(count)] * len(budgets), np.tile(problem.aim.unedited, (len(budgets), 1))
        for attack in portions(suite, _USUAL_COSTS):
            left = [
                budget * (value > problem.aim.floor) for budget, value in zip(budgets, lowest, strict=True)
            ]
            if not np.any(left):
                break
            for level, proposal in enumerate(
                attack.propose_at(problem.with_budget(np.max(left, axis=0)), left)
            ):
                proposal, value = best_of(problem.with_budget(budgets[level]), [proposal], lowest[level])
                # What a smaller budget achieved is open to a larger one too.
                below = max(level - 1, 0)
                rivals = Ragged.stack([best[level], best[below], proposal])
                values = np.stack([lowest[level], lowest[below], value])
                best[level], lowest[level] = (
                    winners(problem, owner, rivals, values.ravel(), rivals.sizes),
                    values.min(0),
                )
        return best
