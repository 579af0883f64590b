"""From any `HeteroData` to the statistics that the generator imitates."""

import numpy as np
import torch
from torch_geometric.data import HeteroData

from gxbench.datasets.synhin.reference import (
    REVERSE_PREFIX,
    Reference,
    Relation,
    histogram,
    reverse_of,
)
from gxbench.datasets.typed_arrays import edge_index_of, labelled_type, node_counts
from gxbench.graph.schema import EdgeType
from gxbench.support.errors import InputError


def distinct_relations(data: HeteroData) -> dict[EdgeType, np.ndarray]:
    """Each relation's distinct edges, [2, E]. Of two edge types that mirror each other, one is kept."""
    kept: dict[EdgeType, np.ndarray] = {}
    for edge_type in sorted(data.edge_types, key=lambda each: each[1].startswith(REVERSE_PREFIX)):
        edges = edge_index_of(data, edge_type)
        mirrored = _distinct(edges[::-1])
        opposite = (kept[other] for other in kept if other[::2] == edge_type[::-2])
        named_reverse = edge_type in map(reverse_of, kept)
        if not named_reverse and not any(np.array_equal(mirrored, other) for other in opposite):
            kept[edge_type] = _distinct(edges)
    return kept


def extract(data: HeteroData) -> Reference:
    """The schema, the labels and the degree distributions at both ends of each relation.

    Node types that no chain of relations joins to the labelled type are left out.
    """
    labelled = labelled_type(data)
    counts, remaining = node_counts(data), distinct_relations(data)
    relations, reached = [], [labelled]
    for near in reached:
        for edge_type in [each for each in remaining if near in each[::2]]:
            near_row = edge_type[::2].index(near)
            far = edge_type[2 - 2 * near_row]
            edges = remaining.pop(edge_type)
            near_degrees = histogram(np.bincount(edges[near_row], minlength=max(counts[near], 1)))
            far_degrees = histogram(np.bincount(edges[1 - near_row], minlength=max(counts[far], 1)))
            relations.append(Relation(edge_type, near_degrees, far_degrees, near_row))
            if far not in reached:
                reached.append(far)
    classes, multi_label = _label_space(data[labelled].y, labelled)
    x = data[labelled].get("x")
    features = x.shape[1] if x is not None and x.ndim == 2 and x.shape[1] else Reference.features
    return Reference(labelled, classes, multi_label, tuple(relations), features)


def _label_space(labels: torch.Tensor, labelled: str) -> tuple[int, bool]:
    y = torch.as_tensor(labels).detach().cpu().double()
    multi_label = y.ndim == 2 and y.shape[1] > 1
    known = y[y >= 0]
    if y.ndim not in (1, 2) or (known != known.round()).any():
        raise InputError(f"{labelled}.y must hold a class number, or a row of 0s and 1s, for each node")
    classes = y.shape[1] if multi_label else len(known.unique())
    if classes < 2:
        raise InputError(f"{labelled}.y must hold at least 2 classes, but holds {classes}")
    return classes, multi_label


def _distinct(edges: np.ndarray) -> np.ndarray:
    ordered = edges[:, np.lexsort(edges[::-1])]
    return ordered[:, np.diff(ordered, prepend=-1).any(axis=0)]
