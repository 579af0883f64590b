"""Arrays to a PyG `Data`, and the checks that every graph passes before a model sees it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gxbench.graph.schema import as_columns
from gxbench.support.errors import InputError

MAX_NODES = 20_000_000
MAX_ARCS = 200_000_000
MAX_CLASSES = 1_000_000

MASKS = ("train_mask", "valid_mask", "val_mask", "test_mask")
_DTYPES: dict[str, type[np.generic]] = {
    **dict.fromkeys(("x", "edge_weight", "edge_attr"), np.float32),
    **dict.fromkeys(("edge_index", "y", "motif", "truth_edges", "truth_nodes"), np.int64),
    **dict.fromkeys(MASKS, np.bool_),
}


def to_data(arrays: Mapping[str, np.ndarray]) -> Data:
    """A checked graph from the arrays whose names we know; others are left out."""
    data = Data(**{name: _to_tensor(name, arrays[name]) for name in _DTYPES if name in arrays})
    if "val_mask" in data and "valid_mask" not in data:
        data.valid_mask = data.val_mask
    for name in ("node_ids", "class_names"):
        if name in arrays:
            data[name] = arrays[name].ravel().tolist()
    if "directed" in arrays and arrays["directed"].all():
        data.directed = True
    check_data(data)
    if "y" in data:
        data.y = _class_numbers(data.y)
    return data


def check_data(data: Data) -> None:
    """Raise an `InputError` that names the first thing wrong with the graph."""
    if not isinstance(data, Data):
        raise InputError(f"the graph must be a torch_geometric.data.Data, got {type(data).__name__}")
    x, edge_index = _dense_tensor(data, "x"), _dense_tensor(data, "edge_index")
    x = as_columns(x)
    if x.dim() != 2 or x.numel() == 0:
        raise InputError(f"x must have shape [nodes, features], neither of them 0, got {list(x.shape)}")
    if x.is_complex():
        raise InputError(f"x must hold real numbers, got {x.dtype}")
    if edge_index.dim() != 2 or len(edge_index) != 2:
        raise InputError(f"edge_index must have shape [2, edges], got {list(edge_index.shape)}")
    nodes, arcs = len(x), edge_index.size(1)
    _check_limit("nodes", nodes, MAX_NODES)
    _check_limit("arcs", arcs, MAX_ARCS)
    _check_node_numbers("edge_index", edge_index, nodes)

    for name in ("y", "motif", "node_ids", *MASKS):
        _check_length(data, name, nodes, "node")
    ids = data.get("node_ids", range(nodes))
    if "node_ids" in data:
        _check_unique(ids)
    if position := _first_non_finite(x):
        row, feature = position
        raise InputError(f"x is {x[row, feature].item()} at node {ids[row]!r}, feature {feature}")

    for name in ("edge_weight", "edge_attr"):
        _check_length(data, name, arcs, "column of edge_index")
        if name in data and (position := _first_non_finite(_dense_tensor(data, name))):
            u, v = edge_index[:, position[0]].tolist()
            raise InputError(f"{name} is {data[name][position].item()} on edge ({ids[u]!r}, {ids[v]!r})")
    _check_truth(data, "truth_nodes", ("target", "node"), nodes)
    _check_truth(data, "truth_edges", ("target", "u", "v"), nodes)


def _check_limit(things: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"the graph has {count:,} {things}; the limit is {limit:,}")


def _to_tensor(name: str, array: np.ndarray) -> Tensor:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, got {array.dtype}")
    dtype = _DTYPES[name]
    with np.errstate(invalid="ignore", over="ignore"):
        converted = np.require(array, dtype, ["C", "W"])
    if dtype is not np.float32 and array.dtype != dtype and (changed := array[converted != array]).size:
        expected = "true or false" if dtype is np.bool_ else "whole numbers"
        raise InputError(f"{name} must hold {expected}, got {changed[0]}")
    return torch.from_numpy(converted)


def _class_numbers(y: Tensor) -> Tensor:
    if y.numel() != len(y):
        raise InputError(f"y must hold one class number per node, got shape {list(y.shape)}")
    if len(outside := y[(y < -1) | (y >= MAX_CLASSES)]):
        raise InputError(f"labels must be 0 to {MAX_CLASSES - 1:,}, or -1 for none, got {int(outside[0])}")
    return y.flatten()


def _dense_tensor(data: Data, name: str) -> Tensor:
    if name not in data:
        raise InputError(f"the graph has no {name}")
    value = data[name]
    if not isinstance(value, Tensor):
        raise InputError(f"{name} must be a torch.Tensor, got {type(value).__name__}")
    if value.layout != torch.strided:
        raise InputError(f"{name} must be a dense tensor, got {value.layout}")
    return value


def _check_length(data: Data, name: str, expected: int, unit: str) -> None:
    if name not in data:
        return
    value = data[name]
    shape = [len(value)] if isinstance(value, Sequence) else list(np.shape(value))
    if shape[:1] != [expected]:
        raise InputError(f"{name} must have one row per {unit} ({expected:,}), got shape {shape}")


def _check_node_numbers(name: str, numbers: Tensor, nodes: int) -> None:
    if numbers.dtype != torch.int64:
        raise InputError(f"{name} must be torch.int64, got {numbers.dtype}; use {name}.long()")
    for extreme in numbers.aminmax() if numbers.numel() else ():
        if not 0 <= extreme < nodes:
            raise InputError(f"{name} names node {int(extreme)}, but x has rows 0 to {nodes - 1}")


def _check_unique(ids: Any) -> None:
    if not isinstance(ids, Sequence):
        raise InputError(f"node_ids must be a list, got {type(ids).__name__}; use node_ids.tolist()")
    if len(set(ids)) < len(ids):
        ((repeated, count),) = Counter(ids).most_common(1)
        raise InputError(f"node_ids must be unique, but {repeated!r} occurs {count} times")


def _first_non_finite(values: Tensor) -> tuple[int, ...] | None:
    # Any NaN or infinity spoils the sum, which needs no mask as large as the values.
    if values.detach().sum().isfinite():
        return None
    positions = (~values.isfinite()).nonzero()
    return tuple(positions[0].tolist()) if len(positions) else None


def _check_truth(data: Data, name: str, columns: tuple[str, ...], nodes: int) -> None:
    if name not in data:
        return
    rows = _dense_tensor(data, name)
    if rows.shape[1:] != (len(columns),):
        raise InputError(f"{name} must have rows ({', '.join(columns)}), got shape {list(rows.shape)}")
    _check_node_numbers(name, rows, nodes)
