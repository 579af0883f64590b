"""Counts of four 5-node graphlets, in Przulj's numbering: the path G9, the fork G10, the star G11, and G20,
which is two nodes with three shared neighbours."""

from collections import Counter
from math import comb

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch_geometric.data import HeteroData

from gxbench.datasets.typed_arrays import node_counts
from gxbench.heterogeneous.extraction import distinct_relations
from gxbench.support.errors import InputError
from gxbench.support.jit import kernel
from gxbench.support.parallel import runs_within

MAX_WEDGES = 2_000_000_000
MAX_PLACEMENTS = 10_000_000_000
_WEDGES_AT_ONCE = 4_000_000
# For nodes 1 to 4 of each graphlet, a bit for each earlier node that it touches; then its symmetries.
_SHAPES = {
    "G9": ([0b1, 0b10, 0b100, 0b1000], 2),
    "G10": ([0b1, 0b10, 0b100, 0b100], 2),
    "G11": ([0b1, 0b1, 0b1, 0b1], 24),
    "G20": ([0b1, 0b10, 0b101, 0b101], 12),
}


def count_graphlets(data: HeteroData, *, induced: bool = True) -> dict[str, int]:
    """Exact counts, with types, directions, loops and repeated edges ignored.

    An induced graphlet has no further edge among its five nodes. Otherwise every copy counts. Both come from
    formulas, except induced counts on a graph with an odd cycle, which are enumerated.
    """
    adjacency = _adjacency(data)
    copies, tailed_squares = _count_copies(adjacency)
    if not induced:
        return copies
    if _is_bipartite(adjacency):
        # Here only two denser graphlets hold paths and forks: G20 has 6 of each, and the tailed square 2.
        inside = 6 * copies["G20"] + 2 * (tailed_squares - 6 * copies["G20"])
        return copies | {"G9": copies["G9"] - inside, "G10": copies["G10"] - inside}
    placements = sum(copies[name] * symmetries for name, (_, symmetries) in _SHAPES.items())
    if placements > MAX_PLACEMENTS:
        raise InputError(
            f"the graph has odd cycles, so induced counts would try {placements:,} placements; "
            f"the limit is {MAX_PLACEMENTS:,}. Pass induced=False"
        )
    return {
        name: _enumerate(adjacency.indptr, adjacency.indices, np.array([0, *shape])) // symmetries
        for name, (shape, symmetries) in _SHAPES.items()
    }


def _adjacency(data: HeteroData) -> sparse.csr_array:
    counts = node_counts(data)
    first = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
    parts = [
        edges + np.array([[first[key[0]]], [first[key[2]]]])
        for key, edges in distinct_relations(data).items()
    ]
    edges = np.hstack([np.empty((2, 0), np.int64), *parts])
    edges = edges[:, edges[0] != edges[1]]
    nodes = max(1, sum(counts.values()))
    one_way = sparse.csr_array((np.ones(edges.shape[1], bool), tuple(edges)), shape=(nodes, nodes))
    return (one_way + one_way.T).astype(np.int64)


def _is_bipartite(adjacency: sparse.csr_array) -> bool:
    """An odd cycle, and nothing else, joins a node's two copies in the double cover."""
    cover = sparse.block_array([[None, adjacency], [adjacency, None]], format="csr")
    one, other = connected_components(cover, directed=False)[1].reshape(2, -1)
    return bool((one != other).all())


def _count_copies(adjacency: sparse.csr_array) -> tuple[dict[str, int], int]:
    """Copies of each graphlet, and of the square with a tail (formulas of Pinar et al., 2017)."""
    degree = adjacency.sum(axis=1)
    wedges = adjacency @ degree
    if wedges.sum() > MAX_WEDGES:
        raise InputError(f"the graph has {wedges.sum():,} two-step walks; the limit is {MAX_WEDGES:,}")
    triangles, squares = np.zeros_like(degree), np.zeros_like(degree)  # through each node
    pairs_sharing: Counter[int] = Counter()
    for rows in runs_within(wedges.tolist(), _WEDGES_AT_ONCE):
        shared = adjacency[rows] @ adjacency
        triangles[rows] = shared.multiply(adjacency[rows]).sum(axis=1) // 2
        pairs_sharing.update(dict(enumerate(np.bincount(shared.data).tolist())))
        shared.data = shared.data * (shared.data - 1) // 2
        squares[rows] = shared.sum(axis=1)
    # A node also shares all its neighbours with itself.
    pairs_sharing.subtract(degree.tolist())
    squares -= degree * (degree - 1) // 2

    # Python integers from here on: a hub's stars overflow 64 bits.
    onward, onward_squared = (wedges - degree).astype(object), (adjacency @ (degree - 1) ** 2).astype(object)
    degree, triangles, squares = (counts.astype(object) for counts in (degree, triangles, squares))
    tailed_triangles = (triangles * (degree - 2)).sum()
    walks = (onward**2 - onward_squared).sum() // 2
    copies = {
        "G9": walks - squares.sum() - 2 * tailed_triangles - triangles.sum(),
        "G10": (onward * (degree - 1) * (degree - 2) // 2).sum() - 2 * tailed_triangles,
        "G11": sum(comb(each, 4) for each in degree),
        "G20": sum(pairs * comb(common, 3) for common, pairs in pairs_sharing.items()) // 2,
    }
    return copies, (squares * (degree - 2)).sum()


@kernel
def _enumerate(ptr: np.ndarray, neighbours: np.ndarray, shape: np.ndarray) -> int:
    """The ordered choices of five nodes in which node `i` touches exactly the earlier ones in `shape[i]`."""
    touches = np.zeros(len(ptr) - 1, np.int64)  # a bit for each chosen neighbour, and 16 if chosen itself
    chosen, cursor, stop = np.zeros(4, np.int64), np.zeros(5, np.int64), np.zeros(5, np.int64)
    stop[0] = len(touches)
    found = depth = 0
    while depth or cursor[0] < stop[0]:
        if cursor[depth] == stop[depth]:
            depth -= 1
            _toggle(touches, ptr, neighbours, chosen[depth], depth)
            continue
        node = neighbours[cursor[depth]] if depth else cursor[0]
        cursor[depth] += 1
        if touches[node] != shape[depth]:
            continue
        if depth == 4:
            found += 1
            continue
        chosen[depth] = node
        _toggle(touches, ptr, neighbours, node, depth)
        depth += 1
        anchor = chosen[int(np.log2(shape[depth]))]
        cursor[depth], stop[depth] = ptr[anchor], ptr[anchor + 1]
    return found


@kernel
def _toggle(touches: np.ndarray, ptr: np.ndarray, neighbours: np.ndarray, node: int, depth: int) -> None:
    touches[node] ^= 16
    for place in range(ptr[node], ptr[node + 1]):
        touches[neighbours[place]] ^= 1 << depth
