"""A ranking whose heads weigh as much as a bounded number of removals can find."""

from typing import NamedTuple

import numpy as np

from gxbench.metrics.heads import head_ranks
from gxbench.metrics.set_search import SetSearch
from gxbench.metrics.set_weights import GROUP, SIZES, SetWeights
from gxbench.support.jit import kernel
from gxbench.support.seeds import derive, mix, uniform, unit

# How far a weight stays from 0 and from 1. At those ends a gradient says little about removing the edge.
_SOFTNESS = np.geomspace(0.02, 0.2, 4, dtype=np.float32)
# How much each size counts when the sizes' sets disagree: the small first, the large first, and one above all.
_PRIORITIES = np.vstack([1 / SIZES, SIZES, 4.0 ** -abs(np.arange(7) - np.arange(1, 7)[:, None] + 0.25)]).T


def sampled_gains(game: SetWeights, seed: int, count: int = GROUP) -> np.ndarray:
    """[edges, `count`]: what each edge adds to the weight of random sets of all sizes, by the gradient there.

    By Owen's formula their mean is near twice the edge's Shapley value. It stands in the first column.
    """
    targets, keys = game.scopes.draw_targets[game.items.owner], game.scopes.draw_keys
    return _paired(game.slopes(_soft_sets(seed, targets, keys, count)), uniform(seed, keys))


@kernel
def _soft_sets(seed: int, targets: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """Weights for sets that hold from none to half of the edges, and then for their complements."""
    weights = np.empty((len(keys), 2 * count), np.float32)
    for edge in range(len(keys)):
        stream = mix(mix(seed, targets[edge]), keys[edge])
        for column in range(count):
            softness, member = _SOFTNESS[column % 4], unit(mix(stream, column)) * 2 * count < column + 0.5
            weight = softness + member * (1 - 2 * softness)
            weights[edge, column], weights[edge, count + column] = weight, 1 - weight
    return weights


@kernel
def _paired(slopes: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Without `ties`, edges that have no effect would stand in the order of their ids."""
    count = slopes.shape[1] // 2
    gains = np.empty((len(slopes), count), np.float32)
    for edge in range(len(slopes)):
        for column in range(count):
            gains[edge, column] = (
                slopes[edge, column] + slopes[edge, count + column] + np.float32(1e-20 * ties[edge])
            )
        gains[edge, 0] = gains[edge].mean()
        if not np.isfinite(gains[edge, 0]):
            gains[edge, :] = 0
    return gains


class Refinement(NamedTuple):
    ranks: np.ndarray  # per edge
    shapley: np.ndarray  # per edge: the estimate that the search began with
    weights: np.ndarray  # per size: of the ranking's head
    search: SetSearch  # per size: the heaviest set seen, which need not lie within the next


def refine(game: SetWeights) -> Refinement:
    """It draws the same sets whatever the seed, so that it repeats itself."""
    return refined_from(game, first_gains(game))


def first_gains(game: SetWeights) -> np.ndarray:
    return sampled_gains(game, derive(0, "refinement"))


def refined_from(game: SetWeights, gains: np.ndarray) -> Refinement:
    ranks = head_ranks(game.items.ptr, gains)
    weights = game.of_heads(ranks)
    search = SetSearch.from_heads(game, ranks, gains, weights)
    search.swap(np.arange(len(search.owner)))

    nested = head_ranks(game.items.ptr, _votes(game, search))
    ranks, weights = np.hstack([ranks, nested]), np.hstack([weights, game.of_heads(nested)])
    best = game.mean_over_sizes(weights).argmax(1)
    return Refinement(
        ranks[np.arange(len(ranks)), best[game.items.owner]],
        gains[:, 0].astype(float) / 2,
        weights[np.arange(len(weights)), best[game.sizes.owner]],
        search,
    )


def _votes(game: SetWeights, search: SetSearch) -> np.ndarray:
    """[edges, priorities]: the sizes whose sets hold an edge vote for it, and its gains break ties."""
    places, votes = search.places, np.zeros((len(game.items.values), len(SIZES)))
    scale = 1e3 * np.sqrt(game.sizes.sum(places.sum(search.gain**2)))[search.owner] + 1e-30
    votes[places.values, game.sizes.column[places.owner]] = search.member + search.gain / scale[places.owner]
    return votes @ _PRIORITIES
