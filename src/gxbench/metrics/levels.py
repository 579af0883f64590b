"""The two ends of the scale of faithfulness: the area of random rankings, and the most that any sets weigh."""

from functools import cache
from itertools import combinations

import numpy as np

from gxbench.core.jit import kernel
from gxbench.core.seeds import derive, mix, unit
from gxbench.metrics.heads import head_ranks
from gxbench.metrics.refinement import refine, sampled_gains
from gxbench.metrics.set_search import SetSearch, grown
from gxbench.metrics.set_weights import GROUP, SIZES, SetWeights

EXACT_EDGES = 12
RANDOM_SETS = 128  # of each size


def exact_levels(game: SetWeights) -> np.ndarray:
    """[chance and ceiling, scopes], from every set of each size."""
    levels = np.zeros((2, len(game.edges)))
    for count in np.unique(game.edges.sizes[game.edges.sizes > 1]).tolist():
        owner, sets = np.flatnonzero(game.edges.sizes == count), _all_sets(count)
        weights, sizes = game(owner, np.tile(sets, (len(owner), 1))), sets.sum(0)
        by_size = [weights[:, sizes == size] for size in np.unique(sizes)]
        levels[:, owner] = np.mean([(each.mean(1), each.max(1)) for each in by_size], axis=0)
    return levels


def searched_levels(game: SetWeights, seed: int) -> np.ndarray:
    """The same from random sets, and from swaps on greedy sets, on those of `refined`, and on fresh gradients' heads."""
    refinement, gains = refine(game), sampled_gains(game, derive(seed, "ceiling"))
    ranks = head_ranks(game.edges.ptr, gains)
    searches = (
        grown(game, refinement.shapley * 2),
        refinement.search,
        SetSearch.from_heads(game, ranks, gains, game.of_heads(ranks)),
    )
    sets = _random_sets(game, derive(seed, "chance"), RANDOM_SETS)
    weights = game(game.sizes.owner, sets)
    heaviest = np.max([refinement.weights, weights.max(1), *(each.converge().weight for each in searches)], 0)
    return game.mean_over_sizes(np.stack([_mean_weight(game, sets, weights, gains), heaviest], 1)).T


def guessed_levels(game: SetWeights, seed: int, swaps: np.ndarray) -> np.ndarray:
    """The same for a twentieth of the work, to steer an attack. Scopes marked in `swaps` get a closer ceiling."""
    count, places = GROUP // 2, game.places
    gains = sampled_gains(game, derive(seed, "ceiling"), count)
    ranks, sets = head_ranks(game.edges.ptr, gains), _random_sets(game, derive(seed, "chance"), count)
    heads = ranks[places.values] < game.sizes.values[places.owner, None]
    best, random = np.hsplit(game(game.sizes.owner, np.hstack([heads, sets])), 2)
    search, rows = SetSearch.from_heads(game, ranks, gains, best), np.flatnonzero(swaps[game.sizes.owner])
    search.scan(rows, count)
    search.swap(rows)
    heaviest = np.maximum(search.weight, random.max(1))
    return game.mean_over_sizes(np.stack([_mean_weight(game, sets, random, gains), heaviest], 1)).T


def _mean_weight(game: SetWeights, sets: np.ndarray, weights: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Of random sets, less what the Shapley values expect from some edges having been drawn more often than others."""
    places = game.places
    excess = sets.mean(1) - (game.sizes.values / places.sizes)[places.owner]
    return weights.mean(1) - places.sum(excess * gains[places.values, 0])


@cache
def _all_sets(count: int) -> np.ndarray:
    members = (each for size in SIZES[SIZES <= count // 2] for each in combinations(range(count), size))
    return np.array([[edge in each for edge in range(count)] for each in members]).T.copy()


def _random_sets(game: SetWeights, seed: int, count: int) -> np.ndarray:
    return _deal(game.places.ptr, game.sizes.values, game.scopes.variants.targets[game.sizes.owner], seed, count)


@kernel
def _deal(ptr: np.ndarray, sizes: np.ndarray, targets: np.ndarray, seed: int, count: int) -> np.ndarray:
    """Sets are dealt like hands from a shuffled pack, so that each edge is in about as many as any other."""
    sets = np.zeros((ptr[-1], count), np.bool_)
    for row, size in enumerate(sizes):
        pack, state, dealt = np.arange(ptr[row], ptr[row + 1]), mix(mix(seed, targets[row]), size), 0
        for hand in range(count):
            if dealt + size > len(pack):
                dealt = 0
            for _ in range(size):
                state = mix(state, 0)
                drawn = dealt + int(unit(state) * (len(pack) - dealt))
                pack[dealt], pack[drawn] = pack[drawn], pack[dealt]
                sets[pack[dealt], hand] = True
                dealt += 1
    return sets
