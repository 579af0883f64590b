"""A graph with the links to explain, from the user's targets."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from torch_geometric.data import Data, HeteroData

from gxbench.auditing.targets import LinkIds, NodeIds, Sample, Targets, TypedIds
from gxbench.datasets.flattening import flatten
from gxbench.datasets.validation import check_data
from gxbench.graph.graph import Graph
from gxbench.graph.schema import EdgeType
from gxbench.support.errors import InputError
from gxbench.tasks.link_level import LinkLevel

# What belongs to nodes as targets, or to the links that the model was trained on.
_LEFT_OUT = ("y", "truth_edges", "truth_nodes", "edge_label", "edge_label_index")


def with_links(data: Any, targets: Targets, edge_type: EdgeType | None) -> tuple[Data, LinkIds]:
    """The list of links is `targets` if those are pairs, or else `edge_label_index`, or else the graph's edges."""
    if isinstance(data, HeteroData):
        edge_type = _edge_type(data, edge_type)
        store, flat = data[edge_type], flatten(_stripped(data), edge_type[0])
        nodes: NodeIds = TypedIds(flat.schema)
        kinds = [flat.schema.node_types.index(name) for name in edge_type[::2]]
        ends = [
            (NodeIds(None, len(flat.schema.nodes_of(each))), flat.schema.first_node[each]) for each in kinds
        ]
    else:
        check_data(data)
        if edge_type is not None:
            raise InputError("edge_type needs a HeteroData")
        store, flat, nodes = data, _stripped(data), NodeIds(data.get("node_ids"), len(data.x))
        ends = [(nodes, 0)] * 2
    listed = None
    if (pairs := _pairs(targets)) is not None:
        listed = np.stack(
            [first + ids.places([pair[side] for pair in pairs]) for side, (ids, first) in enumerate(ends)], 1
        )
    elif "edge_label_index" in store:
        listed = store.edge_label_index.cpu().numpy().T
        if listed.shape[1:] != (2,) or ((listed < 0) | (listed >= [len(ids.index) for ids, _ in ends])).any():
            raise InputError("edge_label_index must have shape [2, links] and name nodes of the graph")
        listed = listed + np.array([first for _, first in ends])
    if listed is not None and (loops := listed[:, 0] == listed[:, 1]).any():
        raise InputError(f"targets: link {loops.argmax()} joins a node to itself")
    flat.readout = LinkLevel.of(Graph.of(flat), listed, edge_type)
    flat.target_y = store.get("edge_label")
    return flat, LinkIds(nodes, flat.readout, chosen=pairs is not None)


def _stripped(data: Any) -> Any:
    data = copy.copy(data)
    for store in data.stores:
        for name in _LEFT_OUT:
            store.pop(name, None)
    return data


def _edge_type(data: HeteroData, given: EdgeType | None) -> EdgeType:
    for kind in data.edge_types:
        if "edge_index" not in data[kind]:
            raise InputError(f"edge type {kind} has no edge_index; give it one, which may be empty")
    options = [given] if given else [kind for kind in data.edge_types if "edge_label_index" in data[kind]]
    options = options or data.edge_types
    if len(options) != 1 or options[0] not in data.edge_types:
        raise InputError(
            f"say which edge type the model predicts, as in Task(level='link', edge_type=...); "
            f"the graph has {', '.join(map(str, data.edge_types))}"
        )
    return options[0]


def _pairs(targets: Targets) -> list | None:
    """None if `targets` choose from a list: by a sample size, a mask or places."""
    given: Any = targets.among if isinstance(targets, Sample) else targets
    if isinstance(given, str) or not isinstance(given, Iterable):
        return None
    rows = given.tolist() if hasattr(given, "tolist") else list(given)
    if not isinstance(rows, list):
        return None
    rows = [each.tolist() if hasattr(each, "tolist") else each for each in rows]
    if not any(isinstance(each, tuple | list) for each in rows):
        return None
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in rows):
        raise InputError(
            "targets: each link must be a pair (source, destination); turn an edge_label_index with .T"
        )
    return rows
