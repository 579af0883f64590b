"""Many graphs as one disjoint union, so that no method needs a second code path."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gxbench.core.ragged import offsets
from gxbench.support.errors import InputError
from gxbench.tasks.graph_level import GraphLevel

# Each graph's ground truth: the shape of a row, which gets the graph's number in front.
_TRUTHS = {"truth_edges": (2,), "truth_nodes": ()}
_REBUILT = ("edge_index", "batch", "ptr", *_TRUTHS)


def joined(graphs: Iterable[Data]) -> Data:
    """Tensors with a row for each node or arc are concatenated. Those of one shape in all graphs go to `by_graph`.

    `graph_starts` holds each graph's first node, followed by the number of nodes.
    """
    stores = [_store(graph, number) for number, graph in enumerate(graphs)]
    if not stores:
        raise InputError("the list of graphs is empty")
    nodes, arcs = [len(each["x"]) for each in stores], [each["edge_index"].shape[1] for each in stores]
    starts = offsets(nodes)
    edge_index, owner = (
        torch.cat([each["edge_index"].cpu() for each in stores], 1),
        np.repeat(range(len(arcs)), arcs),
    )
    if (outside := ((edge_index < 0) | (edge_index >= torch.tensor(nodes)[owner])).any(0)).any():
        raise InputError(f"graph {owner[outside.numpy()][0]}: edge_index names a node that x has no row for")
    flat = Data(
        edge_index=edge_index + torch.from_numpy(starts[owner]), graph_starts=starts, readout=GraphLevel()
    )
    by_graph = {}
    for name, first in stores[0].items():
        if name in _REBUILT or not torch.is_tensor(first) or first.layout != torch.strided:
            continue
        if not all(torch.is_tensor(each.get(name)) for each in stores):
            if name in ("edge_attr", "edge_weight", "edge_type"):
                lacking = next(number for number, each in enumerate(stores) if name not in each)
                raise InputError(f"graph {lacking} has no {name}, but graph 0 has")
            continue
        values = [torch.atleast_1d(each[name]) for each in stores]
        rows = [each.shape[0] for each in values]
        if name != "y" and rows in (nodes, arcs):
            flat[name] = _concatenated(name, values)
        elif name.startswith("edge_") and "index" not in name:
            wrong = next(number for number, count in enumerate(arcs) if rows[number] != count)
            raise InputError(f"graph {wrong}: {name} must have one row per column of edge_index")
        elif all(each.shape == values[0].shape for each in values):
            by_graph[name] = torch.stack(values).detach().cpu()
    flat.by_graph = by_graph
    if any(each.get("directed") for each in stores):
        flat.directed = True
    for name in _TRUTHS:
        if any(name in each for each in stores):
            flat[name] = _truth(name, stores, starts)
    return flat


def _store(graph: Any, number: int) -> dict[str, Any]:
    if not isinstance(graph, Data):
        raise InputError(f"graph {number} must be a torch_geometric.data.Data, got {type(graph).__name__}")
    store = graph.to_dict()
    x, edge_index = store.get("x"), store.get("edge_index")
    if not torch.is_tensor(x) or not x.dim() or not len(x):
        raise InputError(f"graph {number} needs features x with a row for each node, and at least one node")
    if not torch.is_tensor(edge_index) or edge_index.dim() != 2 or len(edge_index) != 2:
        raise InputError(f"graph {number} needs an edge_index of shape [2, edges]")
    if edge_index.numel() == 0:
        store["edge_index"] = edge_index.long()
    elif edge_index.dtype != torch.int64:
        raise InputError(f"graph {number}: edge_index must be torch.int64, got {edge_index.dtype}")
    return store


def _concatenated(name: str, values: Sequence[Tensor]) -> Tensor:
    """A graph without edges may give its empty tensors any shape and type."""
    filled = [(number, each) for number, each in enumerate(values) if each.shape[0]] or [(0, values[0])]
    first, like = filled[0]
    for number, each in filled:
        if each.shape[1:] != like.shape[1:] or each.dtype != like.dtype:
            raise InputError(
                f"graph {number}: {name} has {each.dtype} rows of shape {list(each.shape[1:])}, "
                f"but in graph {first} it has {like.dtype} rows of shape {list(like.shape[1:])}"
            )
    return torch.cat([each for _, each in filled]).detach().cpu()


def _truth(name: str, stores: Sequence[dict], starts: np.ndarray) -> Tensor:
    tables, shape = [], _TRUTHS[name]
    for number, store in enumerate(stores):
        if name not in store:
            continue
        rows = torch.as_tensor(store[name]).cpu()
        if rows.numel() and (rows.shape[1:] != shape or rows.min() < 0 or rows.max() >= len(store["x"])):
            raise InputError(
                f"graph {number}: {name} must list {'pairs of ' * len(shape)}the graph's own nodes"
            )
        rows = rows.long().reshape(-1, *(shape or (1,)))
        tables.append(torch.cat([torch.full((len(rows), 1), number), rows + int(starts[number])], 1))
    return torch.cat(tables)
