"""The two ends of the scale of faithfulness: the area of random rankings, and the most that any sets weigh."""

from functools import cache
from itertools import combinations

import numpy as np

from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.metrics.refinement import refine, sampled_gains
from gxbench.metrics.set_search import SetSearch, grown
from gxbench.metrics.set_weights import GROUP, SIZES, SetWeights
from gxbench.support.jit import kernel
from gxbench.support.seeds import derive, mix, unit

EXACT_EDGES = 12
RANDOM_SETS = 128  # of each size


def exact_levels(game: SetWeights) -> np.ndarray:
    """[chance and ceiling, scopes], from every set of each size."""
    levels = np.zeros((2, len(game.items)))
    for count in np.unique(game.items.sizes[game.items.sizes > 1]).tolist():
        owner, sets = np.flatnonzero(game.items.sizes == count), _all_sets(count)
        weights, sizes = game(owner, np.tile(sets, (len(owner), 1))), sets.sum(0)
        by_size = [weights[:, sizes == size] for size in np.unique(sizes)]
        levels[:, owner] = np.mean([(each.mean(1), each.max(1)) for each in by_size], axis=0)
    return levels


def searched_levels(game: SetWeights, seed: int) -> np.ndarray:
    """The same from random sets, and from swaps on greedy sets, those of `refined` and fresh gradients' heads."""
    refinement, gains = refine(game), sampled_gains(game, derive(seed, "ceiling"))
    ranks = head_ranks(game.items.ptr, gains)
    fresh = SetSearch.from_heads(game, ranks, gains, game.of_heads(ranks))
    searches = [each.converge() for each in (grown(game, refinement.shapley * 2), refinement.search, fresh)]
    chance, luckiest = random_sets(game, gains[:, 0], seed, RANDOM_SETS)
    heaviest = np.max([refinement.weights, luckiest, *(each.weight for each in searches)], 0)
    return game.mean_over_sizes(np.stack([chance, heaviest], 1)).T


def random_sets(game: SetWeights, gain: np.ndarray, seed: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of the game's sizes, the expected weight of a random set, and the most that one of `count` weighs."""
    sets = np.zeros((len(game.places.values), count), bool)
    luck = _add_random_sets(game, sets, gain, seed)
    weights = game(game.sizes.owner, sets)
    return weights.mean(1) - luck, weights.max(1)


def guessed(game: SetWeights, seed: int, swaps: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The area of the ranking `own`, and the levels for a twentieth of the work, to steer an attack.

    Scopes marked in `swaps` get a closer ceiling.
    """
    count = GROUP // 2
    gains = sampled_gains(game, derive(seed, "ceiling"), count)
    ranks = head_ranks(game.items.ptr, gains)
    both = np.column_stack([own.clip(max=HEAD).astype(ranks.dtype), ranks])
    sets = _heads(both, game.places.ptr, game.places.values, game.sizes.values, GROUP)
    luck = _add_random_sets(game, sets[:, count + 1 :], gains[:, 0], seed)
    area, best, random = np.hsplit(game(game.sizes.owner, sets), [1, count + 1])
    search, rows = SetSearch.from_heads(game, ranks, gains, best), np.flatnonzero(swaps[game.sizes.owner])
    search.scan(rows, count)
    search.swap(rows)
    heaviest = np.maximum(search.weight, random.max(1))
    return game.mean_over_sizes(np.stack([area[:, 0], random.mean(1) - luck, heaviest], 1)).T


@cache
def _all_sets(count: int) -> np.ndarray:
    members = (each for size in SIZES[count // 2 >= SIZES] for each in combinations(range(count), size))
    return np.array([[edge in each for edge in range(count)] for each in members]).T.copy()


@kernel
def _heads(
    ranks: np.ndarray, ptr: np.ndarray, places: np.ndarray, sizes: np.ndarray, columns: int
) -> np.ndarray:
    """The rankings' heads of each size, followed by empty sets."""
    sets = np.zeros((len(places), columns), np.bool_)
    for row, size in enumerate(sizes):
        for entry in range(ptr[row], ptr[row + 1]):
            given, head = ranks[places[entry]], sets[entry]
            for column in range(len(given)):
                head[column] = given[column] < size
    return sets


def _add_random_sets(game: SetWeights, sets: np.ndarray, gains: np.ndarray, seed: int) -> np.ndarray:
    """Fill the empty `sets`. Returns how much more than is usual their edges should gain, by the Shapley values."""
    places, sizes, gain = game.places, game.sizes, gains[game.places.values]
    drawn = _deal(
        sets,
        places.ptr,
        sizes.values,
        game.scopes.draw_targets[sizes.owner],
        derive(seed, "chance"),
        gain,
    )
    return drawn / sets.shape[1] - places.sum(gain) * sizes.values / places.sizes


@kernel
def _deal(
    sets: np.ndarray, ptr: np.ndarray, sizes: np.ndarray, targets: np.ndarray, seed: int, gain: np.ndarray
) -> np.ndarray:
    """Sets are dealt like hands from a shuffled pack, so that each edge is in about as many as any other."""
    totals = np.zeros(len(sizes))
    for row, size in enumerate(sizes):
        pack, stream, dealt = np.arange(ptr[row], ptr[row + 1]), mix(mix(seed, targets[row]), size), 0
        for hand in range(sets.shape[1]):
            if dealt + size > len(pack):
                dealt = 0
            for card in range(hand * size, (hand + 1) * size):
                drawn = dealt + int(unit(mix(stream, card)) * (len(pack) - dealt))
                pack[dealt], pack[drawn] = pack[drawn], pack[dealt]
                sets[pack[dealt], hand] = True
                totals[row] += gain[pack[dealt]]
                dealt += 1
    return totals
