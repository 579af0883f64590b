"""Chance and ceiling of large scopes, where each real removal costs a pass over thousands of edges."""

from dataclasses import replace

import numpy as np

from gxbench.graph.graph import Variants
from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.metrics.levels import converged, random_sets
from gxbench.metrics.refinement import refine, sampled_gains
from gxbench.metrics.set_search import SetSearch
from gxbench.metrics.set_weights import GROUP, SIZES, SetWeights
from gxbench.support.seeds import derive, uniform_streams

LARGE_SCOPE = 2048  # edges
_LISTED, _RANDOM_SETS = 512, 64  # of each ranking; of each size
_HUB = 256  # edges at a target, among which removing the largest set is a small change
_GUESSED, _RANDOM_RANKINGS = 4, 5  # their heads of seven sizes fill two groups


class Shortlist(SetWeights):
    """Sets of the `listed` edges. The scopes' other edges are never in a set, so their part is computed only once."""

    def __init__(self, game: SetWeights, listed: np.ndarray, fall: np.ndarray | None = None) -> None:
        """With `fall`, removing a set is taken to cost the sum of what its edges cost alone."""
        predictor, variants, edges = game.predictor, game.scopes.variants, game.items
        alone = Variants(variants.targets, variants.flips.toggled(edges.where(~listed)))
        scopes = replace(game.scopes, edges=edges.where(listed), ends=game.scopes.ends[:, listed])
        super().__init__(predictor, scopes, game.labels, predictor.subsets(alone, scopes.edges))
        self._fall = None if fall is None else fall[listed, None]
        if fall is None:
            self._rest = SetWeights(predictor, scopes, game.labels, predictor.subsets(variants, scopes.edges))

    def __call__(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """With `fall`, up to a constant for each scope."""
        if self._fall is None or not len(owner):
            return self.support(owner, sets) - (self._rest.support(owner, ~sets) if len(owner) else 0)
        places = self.items.positions(owner)
        return self.support(owner, sets) + np.add.reduceat(sets * self._fall[places.values], places.ptr[:-1])


def shortlisted_levels(game: SetWeights, seed: int) -> np.ndarray:
    """As `searched_levels` for one scope, with the search on a shortlist. Only exact weights count."""
    refinement, items, places = refine(game), game.items, game.places
    gains, own = sampled_gains(game, derive(seed, "ceiling")), refinement.search
    fall = np.nan_to_num(game.slopes(np.ones((len(gains), 1), np.float32))[:, 0])
    listed = (head_ranks(items.ptr, gains) < HEAD).any(1) | (np.bincount(places.values, own.member) > 0)
    listed |= np.minimum(items.rank(-refinement.shapley), items.rank(-fall)) < _LISTED

    adds_up = game.predictor.degree[game.scopes.variants.targets].min() > _HUB
    short, kept = Shortlist(game, listed, fall if adds_up else None), listed[places.values]
    start = short(own.owner, own.member[kept, None])[:, 0]
    continued = SetSearch(short, own.owner, short.places, own.member[kept], own.gain[kept], start)
    searches = converged(short, refinement.shapley[listed], continued, gains[listed])
    # One group a scope holds the sets of all sizes from all searches.
    sets = np.zeros((len(gains), len(searches), len(SIZES)), bool)
    for number, search in enumerate(searches):
        sets[places.values[kept], number, game.sizes.column[search.places.owner]] = search.member
    found = (
        game(game.everyone, sets.reshape(len(gains), -1)).reshape(len(items), -1, len(SIZES)).max(1).ravel()
    )

    chance, luckiest = random_sets(game, gains[:, 0], seed, _RANDOM_SETS)
    heaviest = np.max([refinement.weights, own.weight, luckiest, found], 0)
    return game.mean_over_sizes(np.stack([chance, heaviest], 1)).T


def roughly_guessed_levels(game: SetWeights, seed: int) -> np.ndarray:
    """As `guessed_levels`. A target's candidates share their random rankings, so their luck is nearly the same."""
    gains = sampled_gains(game, derive(seed, "ceiling"), GROUP // 2)[:, :_GUESSED]
    draws = uniform_streams(
        derive(seed, "chance"), game.scopes.item_targets, game.items.values, 0, _RANDOM_RANKINGS
    )
    weights = game.of_heads(head_ranks(game.items.ptr, np.hstack([gains, draws], dtype=np.float32)))
    return game.mean_over_sizes(np.stack([weights[:, _GUESSED:].mean(1), weights.max(1)], 1)).T
