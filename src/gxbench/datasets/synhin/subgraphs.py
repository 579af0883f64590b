"""Primary motifs and their secondary nodes: one separate subgraph for each pair of labelled nodes."""

import numpy as np

from gxbench.datasets.synhin.growing_graph import GrowingGraph
from gxbench.datasets.synhin.reference import Reference


def expected_size(reference: Reference, motifs: int, width: int) -> float:
    """An upper estimate of the edges that `build_subgraphs` makes, and so of the unlabelled nodes."""
    nodes = dict.fromkeys(reference.node_types, 0.0) | {reference.labelled: 2.0 * motifs}
    edges = 0.0
    for relation in reference.relations:
        added = nodes[relation.near] * relation.mean_degree
        if relation in reference.motif_relations:
            added = max(added, 2.0 * motifs * width / len(reference.motif_relations))
        if relation.far != reference.labelled:
            nodes[relation.far] += added
        edges += added
    return edges


def build_subgraphs(
    reference: Reference, widths: np.ndarray, classes: int, rng: np.random.Generator
) -> tuple[GrowingGraph, dict[str, np.ndarray]]:
    """The growing, and each node's subgraph.

    Subgraph `m` has the label `m % classes`. Its labelled nodes, `2m` and `2m + 1`, share `widths[m]`
    neighbours.
    """
    motifs, labelled = len(widths), reference.labelled
    subgraph = {name: np.empty(0, np.int64) for name in reference.node_types}
    subgraph[labelled] = np.arange(2 * motifs) // 2

    def add_nodes(node_type: str, owners: np.ndarray) -> np.ndarray:
        first = len(subgraph[node_type])
        subgraph[node_type] = np.concatenate([subgraph[node_type], owners])
        return first + np.arange(len(owners))

    bridging = reference.motif_relations
    degrees = np.stack([relation.draw_degrees(2 * motifs, rng) for relation in bridging], axis=1)
    shared = _share_out(widths, np.minimum(degrees[0::2], degrees[1::2]), reference, rng)
    edges, truth = {}, {}
    for relation in reference.relations:
        primary = np.empty((2, 0), np.int64)
        if relation in bridging:
            column = bridging.index(relation)
            motif = np.repeat(np.arange(motifs), shared[:, column])
            middle = add_nodes(relation.far, motif)
            primary = np.stack([np.concatenate([2 * motif, 2 * motif + 1]), np.tile(middle, 2)])
            missing = np.maximum(degrees[:, column] - np.repeat(shared[:, column], 2), 0)
        else:
            missing = relation.draw_degrees(len(subgraph[relation.near]), rng)
        near = np.repeat(np.arange(len(missing)), missing)
        if relation.far == labelled:
            # A secondary node has no label, so these edges end at labelled nodes that exist already.
            far = (near + rng.integers(1, 2 * motifs, len(near))) % (2 * motifs)
        else:
            far = add_nodes(relation.far, subgraph[relation.near][near])
        rows = [relation.near_row, 1 - relation.near_row]
        edges[relation.edge_type] = np.hstack([primary, [near, far]])[rows]
        motif = primary[0] // 2
        truth[relation.edge_type] = np.vstack(
            [np.column_stack([2 * motif + side, motif % classes, *primary[rows]]) for side in (0, 1)]
        )
    cluster = {name: owners % classes for name, owners in subgraph.items()}
    labels = np.column_stack([np.arange(2 * motifs), cluster[labelled]])
    return GrowingGraph(labelled, labels, cluster, edges, truth), subgraph


def _share_out(
    widths: np.ndarray, room: np.ndarray, reference: Reference, rng: np.random.Generator
) -> np.ndarray:
    """[motifs, relations]: how many shared neighbours each relation gives.

    They fill the `room` that both labelled nodes' drawn degrees leave, so that the degrees keep their
    distribution. Only a motif with no room left raises a degree, and it passes a limit last of all.
    """
    limits = np.array([relation.limit for relation in reference.motif_relations])
    shared = np.zeros_like(room)
    for filled in range(widths.max()):
        unfinished = np.flatnonzero(widths > filled)
        weights = np.maximum(room - shared, 0)[unfinished]
        for fallback in (np.maximum(limits - shared[unfinished], 0), limits):
            weights = np.where(weights.any(axis=1, keepdims=True), weights, fallback)
        bounds = weights.cumsum(axis=1)
        chosen = (rng.integers(bounds[:, -1])[:, None] >= bounds).sum(axis=1)
        shared[unfinished, chosen] += 1
    return shared
