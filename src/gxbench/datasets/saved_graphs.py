"""A graph that `torch.save` wrote: a `Data`, a `HeteroData`, a dataset of one, or a dictionary of tensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric import EdgeIndex, Index
from torch_geometric.data import HeteroData
from torch_geometric.utils import to_edge_index

from gxbench.datasets.graphxai import shapeggen_arrays
from gxbench.datasets.named_arrays import read_arrays
from gxbench.datasets.npz import check_bytes
from gxbench.datasets.pickles import Record, expecting, numpy_value
from gxbench.datasets.reading import Options, Reading
from gxbench.datasets.splits import choose_split
from gxbench.datasets.torch_files import fields_of, read_torch_file
from gxbench.datasets.typed_graphs import read_typed
from gxbench.support.errors import InputError


def read_saved_graph(path: Path, options: Options) -> Reading:
    saved = read_torch_file(path)
    with expecting("a graph saved by torch.save", path):
        if type(saved).__name__ == "ShapeGGen":
            return read_arrays(path, shapeggen_arrays(saved), options)
        saved = _only_graph(saved)
        if isinstance(saved, HeteroData):
            stores = {name: _attributes(store, path) for name, store in saved.to_dict().items()}
            return read_typed(path, HeteroData.from_dict(stores), options)
        fields = saved if isinstance(saved, Mapping) else fields_of(saved)
        attributes = _attributes(fields.get("_store", fields), path)
        if not {"edge_index", "edges", "edge_list"} & set(attributes):
            raise ValueError(f"it holds a {type(saved).__name__} without an edge_index")
        # A model may read any attribute by name, so none of a `Data` is taken for an edge weight unasked.
        if not isinstance(saved, Mapping) and "edge_weight" not in attributes:
            options = options.model_copy(update={"edge_weight": options.edge_weight or "none"})
        arrays = {name: _as_array(value) for name, value in attributes.items()}
        kept = {name: value for name, value in attributes.items() if name not in ("num_nodes", "edge_weight")}
        data, notes = read_arrays(path, arrays, options, kept)
        # In the type and shape that the graph's model takes.
        for name, chosen in {
            "x": options.features,
            "edge_weight": options.edge_weight,
            "edge_attr": None,
        }.items():
            if (
                torch.is_tensor(value := attributes.get(name))
                and not chosen
                and len(value) == len(data[name])
            ):
                data[name] = value.contiguous()
        masks = {name: value for name, value in data if name.endswith("_mask") and torch.is_tensor(value)}
        if several := {name: mask for name, mask in masks.items() if mask.dim() == 2}:
            data.update(choose_split(several, len(data.x), options.split)[0])
        return Reading(data, notes)


def _only_graph(saved: Any) -> Any:
    """PyG saves a dataset as (graphs joined, where each starts, their class); where is None for one graph."""
    if isinstance(saved, Record) and isinstance(saved.state, dict) and "_data" in saved.state:
        saved = saved.state["_data"], saved.state["slices"]
    if not isinstance(saved, list | tuple):
        return saved
    graph, starts = [*saved, None][:2]
    if not isinstance(starts, Mapping | None) or (isinstance(starts, Mapping) and isinstance(saved, list)):
        count = len(saved)
    else:
        count = len(starts.get("edge_index", ())) - 1 if starts else 1
    if count != 1:
        raise InputError(
            "it holds several graphs; save the one to audit, as with torch.save(dataset[0], FILE)"
        )
    return HeteroData.from_dict(graph) if list(saved[2:3]) == [HeteroData] else graph


def _attributes(store: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Dense tensors and plain values. A sparse `adj_t` becomes the arcs and their weights."""
    found: dict[str, Any] = {}
    for name, value in store.items():
        if type(value).__name__ in ("_reconstruct", "scalar"):
            array = numpy_value(value)
            value = torch.tensor(array) if array.ndim and array.dtype.kind in "biuf" else array.tolist()
        elif isinstance(value, EdgeIndex | Index):
            value = value.as_tensor()
        if name == "adj_t" and store.get("edge_index") is None:
            if not isinstance(value, Tensor) or value.layout == torch.strided:
                raise InputError(
                    "adj_t is not one of PyTorch's sparse tensors; save the graph with edge_index"
                )
            arcs, weights = to_edge_index(value.to_sparse_coo().coalesce())
            found["edge_index"] = arcs.flip(0)
            if (weights != 1).any():
                found["edge_weight" if weights.dim() == 1 else "edge_attr"] = weights
        elif isinstance(value, Tensor):
            check_bytes(value.numel() * value.element_size(), path)
            found[name] = value.detach().to_dense() if value.layout != torch.strided else value.detach()
        elif isinstance(value, int | float | str | list):
            found["num_nodes" if name == "__num_nodes__" else name] = value
        elif value is not None and name in ("x", "y", "edge_weight", "edge_attr"):
            raise InputError(f"{name} must be a tensor, got {type(value).__name__}")
    return found


def _as_array(value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    try:
        return np.array(value)
    except ValueError:  # a ragged list
        return np.fromiter(value, object)
