"""A search by mutation and selection, for an aim whose gradient says little and whose flips work only together."""

import numpy as np

from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.mutations import mutated
from gxbench.attacks.common.queries import best_of, query
from gxbench.core.ragged import Ragged, offsets
from gxbench.support.progress import portions
from gxbench.support.seeds import derive, uniform

_SURVIVORS, _FINALISTS = 32, 3
_USUAL_PARENT = 4  # its mean place among the survivors
_ROUNDS = (4, 8, 16)  # with one flip, with two, and with each further one


def rounds(size: int) -> int:
    return _ROUNDS[min(size, len(_ROUNDS)) - 1]


class Evolution:
    """For each target, the sets of flips that are guessed to do the most, the best first."""

    def __init__(self, problem: Problem, queries: int) -> None:
        self.problem, self.brood = problem, -(-queries // _ROUNDS[1])
        self.sets, self.values = Ragged.empty(len(problem)), problem.aim.unedited
        self.ranking = Ragged.singletons(np.arange(len(problem)))  # per target: its rows of `sets`
        self.tried: set[float] = set()

    def step(self, size: int, active: np.ndarray) -> tuple[Ragged, np.ndarray]:
        """The best set of up to `size` flips for each `active` target, and what it really measures."""
        problem = self.problem.with_budget(size * active)
        for turn in portions(range(rounds(size))):
            going = active & (self.values[self.ranking.ptr[:-1]] > problem.aim.floor)
            if not going.any():
                break
            self._breed(problem, np.flatnonzero(going), size, derive(problem.seed, "evolution", size, turn))
        everyone = np.arange(len(problem))
        finalists = [self._at(everyone, np.full(len(problem), place)) for place in range(_FINALISTS)]
        return best_of(problem, [each.where(active[each.owner]) for each in finalists])

    def _breed(self, problem: Problem, targets: np.ndarray, size: int, seed: int) -> None:
        # Twice as many as are judged, since some are forbidden or were tried before.
        owner = targets.repeat(2 * self.brood)
        who = problem.targets[owner], np.arange(len(owner)) % (2 * self.brood)
        parent, donor = (uniform(derive(seed, role), *who) for role in ("parent", "donor"))
        parents = self._at(owner, -_USUAL_PARENT * np.log(parent))
        children, permitted = mutated(
            problem, owner, parents, self._at(owner, donor * _SURVIVORS), size, seed
        )
        names = children.sum(uniform(problem.seed, problem.targets[owner[children.owner]], children.values))
        chosen, room = [], [self.brood] * len(problem)
        for row, target, name in zip(
            *(each[permitted].tolist() for each in (np.arange(len(owner)), owner, names)), strict=True
        ):
            if room[target] and name not in self.tried:
                self.tried.add(name)
                room[target] -= 1
                chosen.append(row)
        owner, children = owner[chosen], children.take(np.array(chosen, np.int64))
        self._select(owner, children, query(problem, owner, children).value)

    def _select(self, owner: np.ndarray, children: Ragged, values: np.ndarray) -> None:
        """Equal values count once: they are nearly always one set with an idle flip added."""
        sets, values = Ragged.stack([self.sets, children]), np.concatenate([self.values, values])
        owner = np.concatenate([self.ranking.owner, owner])
        order = np.lexsort((sets.sizes, values.round(5), owner))
        order = order[np.isfinite(values[order])]
        order = order[
            (np.diff(owner[order], prepend=-1) != 0) | (np.diff(values[order].round(5), prepend=0) != 0)
        ]
        ranking = Ragged(order, offsets(np.bincount(owner[order], minlength=len(self.problem))))
        ranking = ranking.where(ranking.column < _SURVIVORS)
        self.sets, self.values = sets.take(ranking.values), values[ranking.values]
        self.ranking = Ragged(np.arange(len(ranking.values)), ranking.ptr)

    def _at(self, owner: np.ndarray, places: np.ndarray) -> Ragged:
        return self.sets.take(self.ranking.ptr[owner] + places.astype(np.int64) % self.ranking.sizes[owner])
