"""A task's data as plain arrays, so that the explainers' stages read no source."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

from gxbench.datasets.typed_arrays import is_hetero, to_arrays, to_hetero

TaskData: TypeAlias = Data | HeteroData | list[Data]
_SIZES = "rows of "


def data_arrays(data: TaskData) -> dict[str, np.ndarray]:
    if isinstance(data, HeteroData):
        return to_arrays(data)
    if isinstance(data, Data):
        return _tensors(data)
    graphs = [_tensors(graph) | {"edge_index": graph.edge_index.T.numpy()} for graph in data]
    arrays = {"smiles": np.array([graph.smiles for graph in data])}
    for name in graphs[0]:
        arrays[name] = np.concatenate([graph[name] for graph in graphs])
        arrays[_SIZES + name] = np.array([len(graph[name]) for graph in graphs])
    return arrays


def data_from(arrays: Mapping[str, np.ndarray]) -> TaskData:
    if is_hetero(arrays):
        return to_hetero(arrays)
    if "smiles" not in arrays:
        return Data(**{name: torch.from_numpy(array) for name, array in arrays.items()})
    graphs = [Data(smiles=smiles) for smiles in arrays["smiles"].tolist()]
    for name in [name for name in arrays if _SIZES + name in arrays]:
        parts = torch.from_numpy(arrays[name]).split(arrays[_SIZES + name].tolist())
        for graph, part in zip(graphs, parts, strict=True):
            graph[name] = part.T.contiguous() if name == "edge_index" else part
    return graphs


def _tensors(graph: Data) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in graph.items() if torch.is_tensor(value)}
