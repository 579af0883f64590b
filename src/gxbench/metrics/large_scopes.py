"""Chance and ceiling of one large scope, where each real removal costs a pass over thousands of edges."""

from typing import NamedTuple

import numpy as np

from gxbench.graph.scope import Scopes
from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.metrics.levels import random_sets
from gxbench.metrics.refinement import Refinement, first_gains, refined_from, sampled_gains
from gxbench.metrics.set_search import SetSearch
from gxbench.metrics.set_weights import GROUP, LARGE_SCOPE, SIZES, SetWeights
from gxbench.metrics.shortlist import Shortlist, shortlist
from gxbench.support.seeds import derive, uniform

_RANDOM_SETS = 64  # of each size
_LISTED, _FAVOURED = (
    512,
    2 * HEAD,
)  # edges by their falls (twice that by Shapley value), and by each greedy gradient


class _Growth(NamedTuple):
    order: np.ndarray  # the places of the edges, as they joined the set
    gains: np.ndarray  # [sizes, edges]: by the gradient at the head before


class Lessons(NamedTuple):
    """What a graph teaches about its slightly edited copies."""

    rankings: list[np.ndarray]  # the keys in the heads of two good ones, the heavier first
    drift: float  # how far chance lies above the weight of no edges, times the number of edges


def is_large(scopes: Scopes) -> np.ndarray:
    """Only edges can be left out of a graph for a whole search."""
    return (scopes.edges.sizes > LARGE_SCOPE) & (scopes.items is scopes.edges)


def refined(game: SetWeights) -> tuple[Refinement, np.ndarray]:
    """`refine` of one scope, on a shortlist. The search knows only the listed edges, whose places come second."""
    gains = first_gains(game)
    short = shortlist(game, np.union1d(_in_heads(game, gains), _highest(gains[:, 0], 2 * _LISTED)))
    found, ranks = refined_from(short, gains[short.listed]), np.full(len(gains), HEAD, np.uint8)
    ranks[short.listed] = found.ranks
    return found._replace(ranks=ranks, shapley=gains[:, 0].astype(float) / 2), short.listed


def searched_levels(game: SetWeights, seed: int) -> np.ndarray:
    """[chance and ceiling, 1]. Swaps keep to a shortlist, and the sets that they end with are weighed exactly."""
    (refinement, own), growth = refined(game), _grown_by_gradient(game)
    gains, shapley = sampled_gains(game, derive(seed, "ceiling")), 2 * refinement.shapley
    idle = _highest(-np.abs(shapley) - np.abs(growth.gains[-1]), HEAD)
    favoured = _highest(game.falls, _LISTED), *(_highest(each, _FAVOURED) for each in growth.gains)
    short = shortlist(
        game, np.unique(np.concatenate([own, _in_heads(game, gains), idle, growth.order, *favoured]))
    )
    continued = _continued(refinement.search, short, short.listed.searchsorted(own), shapley[short.listed])
    gains = gains[short.listed]
    ranks = head_ranks(short.items.ptr, gains)
    fresh = SetSearch.from_heads(short, ranks, gains, short.of_heads(ranks))
    ranks = _ranks(len(shapley), growth.order)[short.listed, None]
    grown = SetSearch.from_heads(short, ranks, np.zeros(ranks.shape), short.of_heads(ranks))
    grown.gain = growth.gains[:, short.listed].ravel().astype(float)
    found = [search.converge().member.reshape(len(SIZES), -1) for search in (continued, fresh, grown)]
    sets, exact = (
        np.stack([*found, refinement.ranks[short.listed] < SIZES[:, None]]),
        Shortlist(game, short.listed),
    )
    weights = exact(exact.everyone, sets.reshape(-1, sets.shape[2]).T).reshape(len(sets), -1)
    padded = _padded(exact, sets[weights.argmax(0), np.arange(len(SIZES))], short.listed.searchsorted(idle))
    return np.array(
        [[_of_random_sets(game, shapley, seed).mean()], [np.maximum(weights.max(0), padded).mean()]]
    )


def lessons_of(game: SetWeights, chance: float) -> Lessons:
    """Of one scope of any size."""
    orders = _order(refined(game)[0].ranks), _grown_by_gradient(game).order
    areas = [game.area(_ranks(len(game.items.values), order))[0] for order in orders]
    rankings = [game.items.values[order] for order in orders]
    empty = game.of_few(0, orders[0][:0], np.zeros((0, 1), bool))[0]
    return Lessons(rankings[:: 1 if areas[0] >= areas[1] else -1], (chance - empty) * len(game.items.values))


