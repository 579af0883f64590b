"""PyG's `GCN` on one fixed graph, as products with sparse matrices: no message is ever stored."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GCN
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from gxbench.core.ragged import offsets

_SPARSE_FEATURES = 0.05  # the share of non-zeros below which, as with words in a text, x is held sparse


class SparseGCN(nn.Module):
    """It shares the parameters of `model`, so training it trains that."""

    def __init__(self, model: GCN, data: Data) -> None:
        super().__init__()
        self.convs, self.x, nodes = model.convs, data.x.detach(), len(data.x)
        (source, sink), weights = gcn_norm(
            data.edge_index, data.get("edge_weight"), nodes, dtype=self.x.dtype
        )
        self.adjacency = _Matrix(sink, source, weights.detach(), (nodes, nodes))
        self.sparse_x = None
        if self.x.count_nonzero() < _SPARSE_FEATURES * self.x.numel():
            rows, columns = self.x.nonzero().T
            self.sparse_x = _Matrix(rows, columns, self.x[rows, columns], (nodes, self.x.shape[1]))

    def forward(self) -> Tensor:
        h = self.x
        for conv in self.convs:
            if h is self.x and self.sparse_x is not None:
                transformed = self.sparse_x @ conv.lin.weight.T
            else:
                transformed = nn.functional.linear(h if h is self.x else h.relu_(), conv.lin.weight)
            h = (self.adjacency @ transformed).add_(conv.bias)
        return h


class _Matrix:
    """With its transpose. Each row keeps its entries in the given order, so sums round as PyG's do."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> None:
        def by_row(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
            order, starts = np.argsort(rows, kind="stable"), offsets(np.bincount(rows, minlength=shape[0]))
            return sparse.csr_array((values.numpy()[order], columns[order], starts), shape)

        self.upright = by_row(rows.numpy(), columns.numpy(), shape)
        self.transposed = by_row(columns.numpy(), rows.numpy(), (shape[1], shape[0]))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)


class _Product(torch.autograd.Function):
    """PyTorch's own sparse product would transpose the matrix again in every backward pass."""

    @staticmethod
    def forward(context: Any, matrix: _Matrix, dense: Tensor) -> Tensor:
        context.transposed = matrix.transposed
        return torch.from_numpy(matrix.upright @ dense.detach().numpy())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.transposed @ gradient.numpy())
