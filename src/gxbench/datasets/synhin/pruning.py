"""Bringing degrees back within the reference's limits."""

import numpy as np

from gxbench.datasets.synhin.growing_graph import GrowingGraph
from gxbench.datasets.synhin.reference import Reference, Relation


def prune(growing: GrowingGraph, reference: Reference, rng: np.random.Generator) -> None:
    """Drop repeated edges, loops, random edges past a limit, and the nodes that this cuts off.

    An edge of a primary motif always stays.
    """
    attached = {
        name: np.full(len(nodes), name == growing.labelled) for name, nodes in growing.cluster.items()
    }
    for relation in reference.relations:
        edges = _within_limit(growing, relation, rng)
        # Relations run outward, so a node that was cut off takes its own secondary nodes with it.
        edges = edges[:, attached[relation.near][edges[relation.near_row]]]
        attached[relation.far][edges[1 - relation.near_row]] = True
        growing.edges[relation.edge_type] = edges
    for name, kept in attached.items():
        growing.drop(name, ~kept)


def _within_limit(growing: GrowingGraph, relation: Relation, rng: np.random.Generator) -> np.ndarray:
    """The relation's distinct edges that stay, sorted."""
    edge_type = relation.edge_type
    edges = growing.edges[edge_type]
    if relation.near == relation.far:
        edges = edges[:, edges[0] != edges[1]]
    keys, first = np.unique(growing.keys(edge_type, edges), return_index=True)
    edges = edges[:, first]
    primary = np.zeros(len(keys), bool)
    primary[np.searchsorted(keys, growing.keys(edge_type, growing.truth[edge_type][:, 2:].T))] = True

    near = edges[relation.near_row]
    crowded = np.flatnonzero(np.bincount(near)[near] > relation.limit)
    queue = crowded[np.lexsort((rng.random(len(crowded)), ~primary[crowded], near[crowded]))]
    place = np.arange(len(queue)) - np.searchsorted(near[queue], near[queue])
    return np.delete(edges, queue[(place >= relation.limit) & ~primary[queue]], axis=1)
