"""The block of pairs that an attack considers, biased toward those that can matter."""

import numpy as np

from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.pairs import choose, draw_pairs, permitted
from gxbench.core.ragged import Ragged
from gxbench.support.seeds import derive, uniform


def draw_candidates(problem: Problem, size: int, seed: int) -> Ragged:
    """About `size` permitted pairs per target, as sorted keys.

    A quarter each: edges of the scope, the nearest first; pairs that join the target to any node; pairs that
    join a neighbour to any node; and pairs within the scope. Where the target may not be touched, any scope
    node stands in for it.
    """
    scopes, share = problem.clean.explanations.scopes, -(-size // 4)
    nodes = scopes.nodes
    centre = nodes.where(~scopes.central if problem.referee.threat.keeps_reasons else scopes.hop == 0)
    near = nodes.where(scopes.hop <= 2)
    inner_edges = scopes.edges.where(scopes.hop[scopes.ends].min(0) <= 1)
    parts = [
        choose(problem, permitted(problem, inner_edges), share, derive(seed, "edges")),
        draw_pairs(problem, centre, None, share, derive(seed, "centre")),
        draw_pairs(problem, nodes.where(scopes.hop == 1), None, share, derive(seed, "neighbours")),
        draw_pairs(problem, near, nodes, share, derive(seed, "scope")),
    ]
    values, owner = (np.concatenate([getattr(part, name) for part in parts]) for name in ("values", "owner"))
    return Ragged.sets(values, owner, len(problem))


def wide_candidates(problem: Problem, size: int, seed: int) -> Ragged:
    """Every permitted pair that touches the target, and about `size` that join a scope node to any node."""
    graph = problem.predictor.graph
    scopes = problem.clean.explanations.scopes
    anchors = scopes.nodes.where(scopes.hop == 0)
    partners = graph.partners(anchors.values)
    u, v, ptr = partners.values, anchors.values[partners.owner], partners.ptr[anchors.ptr]
    draws = uniform(problem.seed, u, v)
    inward = permitted(problem, Ragged(graph.possible_key(u, v, draws), ptr))
    outward = permitted(problem, Ragged(graph.possible_key(v, u, draws), ptr))
    return inward.union(outward).union(draw_pairs(problem, scopes.nodes, None, size, seed))
