"""Random flipping, the first baseline of the GXAttack paper."""

from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.pairs import draw_pairs
from gxbench.core.ragged import Ragged
from gxbench.support.seeds import derive


class RandomFlipping(Attack):
    """`budget` pairs drawn uniformly from the whole graph. Nothing checks that the prediction is kept."""

    checked = False
    adversarial = False

    def propose(self, problem: Problem) -> Ragged:
        return draw_pairs(problem, None, None, problem.budget, derive(problem.seed, "flip"), rounds=5)
