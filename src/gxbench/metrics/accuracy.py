"""Agreement with the ground truth. `truth` holds each target's true edges on the clean graph, as sorted keys."""

import numpy as np
from scipy.stats import hypergeom

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged


def jaccard(found: Ragged, truth: Ragged) -> np.ndarray:
    """Graph explanation accuracy (GEA; Eq. 14 of the GXAttack paper), when `found` is the top set."""
    return _index(found.count(truth.holds(found)), found.sizes, truth.sizes)


def gea_ceiling(items: Ragged, truth: Ragged, k: np.ndarray) -> np.ndarray:
    """The GEA of a perfect ranking."""
    return _index(np.minimum(k, items.count(truth.holds(items))), k, truth.sizes)


def gea_chance(items: Ragged, truth: Ragged, k: np.ndarray) -> np.ndarray:
    """The expected GEA of random scores, exactly: the number of hits is hypergeometric."""
    hits = Ragged.counting(k + 1)
    size, true, drawn = (each[hits.owner] for each in (items.sizes, items.count(truth.holds(items)), k))
    # `pmf` is far slower, and an empty scope has no law.
    chance = np.nan_to_num(np.exp(hypergeom.logpmf(hits.values, size, true, drawn)))
    return hits.sum(chance * _index(hits.values, drawn, truth.sizes[hits.owner]))


def auroc(explanations: Explanations, truth: Ragged) -> np.ndarray:
    """The chance that a true scope edge outscores a false one, ties counting half. NaN without both kinds."""
    items, importance = explanations.items, explanations.importance
    true = truth.holds(items)
    positives = items.count(true)
    # Sorting ties one way and then the other, and averaging, counts each tie as a half.
    mean_ranks = (items.rank(importance, true) + items.rank(importance, ~true)) / 2
    pairs = positives * (items.sizes - positives)
    wins = items.sum(mean_ranks * true) - positives * (positives - 1) / 2
    return np.where(pairs > 0, wins / pairs.clip(min=1), np.nan)


def _index(common: np.ndarray, found: np.ndarray, true: np.ndarray) -> np.ndarray:
    return common / (found + true - common).clip(min=1)
