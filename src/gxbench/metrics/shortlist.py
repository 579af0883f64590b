"""Chance and ceiling of large scopes, where each real removal costs a pass over thousands of edges."""

from dataclasses import replace

import numpy as np

from gxbench.graph.graph import Variants
from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.metrics.levels import random_sets
from gxbench.metrics.refinement import refine, sampled_gains
from gxbench.metrics.set_search import SetSearch, grown
from gxbench.metrics.set_weights import GROUP, SetWeights
from gxbench.support.seeds import derive, uniform_streams

LARGE_SCOPE = 2048  # edges
_LISTED, _RANDOM_SETS = 512, 64  # of each ranking; of each size
_GUESSED, _RANDOM_RANKINGS = 4, 5  # their heads of seven sizes fill two groups


class Shortlist(SetWeights):
    """Sets of the `listed` edges, for a search to steer by.

    f(S) is exact. For f(scope without S), each edge of S is taken to cost what it costs alone, its `fall`.
    """

    def __init__(self, game: SetWeights, listed: np.ndarray, fall: np.ndarray) -> None:
        variants, edges = game.scopes.variants, game.items
        alone = Variants(variants.targets, variants.flips.toggled(edges.where(~listed)))
        scopes = replace(
            game.scopes, variants=alone, edges=edges.where(listed), ends=game.scopes.ends[:, listed]
        )
        super().__init__(game.predictor, scopes, game.labels, game.predictor.subsets(alone, scopes.edges))
        self._fall = fall[listed]

    def __call__(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """Up to a constant for each scope."""
        places = self.items.positions(owner)
        falls = np.add.reduceat(sets * self._fall[places.values, None], places.ptr[:-1]) if len(owner) else 0
        return self.support(owner, sets) + falls


def shortlisted_levels(game: SetWeights, seed: int) -> np.ndarray:
    """As `searched_levels`, with the search on a shortlist. Only exact weights count for the ceiling."""
    refinement, items, places = refine(game), game.items, game.places
    gains, own = refinement.shapley * 2, refinement.search
    fall = np.nan_to_num(game.slopes(np.ones((len(gains), 1), np.float32))[:, 0])
    by_gain, by_fall = items.rank(-gains), items.rank(-fall)
    fall = np.where(by_gain < HEAD - 1, game.left_out(by_gain), fall)
    listed = (np.minimum(by_gain, by_fall) < _LISTED) | (np.bincount(places.values, own.member) > 0)

    short, kept = Shortlist(game, listed, fall), listed[places.values]
    start = short(short.sizes.owner, own.member[kept, None])[:, 0]
    continued = SetSearch(short, own.owner, short.places, own.member[kept], own.gain[kept], start)
    for search in (grown(short, gains[listed]).converge(), continued.converge()):
        member, gain = np.zeros_like(own.member), np.full_like(own.gain, -np.inf)
        member[kept], gain[kept] = search.member, search.gain
        # One group a scope holds its sets of all sizes.
        by_size = np.zeros((len(gains), game.sizes.sizes.max()), bool)
        by_size[places.values, game.sizes.column[places.owner]] = member
        weight = game(game.everyone, by_size).ravel()
        better = (weight > own.weight)[places.owner]
        own.member[better], own.gain[better], own.weight = (
            member[better],
            gain[better],
            np.maximum(weight, own.weight),
        )
    own.swap(np.arange(len(own.owner)))

    chance, luckiest = random_sets(game, gains, seed, _RANDOM_SETS)
    return game.mean_over_sizes(
        np.stack([chance, np.max([refinement.weights, luckiest, own.weight], 0)], 1)
    ).T


def roughly_guessed_levels(game: SetWeights, seed: int) -> np.ndarray:
    """As `guessed_levels`. A target's candidates share their random rankings, so their luck is nearly the same."""
    gains = sampled_gains(game, derive(seed, "ceiling"), GROUP // 2)[:, :_GUESSED]
    draws = uniform_streams(
        derive(seed, "chance"), game.scopes.item_targets, game.items.values, 0, _RANDOM_RANKINGS
    )
    weights = game.of_heads(head_ranks(game.items.ptr, np.hstack([gains, draws], dtype=np.float32)))
    return game.mean_over_sizes(np.stack([weights[:, _GUESSED:].mean(1), weights.max(1)], 1)).T
