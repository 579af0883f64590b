"""Local flipping: the fair control for GXAttack."""

import numpy as np
from pydantic import Field

from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.candidates import draw_candidates
from gxbench.attacks.common.objective import Objective
from gxbench.core.ragged import Ragged
from gxbench.support.seeds import derive, uniform


class LocalFlipping(Attack):
    """GXAttack without its gradient steps.

    Each of `samples` proposals is `budget` pairs drawn uniformly from GXAttack's first block of candidates.
    The admissible one with the best objective is kept.
    """

    needs_gradients = True
    adversarial = False

    beta: float = Field(default=0.1, ge=0)
    candidates: int = Field(default=192, ge=4, le=100_000)
    samples: int = Field(default=10, ge=1, le=100_000)

    def propose(self, problem: Problem) -> Ragged:
        block = draw_candidates(problem, self.candidates, derive(problem.seed, "block", 0))
        owner, sample = np.divmod(np.arange(len(problem) * self.samples), self.samples)
        keys = block.take(owner)
        draws = uniform(
            derive(problem.seed, "local"), problem.targets[owner][keys.owner], sample[keys.owner], keys.values
        )
        proposals = keys.where(keys.rank(draws) < problem.budget[owner][keys.owner])
        return Objective(problem, self.beta).best_admissible(owner, proposals)
