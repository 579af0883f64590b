"""Random rewiring, the second baseline of the GXAttack paper."""

from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.pairs import choose, draw_pairs, permitted
from gxbench.core.ragged import Ragged
from gxbench.support.seeds import derive


class RandomRewiring(Attack):
    """`budget // 2` scope edges are each replaced by a new pair among the scope's nodes.

    A scope with too few edges or free pairs gets fewer. Nothing checks that the prediction is kept.
    """

    checked = False
    adversarial = False

    def propose(self, problem: Problem) -> Ragged:
        scopes, seed = problem.clean.explanations.scopes, derive(problem.seed, "rewire")
        removable = permitted(problem, scopes.edges)
        wanted = removable.sizes.clip(max=problem.budget // 2)
        added = draw_pairs(problem, scopes.nodes, scopes.nodes, wanted, seed, new_only=True, rounds=5)
        return added.union(choose(problem, removable, added.sizes, seed))
