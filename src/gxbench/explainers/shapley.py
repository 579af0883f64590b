"""Shapley values of edges, by the regression of Lundberg and Lee (NeurIPS 2017) on sets and their complements."""

from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np
from pydantic import Field
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.metrics.refinement import sampled_gains
from gxbench.metrics.set_weights import SetWeights
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import derive

_ENTRIES_AT_ONCE = 1 << 20
_TRUST = 1.0  # in the gradients' estimate, as a number of sets


class Shapley(Explainer):
    """Each edge's share of the log-odds that the scope adds to the prediction, with edges really removed.

    It weighs `samples` sets against their complements, which is exact where those are all that there are.
    Otherwise the regression corrects an estimate from gradients, so it needs fewer sets than there are edges.
    """

    reads = "output"
    placeless = True
    spaces = ("edges", "nodes", "features")
    stochastic = True
    queries = 256

    samples: int = Field(default=256, ge=2, le=1_000_000)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        game, items = SetWeights(predictor, scopes, labels), scopes.items
        gains = sampled_gains(game, derive(seed, "shapley")).astype(float)
        scores, spread = gains[:, 0] / 2, np.square(gains).mean(1)
        for count in np.unique(items.sizes[items.sizes > 0]).tolist():
            sets, weights = _design(count, self.samples, derive(seed, "sets"))
            alike, signs = np.flatnonzero(items.sizes == count), np.where(sets, 1.0, -1.0)
            for run in runs_within([sets.size] * len(alike), _ENTRIES_AT_ONCE):
                owner = alike[run]
                places = items.positions(owner).values.reshape(-1, count)
                found = game(owner, np.tile(sets, (len(owner), 1)))
                unexplained = found - (scores[places][:, None] @ signs)[:, 0]
                exact = count <= self.samples.bit_length()
                scores[places] += _correction(
                    signs, weights, unexplained, spread[places], 0 if exact else _TRUST
                )
        return Explanations(scopes, scores, signed=True)


def _correction(
    signs: np.ndarray, weights: np.ndarray, unexplained: np.ndarray, spread: np.ndarray, trust: float
) -> np.ndarray:
    """Weighted ridge regression for each scope, in which an edge with steep gradients may move the most."""
    room = np.sqrt(spread / (spread.sum(1, keepdims=True) + 1e-300) + 0.01 / len(signs))
    design, wanted = room[:, :, None] * signs * np.sqrt(weights), (unexplained * np.sqrt(weights))[:, :, None]
    if len(signs) <= len(weights):
        solution = np.linalg.solve(design @ design.mT + trust * np.eye(len(signs)), design @ wanted)
    else:
        solution = design @ np.linalg.solve(design.mT @ design + trust * np.eye(len(weights)), wanted)
    return room * solution[:, :, 0]


@lru_cache(64)
def _design(count: int, samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sets [edges, sets] of up to half the edges, and their weights in the regression.

    Sizes share the samples evenly. One that has no more sets than its share is listed whole.
    """
    random, size = np.random.default_rng(seed), 1
    members: list[tuple] = [()]
    weights: list[float] = []
    while size <= count // 2:
        # Of two halves, each is the other's complement, so those without edge 0 stand for both.
        first = int(2 * size == count)
        whole, share = comb(count - first, size), (samples - len(members)) / (count // 2 - size + 1)
        if whole > share and count > samples.bit_length():
            break
        members += combinations(range(first, count), size)
        weights += [1 / (size * (count - size) * comb(count, size))] * whole
        size += 1
    if size <= count // 2:
        left = samples - len(members)
        span = count / 2 + 0.5 - size
        sizes = (size + span * (np.arange(left) + random.random()) / left).astype(int)
        members += [tuple(random.permutation(count)[:each]) for each in sizes]
        weights += (span / (left * sizes * (count - sizes))).tolist()
    sets = np.zeros((count, len(members)), bool)
    for column, each in enumerate(members):
        sets[list(each), column] = True
    # The empty set's weight holds the values' sum to the scope's whole effect.
    return sets, np.array([1e7, *(np.array(weights) / np.mean(weights or 1))])