def guessed(game: SetWeights, scope: int, ranks: np.ndarray, known: Lessons) -> np.ndarray:
    """[area, chance and ceiling] in one pass, from what is `known` of the graph before its edits.

    The added edges lead one more ranking, the explainer's least favoured first.
    """
    items, flips = game.items, game.scopes.variants.flips[scope]

    def places(keys: np.ndarray) -> np.ndarray:
        found = items.find(np.full(len(keys), scope), keys)
        return found[found >= 0] - items.ptr[scope]

    added = places(flips)
    orders = [_order(ranks), *map(places, known.rankings)]
    orders.append(np.concatenate([added[np.argsort(-ranks[added], kind="stable")], orders[1]])[:HEAD])
    listed = np.unique(np.concatenate(orders))
    heads = [_ranks(len(listed), listed.searchsorted(order))[:, None] < SIZES for order in orders]
    weights = game.of_few(scope, listed, np.pad(np.hstack(heads), ((0, 0), (0, 1))))
    by_ranking = weights[:-1].reshape(len(orders), -1)
    return np.array([by_ranking[0].mean(), weights[-1] + known.drift / len(ranks), by_ranking.max(0).mean()])


def _continued(search: SetSearch, short: Shortlist, known: np.ndarray, gain: np.ndarray) -> SetSearch:
    """A search over the `known` places of a shortlist, as one over all. `gain` is a guess for the others."""
    members, gains = np.zeros((len(SIZES), len(gain)), bool), np.tile(gain, (len(SIZES), 1))
    members[:, known], gains[:, known] = (
        each.reshape(len(SIZES), -1) for each in (search.member, search.gain)
    )
    return SetSearch(short, search.owner, short.places, members.ravel(), gains.ravel(), search.weight)


def _padded(short: Shortlist, sets: np.ndarray, idle: np.ndarray) -> np.ndarray:
    """Per size, the most that one of the smaller `sets` [sizes, listed] weighs when `idle` edges fill it up."""
    smaller, larger = np.triu_indices(len(SIZES), 1)
    filled, heaviest = sets[smaller], np.full(len(SIZES), -np.inf)
    for members, lacking in zip(filled, SIZES[larger] - SIZES[smaller], strict=True):
        members[idle[~members[idle]][:lacking]] = True
    np.maximum.at(heaviest, larger, short(short.everyone, filled.T)[0])
    return heaviest


def _in_heads(game: SetWeights, gains: np.ndarray) -> np.ndarray:
    return np.flatnonzero(head_ranks(game.items.ptr, gains) < HEAD) // gains.shape[1]


def _order(ranks: np.ndarray) -> np.ndarray:
    head = np.flatnonzero(ranks < HEAD)
    return head[ranks[head].argsort()]


def _ranks(edges: int, order: np.ndarray) -> np.ndarray:
    ranks = np.full(edges, HEAD)
    ranks[order] = np.arange(len(order))
    return ranks


def _grown_by_gradient(game: SetWeights) -> _Growth:
    """A greedy search. Beside a few edges another can do far more than its Shapley value suggests."""
    order, gains = np.empty(0, np.int64), []
    for size in SIZES[len(game.items.values) // 2 >= SIZES]:
        gains.append(game.gains_at(0, order))
        tried = np.setdiff1d(_highest(gains[-1], GROUP + len(order)), order)
        tried = tried[_highest(gains[-1][tried], GROUP)]
        sets = np.vstack([np.ones((len(order), len(tried)), bool), np.eye(len(tried), dtype=bool)])
        weights = game.of_few(0, np.concatenate([order, tried]), sets)
        order = np.concatenate([order, tried[np.argsort(-weights, kind="stable")[: size - len(order)]]])
    return _Growth(order, np.array(gains))


def _of_random_sets(game: SetWeights, shapley: np.ndarray, seed: int) -> np.ndarray:
    """Their expected weight for each size. They are dealt from a random pack that is just large enough."""
    draws = uniform(derive(seed, "pack"), game.scopes.draw_targets[0], game.scopes.draw_keys)
    pack = np.sort(_highest(draws, _RANDOM_SETS * SIZES[-1]))
    chance, _ = random_sets(shortlist(game, pack), shapley[pack], seed, _RANDOM_SETS)
    return chance - SIZES * (shapley[pack].mean() - shapley.mean())


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Places, in no order."""
    return np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
