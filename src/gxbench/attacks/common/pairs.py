"""Seeded draws of node pairs for each target."""

import numpy as np

from gxbench.attacks.common.base import Problem
from gxbench.core.ragged import Ragged, distinct
from gxbench.support.seeds import below, derive, uniform


def choose(problem: Problem, pool: Ragged, counts: np.ndarray | int, seed: int) -> Ragged:
    """Up to `counts` of each target's `pool`, uniformly and without replacement."""
    ranks = pool.rank(uniform(seed, problem.targets[pool.owner], pool.values))
    return pool.where(ranks < np.broadcast_to(counts, len(pool))[pool.owner])


def permitted(problem: Problem, keys: Ragged) -> Ragged:
    return keys.where(problem.referee.permits(keys.owner, keys.values))


def draw_pairs(
    problem: Problem,
    left: Ragged | None,
    right: Ragged | None,
    counts: np.ndarray | int,
    seed: int,
    *,
    new_only: bool = False,
    rounds: int = 1,
) -> Ragged:
    """Up to `counts` distinct permitted pairs per target, each with one end in `left` and one in `right`.

    Those are pools of nodes per target; None is the target's whole graph. Each of up to `rounds` draws four times
    as many as the one before, for the targets that are still short.
    """
    graph, counts = problem.predictor.graph, np.broadcast_to(counts, len(problem))
    tries = counts * graph.draws_a_pair
    for pool in (left, right):
        if pool is not None:
            tries[pool.sizes == 0] = 0
    for _ in range(rounds):
        draws = Ragged.counting(tries)
        u, v = (
            _draw_nodes(problem, pool, draws, derive(seed, side)) for side, pool in enumerate((left, right))
        )
        u, v = graph.drawn_ends(
            u, v, uniform(derive(seed, "turn"), problem.targets[draws.owner], draws.values)
        )
        keys = graph.possible_key(u, v, uniform(derive(seed, "relation"), u, v))
        usable = problem.referee.permits(draws.owner, keys) & ~(new_only & graph.has(keys))
        first = np.zeros(len(keys), bool)
        first[distinct(keys.clip(min=0), draws.owner, first=True)] = True
        found = Ragged(keys, draws.ptr).where(usable & first)
        if not (short := found.sizes < counts).any():
            break
        tries = np.where(short, 4 * tries, tries)
    found = found.where(found.column < counts[found.owner])
    return Ragged.sets(found.values, found.owner, len(problem))


def _draw_nodes(problem: Problem, pool: Ragged | None, draws: Ragged, seed: int) -> np.ndarray:
    keys = problem.targets[draws.owner], draws.values
    if pool is None:
        return problem.predictor.graph.any_partner(problem.homes[draws.owner], uniform(seed, *keys))
    return pool.values[pool.ptr[draws.owner] + below(pool.sizes[draws.owner], seed, *keys)]
