"""PyG's `GCN` on one fixed graph, as products with sparse matrices: no message is ever stored."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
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
        return _Network.apply(self, *(each for conv in self.convs for each in (conv.lin.weight, conv.bias)))


class _Matrix:
    """With its transpose. Each row keeps its entries in the given order, so sums round as PyG's do."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> None:
        def by_row(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
            order, starts = np.argsort(rows, kind="stable"), offsets(np.bincount(rows, minlength=shape[0]))
            return sparse.csr_array((values.numpy()[order], columns[order], starts), shape)

        self.upright = by_row(rows.numpy(), columns.numpy(), shape)
        self.transposed = by_row(columns.numpy(), rows.numpy(), (shape[1], shape[0]))


class _Network(torch.autograd.Function):
    """All layers as one step, since on small graphs autograd's bookkeeping would cost more than they do."""

    @staticmethod
    def forward(context: Any, gcn: SparseGCN, *parameters: Tensor) -> Tensor:
        context.gcn, context.weights, context.inputs = gcn, parameters[::2], []
        output = gcn.x
        for weight, bias in zip(parameters[::2], parameters[1::2], strict=True):
            context.inputs.append(output.relu_() if context.inputs else output)
            sparse_x = gcn.sparse_x if output is gcn.x else None
            transformed = output @ weight.T if sparse_x is None else _times(sparse_x.upright, weight.T)
            output = _times(gcn.adjacency.upright, transformed).add_(bias)
        return output

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gcn, found = context.gcn, []
        for weight, inputs in zip(reversed(context.weights), reversed(context.inputs), strict=True):
            d_transformed = _times(gcn.adjacency.transposed, gradient)
            sparse_x = gcn.sparse_x if inputs is gcn.x else None
            d_weight = (
                d_transformed.T @ inputs if sparse_x is None else _times(sparse_x.transposed, d_transformed).T
            )
            found += [gradient.sum(0), d_weight]
            if inputs is not gcn.x:
                gradient = torch.ops.aten.threshold_backward.default(d_transformed @ weight, inputs, 0)
        return None, *reversed(found)


def _times(matrix: sparse.csr_array, dense: Tensor) -> Tensor:
    return torch.from_numpy(matrix @ dense.detach().numpy())
