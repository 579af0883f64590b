"""Heterogeneous graphs in .npz files, whose layout `gxbench.datasets.typed_arrays` describes."""

from pathlib import Path

from torch_geometric.data import HeteroData

from gxbench.datasets.npz import read_npz, write_npz
from gxbench.datasets.typed_arrays import to_arrays, to_hetero
from gxbench.support.errors import InputError


def write_hetero(data: HeteroData, path: str | Path) -> None:
    """Write the tensors and `num_nodes` of every node type and edge type. Equal graphs give equal bytes."""
    write_npz(to_arrays(data), path)


def read_hetero(path: str | Path) -> HeteroData:
    """The checked graph of a file from `write_hetero` or `gxbench generate`."""
    arrays = read_npz(path)
    try:
        return to_hetero(arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
