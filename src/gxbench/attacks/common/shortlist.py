"""Which single flips a discrete search should try, the most promising first."""

import numpy as np
import torch

from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.pairs import choose, draw_pairs, permitted
from gxbench.core.ragged import Ragged
from gxbench.explainers.common.base import has_gradients
from gxbench.support.seeds import derive, uniform


def candidate_pool(problem: Problem, flips: Ragged, size: int, seed: int) -> Ragged:
    """About `size` permitted pairs per target that are not among its `flips`; all of them in a small graph."""
    predictor, graph = problem.predictor, problem.predictor.graph
    small = graph.has_few_pairs(problem.homes, 4 * size)
    listed = graph.pairs_beside(problem.homes[small])
    pool = permitted(problem, Ragged.sets(listed.values, np.flatnonzero(small)[listed.owner], len(problem)))
    if not small.all():
        # One hop beyond the scope, since those edges set the degrees and embeddings of its outer nodes.
        around = predictor.scopes(problem.variants(np.arange(len(problem)), flips), beyond=1)
        nodes, share = around.nodes, -(-size // 4) * ~small
        inside, near = nodes.where(around.hop <= predictor.depth), nodes.where(around.hop <= 1)
        centre = inside if problem.referee.threat.keeps_reasons else nodes.where(around.hop == 0)
        edges = around.edges.where(around.hop[around.ends].min(0) <= predictor.depth)
        pool = pool.union(choose(problem, permitted(problem, edges), share, derive(seed, "edges")))
        for index, (left, right) in enumerate(
            [(centre, None), (near, None), (inside, None), (inside, inside)]
        ):
            pool = pool.union(draw_pairs(problem, left, right, share, derive(seed, index)))
    return pool.where(~flips.holds(pool))


def trial_order(problem: Problem, flips: Ragged, pool: Ragged, seed: int) -> np.ndarray:
    """Each pair's place in the order of trial, from 0.

    The order alternates between the steepest gradients and random picks, since a gradient at weight 0 cannot
    see the edges that an addition would bring into the scope.
    """
    at_random = pool.rank(uniform(seed, problem.targets[pool.owner], pool.values))
    if not len(pool.values):
        return at_random
    return pool.rank(np.minimum(2 * pool.rank(-_slopes(problem, flips, pool)), 2 * at_random + 1))


def _slopes(problem: Problem, flips: Ragged, pool: Ragged) -> np.ndarray:
    """How fast each flip closes the top set's lead or, for an explainer without gradients, moves the model."""
    predictor, clean, explainer = problem.predictor, problem.clean, problem.explainer
    variants = problem.variants(np.arange(len(problem)), flips)
    weights = torch.from_numpy(predictor.graph.has(pool.values)).to(clean.output.dtype).requires_grad_()
    with torch.enable_grad():
        if not has_gradients(explainer, predictor):
            score = predictor.task.score(predictor.compile(variants, pool)(weights).output, clean.labels)
            return torch.autograd.grad(score.sum(), weights)[0].abs().nan_to_num().numpy()
        scopes = predictor.scopes(variants, pool)
        _, importance = explainer.relax(predictor, scopes, clean.labels)(weights)
        place = clean.edges.find(scopes.edges.owner, scopes.edges.values)
        rank, k = clean.ranks[place], clean.k[scopes.edges.owner]
        side = torch.from_numpy((place >= 0) * np.select([rank < k, rank < 2 * k], [1.0, -1.0], 0))
        (gradient,) = torch.autograd.grad((side * explainer.evenly(importance)).sum(), weights)
    return (gradient * (2 * weights.detach() - 1)).nan_to_num().numpy()
