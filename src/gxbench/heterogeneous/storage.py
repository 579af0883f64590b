"""Heterogeneous graphs in .npz files, whose layout `gxbench.datasets.typed_arrays` describes."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import HeteroData

from gxbench.datasets.npz import read_npz, write_npz
from gxbench.datasets.typed_arrays import to_hetero
from gxbench.support.errors import InputError


def write_hetero(data: HeteroData, path: str | Path) -> None:
    """Write the tensors and `num_nodes` of every node type and edge type. Equal graphs give equal bytes."""
    arrays = {
        "node_types": np.array(data.node_types, dtype=str),
        "edge_types": np.array(data.edge_types, dtype=str).reshape(-1, 3),
    }
    for kind, stores in (("node", data.node_stores), ("edge", data.edge_stores)):
        for number, store in enumerate(stores):
            for key, value in store.items():
                if isinstance(value, torch.Tensor) or key == "num_nodes":
                    arrays[f"{kind}.{number}.{key}"] = torch.as_tensor(value).detach().cpu().numpy()
    write_npz(arrays, path)


def read_hetero(path: str | Path) -> HeteroData:
    """The checked graph of a file from `write_hetero` or `gxbench generate`."""
    arrays = read_npz(path)
    try:
        return to_hetero(arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
