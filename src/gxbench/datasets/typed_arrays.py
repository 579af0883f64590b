"""A heterogeneous graph as the arrays of its .npz file, and the checks of its sizes.

`node_types` [T] and `edge_types` [R, 3] hold the names, in order. The attribute `x` of the first node type
is the array `node.0.x`, and `edge_index` of the third edge type is `edge.2.edge_index`.
"""

import re
from collections.abc import Mapping

import numpy as np
import torch
from torch_geometric.data import HeteroData

from gxbench.graph.schema import EdgeType
from gxbench.support.errors import InputError

_ARRAY_NAME = re.compile(r"(node|edge)\.([0-9]{1,9})\.([^_].*)")


def is_hetero(arrays: Mapping[str, np.ndarray]) -> bool:
    return "node_types" in arrays and "edge_types" in arrays


def to_arrays(data: HeteroData) -> dict[str, np.ndarray]:
    arrays = {
        "node_types": np.array(data.node_types, dtype=str),
        "edge_types": np.array(data.edge_types, dtype=str).reshape(-1, 3),
    }
    for kind, stores in (("node", data.node_stores), ("edge", data.edge_stores)):
        for number, store in enumerate(stores):
            for key, value in store.items():
                if isinstance(value, torch.Tensor) or key == "num_nodes":
                    arrays[f"{kind}.{number}.{key}"] = torch.as_tensor(value).detach().cpu().numpy()
    return arrays


def to_hetero(arrays: Mapping[str, np.ndarray]) -> HeteroData:
    if not is_hetero(arrays):
        raise InputError("not a heterogeneous graph: it lacks node_types or edge_types")
    node_types, edge_types = arrays["node_types"], arrays["edge_types"]
    if node_types.ndim != 1 or edge_types.shape[1:] != (3,) or node_types.dtype.kind != "U":
        raise InputError("node_types must be a list of names, and edge_types rows of three names")
    if unknown := set(edge_types[:, ::2].ravel().tolist()) - set(node_types.tolist()):
        raise InputError(f"edge_types names {min(unknown)!r}, which is not in node_types")
    data = HeteroData()
    stores = {
        "node": [data[name] for name in node_types.tolist()],
        "edge": [data.get_edge_store(*map(str, names)) for names in edge_types],
    }
    for name, array in arrays.items():
        if match := _ARRAY_NAME.fullmatch(name):
            kind, number, key = match.groups()
            if int(number) >= len(stores[kind]):
                raise InputError(f"{name}: there are only {len(stores[kind])} {kind} types")
            stores[kind][int(number)][key] = _attribute(name, key, array)
    check_hetero(data)
    return data


def check_hetero(data: HeteroData) -> None:
    counts = node_counts(data)
    for name, store in data.node_items():
        for key in ("x", "y", "train_mask", "valid_mask", "test_mask"):
            if key in store and len(store[key]) != counts[name]:
                raise InputError(f"{name}.{key} has {len(store[key])} rows for {counts[name]} nodes")
    _check_truth(data, counts)


def _attribute(name: str, key: str, array: np.ndarray) -> torch.Tensor | int:
    if array.dtype.kind not in "bif" or array.itemsize > 8 or not np.isfinite(array).all():
        raise InputError(f"{name} must hold booleans, signed integers or finite floats")
    if (array.ndim == 0) != (key == "num_nodes"):
        raise InputError(f"{name} cannot have the shape {array.shape}")
    if key == "num_nodes":
        return int(array)
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), copy=False))


def _check_truth(data: HeteroData, counts: Mapping[str, int]) -> None:
    for edge_type, store in data.edge_items():
        if (truth := store.get("truth_edges")) is None:
            continue
        ends = torch.tensor([counts[name] for name in edge_type[::2]])
        if (
            truth.dtype != torch.int64
            or truth.shape[1:] != (4,)
            or (truth < 0).any()
            or (truth[:, 2:] >= ends).any()
        ):
            raise InputError(
                f"{edge_type}: truth_edges must be int64 rows (target, label, source, destination)"
            )


def labelled_type(data: HeteroData) -> str:
    """The one node type that has `y`."""
    found = [name for name, store in data.node_items() if store.get("y") is not None]
    if not found:
        raise InputError(f"the graph has no labelled node type: set y on one of {data.node_types}")
    if len(found) > 1:
        raise InputError(f"the node types {found} all have y; keep it on one")
    return found[0]


def node_counts(data: HeteroData) -> dict[str, int]:
    """By type: `num_nodes`, else the rows of `x` or `y`, else the largest id in an edge plus one."""
    counts = dict.fromkeys(data.node_types, 0)
    for edge_type in data.edge_types:
        for name, ids in zip(edge_type[::2], edge_index_of(data, edge_type), strict=True):
            counts[name] = max(counts.get(name, 0), int(ids.max(initial=-1)) + 1)
    for name, store in data.node_items():
        sizes = [store.get("num_nodes"), *(len(store[key]) for key in ("x", "y") if key in store)]
        stated = next((int(size) for size in sizes if size is not None), counts[name])
        if counts[name] > stated:
            raise InputError(f"an edge names {name} {counts[name] - 1}, but that type has {stated} nodes")
        counts[name] = stated
    return counts


def edge_index_of(data: HeteroData, edge_type: EdgeType) -> np.ndarray:
    edges = data[edge_type].get("edge_index")
    is_table = isinstance(edges, torch.Tensor) and edges.ndim == 2 and len(edges) == 2
    if not is_table or edges.is_floating_point() or (edges < 0).any():
        raise InputError(f"{edge_type}: edge_index must be a [2, edges] tensor of integers from 0 up")
    return edges.cpu().numpy().astype(np.int64, copy=False)
