"""Fixed groups of targets, whose scores together are enough to fill a histogram."""

from typing import NamedTuple

import numpy as np

from gxbench.engine.predictor import Predictor
from gxbench.support.seeds import derive, uniform


def pool_of_nodes(predictor: Predictor, size: int, seed: int) -> np.ndarray:
    """Each target's pool: a seeded partition of all those that have edges.

    Links aside, it does not depend on which are chosen, so neither does a target's score.
    The last pool takes the remainder, and any other has a pool to itself.
    """
    nodes = np.union1d(predictor.population, predictor.targets)
    nodes = nodes[predictor.degree[nodes] > 0]
    pool = len(nodes) + np.arange(len(predictor.degree))
    shuffled = nodes[np.argsort(uniform(derive(seed, "pools"), nodes))]
    pool[shuffled] = np.minimum(np.arange(len(nodes)) // size, max(len(nodes) // size - 1, 0))
    return pool


class Pools(NamedTuple):
    """The pools that hold some targets, numbered from 0."""

    members: np.ndarray  # nodes, pool by pool
    pool: np.ndarray  # per member
    place: np.ndarray  # per target: where it stands among the members

    @classmethod
    def around(cls, rows: np.ndarray, predictor: Predictor, size: int, seed: int) -> "Pools":
        pool = pool_of_nodes(predictor, size, seed)
        members = np.flatnonzero(np.isin(pool, pool[rows]))
        order = np.argsort(pool[members], kind="stable")
        place = np.argsort(order)[np.searchsorted(members, rows)]
        return cls(members[order], np.unique(pool[members[order]], return_inverse=True)[1], place)

    def repeated(self, copies: int) -> "Pools":
        """Separate pools for each explainer."""

        def shifted(values: np.ndarray, by: int) -> np.ndarray:
            return (values + by * np.arange(copies)[:, None]).ravel()

        return Pools(
            shifted(self.members, 0),
            shifted(self.pool, self.pool[-1] + 1),
            shifted(self.place, len(self.pool)),
        )

    def total(self, per_member: np.ndarray) -> np.ndarray:
        return np.bincount(self.pool, per_member)

    def at_targets(self, per_pool: np.ndarray) -> np.ndarray:
        return per_pool[self.pool[self.place]]
