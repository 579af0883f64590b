"""A beam search over single flips, for an aim that can be measured for every candidate."""

from typing import NamedTuple

import numpy as np

from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.queries import admissible, query
from gxbench.attacks.common.selection import winners
from gxbench.attacks.common.shortlist import candidate_pool, trial_order
from gxbench.core.ragged import Ragged
from gxbench.support.seeds import derive

_FIRST_ROUND = 32
_QUERIES_FOR_A_BEAM = 256  # explainers that can afford fewer get one line of search


class _Tried(NamedTuple):
    """Admissible proposals with their `Scores`."""

    owner: np.ndarray
    flips: Ragged
    value: np.ndarray
    lead: np.ndarray

    @classmethod
    def nothing(cls) -> "_Tried":
        return cls(np.empty(0, np.int64), Ragged.empty(0), np.empty(0), np.empty(0))

    def plus(self, other: "_Tried") -> "_Tried":
        return _Tried(
            np.concatenate([self.owner, other.owner]),
            Ragged.stack([self.flips, other.flips]),
            np.concatenate([self.value, other.value]),
            np.concatenate([self.lead, other.lead]),
        )

    def lowest(self, problem: Problem) -> np.ndarray:
        values = problem.aim.unedited
        np.minimum.at(values, self.owner, self.value)
        return values

    def leaders(self, problem: Problem, count: int) -> list[Ragged]:
        """Each target's `count` most promising proposals. Equal scores count once: they are nearly always one set."""
        loss, found = self.value + self.lead, []
        for _ in range(count):
            found.append(winners(problem, self.owner, self.flips, loss))
            least = np.full(len(problem), np.inf)
            np.minimum.at(least, self.owner, loss)
            loss = np.where(loss <= least[self.owner] + 1e-6, np.inf, loss)
        return found


class Beam:
    """Step s extends each of the `width` best sets by one flip, then tries to replace each flip of the best one.

    Each such move explains at most `queries` edited graphs per target, and the very first twice as many. They are the
    admissible ones among a pool `pool` times as large. With under 256 queries, a step only extends the best set.
    """

    def __init__(self, problem: Problem, queries: int, pool: int, width: int) -> None:
        self.problem, self.queries, self.pool, self.width = problem, queries, pool, width
        self.sets = [Ragged.empty(len(problem))]

    def step(self, step: int, active: np.ndarray) -> tuple[Ragged, np.ndarray]:
        """The best set of `step` flips for each `active` target, and what it measures."""
        problem, queries, tried = self.problem, self.queries, _Tried.nothing()
        wide = queries >= _QUERIES_FOR_A_BEAM

        def move(flips: Ragged, *purpose: str | int) -> _Tried:
            turn = problem.with_budget(
                step * (active & (flips.sizes == step - 1) & (tried.lowest(problem) > problem.aim.floor))
            )
            seed = derive(problem.seed, "search", step, *purpose)
            return tried.plus(self._extend(turn, flips, 2 * queries if step == 1 else queries, seed))

        for index, flips in enumerate(self.sets):
            tried = move(flips, index)
        for drop in range(step if wide and step > 1 else 0):
            (leader,) = tried.leaders(problem, 1)
            tried = move(leader.where(leader.column != drop), "swap", drop)
        self.sets = tried.leaders(problem, self.width if wide else 1)
        return winners(problem, tried.owner, tried.flips, tried.value), tried.lowest(problem)

    def _extend(self, problem: Problem, flips: Ragged, queries: int, seed: int) -> _Tried:
        """Admissible ways to add one flip."""
        tried = _Tried.nothing()
        if not problem.budget.any():
            return tried
        pool = candidate_pool(problem, flips, self.pool * queries, seed)
        place, left = trial_order(problem, flips, pool, seed), np.full(len(problem), queries)
        start, stop = 0, min(_FIRST_ROUND, queries)
        # In growing rounds, since most targets fall to one of the first few candidates.
        while len(chosen := np.flatnonzero((place >= start) & (place < stop) & (left[pool.owner] > 0))):
            chosen = chosen[np.lexsort((place[chosen], pool.owner[chosen]))]
            owner = pool.owner[chosen]
            proposals = flips.take(owner).union(Ragged.singletons(pool.values[chosen]))
            rows = np.flatnonzero(admissible(problem, owner, proposals))
            rows = rows[np.arange(len(rows)) - np.searchsorted(owner[rows], owner[rows]) < left[owner[rows]]]
            owner, proposals = owner[rows], proposals.take(rows)
            tried = tried.plus(
                _Tried(owner, proposals, *query(problem, owner, proposals, np.ones(len(rows), bool)))
            )
            left = (left - np.bincount(owner, minlength=len(problem))) * (
                tried.lowest(problem) > problem.aim.floor
            )
            start, stop = stop, 2 * stop
        return tried
