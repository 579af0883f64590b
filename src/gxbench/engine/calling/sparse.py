"""A sparse `adj_t` as arcs that can be edited, and back."""

import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import is_sparse, to_edge_index

from gxbench.support.errors import InputError


class SparseForm(NamedTuple):
    layout: str  # "coo", "csr" or "csc"
    alone: bool  # the user's graph has no edge_index, so the model cannot mean that

    def matrix(self, edge_index: Tensor, values: Tensor, sources: int, sinks: int) -> Tensor:
        shape = (sinks, sources, *values.shape[1:])
        matrix = torch.sparse_coo_tensor(edge_index.flip(0), values, shape, check_invariants=False).coalesce()
        return matrix if self.layout == "coo" else getattr(matrix, f"to_sparse_{self.layout}")()


def with_edge_index(data: Any) -> Any:
    """`data` with each `adj_t` as an `edge_index`, a value for each of its columns, and a `sparse_form`."""
    if not isinstance(data, Data | HeteroData) or not any(
        is_sparse(each.get("adj_t")) for each in data.stores
    ):
        return data
    data = copy.copy(data)
    for store in data.stores:
        if is_sparse(matrix := store.get("adj_t")):
            layout = str(getattr(matrix, "layout", "csr"))[-3:]
            arcs, values = to_edge_index(
                matrix.to_sparse_coo().coalesce() if torch.is_tensor(matrix) else matrix
            )
            arcs, alone = arcs.flip(0), "edge_index" not in store
            if not alone:
                values = _in_order_of(store.edge_index, arcs, values)
            store.edge_index = arcs if alone else store.edge_index
            store.adj_t, store.sparse_form = values, SparseForm(layout, alone)
    return data


def _in_order_of(edge_index: Tensor, arcs: Tensor, values: Tensor) -> Tensor:
    (wanted, columns), (held, order) = ((each[0] << 31 | each[1]).sort() for each in (edge_index, arcs))
    if not torch.equal(wanted, held):
        raise InputError(
            "adj_t and edge_index hold different edges; delete the one that the model does not read"
        )
    return values[order[columns.argsort()]]
