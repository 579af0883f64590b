"""ShapeGGen's labels and ground-truth explanations, which follow from the edges and the motif ids.

Throughout, `edge_index` [2, E] holds both directions, and `motif` [n] is 0 for a node in no motif.
"""

import numpy as np
from scipy import sparse

from gxbench.datasets.arrays import sorted_distinct


def labels(edge_index: np.ndarray, motif: np.ndarray) -> np.ndarray:
    """[n]: the number of distinct motifs among each node and its neighbours, minus one."""
    nearby_motifs = _closed_adjacency(edge_index, len(motif)) @ _membership(motif)
    return nearby_motifs.sum(axis=1).astype(np.int64) - 1


def ground_truth(edge_index: np.ndarray, motif: np.ndarray, depth: int = 2) -> dict[str, np.ndarray]:
    """`truth_nodes`, rows (target, node), and `truth_edges`, rows (target, u, v) with u < v; both sorted.

    A node is true if it lies within `depth` hops of the target, in a motif that the target touches.
    An edge is true if each end is a true node or the target.
    """
    nodes = len(motif)
    closed, membership = _closed_adjacency(edge_index, nodes), _membership(motif)
    reach = closed
    for _ in range(depth - 1):
        reach = reach @ closed
    true_nodes = reach.multiply(closed @ membership @ membership.T)

    u, v = edge_index[:, edge_index[0] < edge_index[1]].astype(np.int64)
    pairs = np.column_stack(np.divmod(sorted_distinct(u * nodes + v), nodes))
    incidence = _indicator(pairs.ravel(), np.arange(len(pairs)).repeat(2), (nodes, len(pairs)))
    true_ends = (true_nodes + sparse.eye_array(nodes, dtype=bool)).astype(np.int8) @ incidence
    target, edge = _sorted_entries(true_ends == 2).T
    return {"truth_nodes": _sorted_entries(true_nodes), "truth_edges": np.column_stack([target, pairs[edge]])}


def _indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)


def _closed_adjacency(edge_index: np.ndarray, nodes: int) -> sparse.csr_array:
    return _indicator(edge_index[0], edge_index[1], (nodes, nodes)) + sparse.eye_array(nodes, dtype=bool)


def _membership(motif: np.ndarray) -> sparse.csr_array:
    members = np.flatnonzero(motif)
    return _indicator(members, motif[members], (len(motif), motif.max() + 1))


def _sorted_entries(matrix: sparse.sparray) -> np.ndarray:
    return np.column_stack(matrix.tocsr().sorted_indices().nonzero()).astype(np.int64)
