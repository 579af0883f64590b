"""A `HeteroData` as one graph with a schema, so that no method needs a second code path."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gxbench.core.ragged import offsets
from gxbench.datasets.validation import check_data
from gxbench.graph.schema import Schema, as_columns
from gxbench.support.errors import InputError


def flatten(data: HeteroData, source_type: str | None = None) -> Data:
    """Nodes type after type with zero-padded features; each arc has a `relation`, which its mirror image shares.

    The graph is undirected if every edge type has a mirror image. `truth_edges` on an edge type has rows
    (target, label, source, destination). `by_type` keeps each type's own attributes, and the graph's under None.
    For a link model, the links' `source_type` stands in for the labelled type.
    """
    names, edge_types = data.node_types, data.edge_types
    labelled = [source_type] if source_type else [name for name in names if "y" in data[name]]
    if len(labelled) != 1:
        raise InputError(
            f"exactly one node type must have y, the one that the model classifies; got {labelled}"
        )
    if not edge_types:
        raise InputError("the graph has no edge types")
    for name in names:
        if "x" not in data[name] or as_columns(data[name].x).dim() != 2:
            raise InputError(f"node type {name} needs features x of shape [nodes, features]")
    xs = [as_columns(data[name].x.detach().cpu()) for name in names]
    if len({x.dtype for x in xs}) > 1:
        xs = [x.double() for x in xs]  # it holds every other dtype's values exactly
    first_node = offsets([len(x) for x in xs])
    first = dict(zip(names, first_node.tolist(), strict=False))

    def renumbered(edge_type: tuple[str, str, str], ends: Tensor) -> Tensor:
        for name, column in zip(edge_type[::2], ends, strict=True):
            if name not in names or (
                len(column) and not 0 <= column.min() <= column.max() < len(data[name].x)
            ):
                raise InputError(f"edge type {edge_type} names a {name} node that does not exist")
        return ends.cpu() + torch.tensor([[first[edge_type[0]]], [first[edge_type[2]]]])

    arcs = [renumbered(edge_type, data[edge_type].edge_index) for edge_type in edge_types]
    mirrors = _mirrors(edge_types, arcs)
    relations = np.array(mirrors or [(index, index) for index in range(len(arcs))])
    relation_of = {index: relation for relation, pair in enumerate(relations.tolist()) for index in pair}
    widths = [x.shape[1] for x in xs]
    flat = Data(
        torch.cat([torch.nn.functional.pad(x, (0, max(widths) - x.shape[1])) for x in xs]),
        torch.cat(arcs, 1),
        relation=torch.cat(
            [torch.full(part.shape[1:], relation_of[index]) for index, part in enumerate(arcs)]
        ),
        directed=mirrors is None,
        schema=Schema(names, first_node, widths, names.index(labelled[0]), edge_types, relations),
    )
    truths = [
        (index, edge_type, data[edge_type].truth_edges)
        for index, edge_type in enumerate(edge_types)
        if "truth_edges" in data[edge_type]
    ]
    if truths:
        flat.truth_edges = torch.cat(
            [
                torch.cat([rows[:, :1] + first[labelled[0]], renumbered(kind, rows[:, 2:].T).T], 1)
                for _, kind, rows in truths
            ]
        )
        flat.truth_relation = torch.cat(
            [torch.full((len(rows),), relation_of[index]) for index, _, rows in truths]
        )
        flat.truth_label = torch.cat([rows[:, 1] for *_, rows in truths])
    check_data(flat)
    flat.y = data[labelled[0]].get("y")
    flat.by_type = {store._key: dict(store.items()) for store in data.stores}
    return flat


def _mirrors(edge_types: list, arcs: list[Tensor]) -> list[tuple[int, int]] | None:
    """Each edge type paired with its mirror image, or None if one has none."""
    forward, backward = (
        [np.sort((part[side] << 31 | part[1 - side]).numpy()) for part in arcs] for side in (0, 1)
    )
    pairs, unpaired = [], list(range(len(arcs)))
    while unpaired:
        index = unpaired.pop(0)
        source, _, sink = edge_types[index]
        # Within one node type, an unordered pair could not tell a relation from its mirror image.
        options = (
            [index]
            if source == sink
            else [other for other in unpaired if edge_types[other][::2] == (sink, source)]
        )
        mirror = next((other for other in options if np.array_equal(forward[index], backward[other])), None)
        if mirror is None:
            return None
        pairs.append((index, mirror))
        unpaired = [other for other in unpaired if other != mirror]
    return pairs
