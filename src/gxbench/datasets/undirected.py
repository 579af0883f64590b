"""Both directions of a list of undirected edges, which may hold one or both already."""

from collections.abc import Callable

import numpy as np

from gxbench.datasets.validation import MAX_NODES
from gxbench.support.errors import InputError


def rows_without_reverse(
    edge_index: np.ndarray, weight: np.ndarray | None, place_of: Callable[[int], str]
) -> np.ndarray:
    """The rows of an undirected file whose other direction is still to be added.

    A row (v, u) is taken as the other direction of a row (u, v) of equal weight, not as a second edge.
    """
    u, v = edge_index
    if not len(u):
        return u
    pair = np.minimum(u, v) * MAX_NODES + np.maximum(u, v)
    order = np.argsort(pair, kind="stable") if weight is None else np.lexsort((weight, pair))
    differs = np.diff(pair[order]) != 0
    if weight is not None:
        differs |= np.diff(weight[order]) != 0
    starts = np.flatnonzero(np.r_[True, differs])
    sizes = np.diff(starts, append=len(order))

    # Within each group of equal pair and weight, keep as many rows as one direction has over the other.
    direction = np.sign(v - u)[order]
    surplus = np.add.reduceat(direction, starts).repeat(sizes)
    in_majority = direction * surplus > 0
    before = in_majority.cumsum() - in_majority
    rows = order[in_majority & (before - before[starts].repeat(sizes) < np.abs(surplus))]

    clashes = np.flatnonzero((np.diff(pair[rows]) == 0) & (np.diff(u[rows]) != 0))
    if len(clashes):
        first, second = sorted(rows[clashes[0] : clashes[0] + 2])
        raise InputError(
            f"{place_of(second)}: reverses {place_of(first)} with another weight; load the graph as directed, "
            "or write parallel edges in the same direction"
        )
    return np.sort(rows)
