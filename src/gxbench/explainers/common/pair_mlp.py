"""PGExplainer's network: a two-layer MLP on [z_i, z_j, z_v], averaged over an undirected edge's two orders."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from gxbench.graph.scope import Scopes
from gxbench.support.jit import kernel
from gxbench.support.moving import moved
from gxbench.support.scratch import scratch
from gxbench.support.simd import filled, load, packed, store, total, where_positive


class PairMLP(nn.Module):
    def __init__(self, embedding_width: int, width: int, *, orders: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)

        def initial(fan_in: int, *shape: int) -> nn.Parameter:
            return nn.Parameter(
                (2 * torch.rand(shape, generator=generator, dtype=torch.float32) - 1) / fan_in**0.5
            )

        self.orders = orders
        self.first = initial(3 * embedding_width, 3, embedding_width, width)  # for z_i, z_j and z_v
        self.first_bias = initial(3 * embedding_width, width)
        self.second = initial(width, width)
        self.second_bias = initial(width, 1)

    def forward(self, z: Tensor, scopes: Scopes) -> Tensor:
        """One logit per scope edge, from one embedding per scope node."""
        if z.dtype == torch.float32 and z.is_cpu:
            parameters = self.first, self.first_bias, self.second / self.orders
            return _Fused.apply(z, *parameters, scopes, self.orders) + self.second_bias
        as_source, as_sink, as_target = (z @ self.first[part] for part in range(3))
        central, ends = moved(scopes, "central", z.device), moved(scopes, "ends", z.device)
        as_target = scopes.nodes.total(as_target * central[:, None]) / max(scopes.centres, 1)
        as_source = (
            as_source + as_target.index_select(0, moved(scopes.nodes, "owner", z.device)) + self.first_bias
        )
        orders = [
            as_source.index_select(0, ends[i]) + as_sink.index_select(0, ends[1 - i])
            for i in range(self.orders)
        ]
        hidden = torch.stack(orders).relu()
        return (hidden @ self.second).mean(0) + self.second_bias


class _Fused(torch.autograd.Function):
    """The same without the [edges, width] array that a fit or an attack would write at each step."""

    @staticmethod
    def forward(
        context: Any, z: Tensor, first: Tensor, bias: Tensor, second: Tensor, scopes: Scopes, orders: int
    ) -> Tensor:
        context.room = 4 * scopes.nodes.sizes.max(), len(second)
        context.parameters = [each.detach().numpy() for each in (first, bias, second)]
        context.arguments = (
            z.detach().contiguous().numpy(), scopes.nodes.ptr, scopes.edges.ptr, scopes.ends, orders, scopes.centres,
            *map(packed, context.parameters),
        )  # fmt: skip
        logits, rows = np.zeros(scopes.ends.shape[1], np.float32), packed(scratch(*context.room))
        _pairs(*context.arguments, rows, logits, np.empty((0, 0), np.float32), *[rows[:0]] * 3)
        return torch.from_numpy(logits)

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_logits: Tensor) -> tuple[Tensor | None, ...]:
        d_z, fitting = np.empty_like(context.arguments[0]), context.needs_input_grad[1]
        d_parameters = [np.zeros_like(each) for each in context.parameters]
        rows = [packed(each)[: None if fitting else 0] for each in d_parameters]
        _pairs(*context.arguments, packed(scratch(*context.room)), d_logits.contiguous().numpy(), d_z, *rows)
        return *map(torch.from_numpy, (d_z, *d_parameters)), None, None


@kernel
def _pairs(
    z: np.ndarray, node_ptr: np.ndarray, edge_ptr: np.ndarray, ends: np.ndarray, orders: int, centres: int,
    first: np.ndarray, bias: np.ndarray, second: np.ndarray, scratch: np.ndarray,
    logits: np.ndarray, d_z: np.ndarray, d_first: np.ndarray, d_bias: np.ndarray, d_second: np.ndarray,
) -> None:  # fmt: skip
    """Fill `logits` or, if `d_z` has rows, read them as a gradient and fill `d_z`.

    The gradients of the parameters are added up too, if `d_first` has rows.
    `scratch` has four rows a node: its term as the source and as the sink, and their gradients.
    """
    width, zero, backward = z.shape[1], filled(scratch, 0), len(d_z) > 0
    fitting, share = len(d_first) > 0, np.float32(1 / max(centres, 1))
    for scope in range(len(node_ptr) - 1):
        target, count = node_ptr[scope], node_ptr[scope + 1] - node_ptr[scope]
        shared = load(bias, 0)
        for centre in range(target, target + centres):
            for k in range(width):
                shared += load(first, 2 * width + k) * (share * z[centre, k])
        for node in range(count):
            as_source, as_sink = shared, zero
            for k in range(width):
                as_source += load(first, k) * z[target + node, k]
                as_sink += load(first, width + k) * z[target + node, k]
            store(scratch, 4 * node, as_source)
            store(scratch, 4 * node + 1, as_sink)
            if backward:
                store(scratch, 4 * node + 2, zero)
                store(scratch, 4 * node + 3, zero)
        for edge in range(edge_ptr[scope], edge_ptr[scope + 1]):
            i, j, active = 4 * (ends[0, edge] - target), 4 * (ends[1, edge] - target), zero
            for _ in range(orders):
                hidden = load(scratch, i) + load(scratch, j + 1)
                if backward:
                    gradient = where_positive(hidden, load(second, 0) * logits[edge])
                    store(scratch, i + 2, load(scratch, i + 2) + gradient)
                    store(scratch, j + 3, load(scratch, j + 3) + gradient)
                    if fitting:
                        store(d_second, 0, load(d_second, 0) + where_positive(hidden, hidden) * logits[edge])
                else:
                    active += where_positive(hidden, hidden)
                i, j = j, i
            if not backward:
                logits[edge] = total(active * load(second, 0))
        if backward:
            d_shared = zero
            for node in range(count):
                d_source, d_sink = load(scratch, 4 * node + 2), load(scratch, 4 * node + 3)
                d_shared += d_source
                for k in range(width):
                    d_z[target + node, k] = total(d_source * load(first, k) + d_sink * load(first, width + k))
                for k in range(width * fitting):
                    store(d_first, k, load(d_first, k) + d_source * z[target + node, k])
                    store(d_first, width + k, load(d_first, width + k) + d_sink * z[target + node, k])
            for centre in range(target, target + centres):
                for k in range(width):
                    d_z[centre, k] += share * total(d_shared * load(first, 2 * width + k))
                for k in range(width * fitting):
                    row = 2 * width + k
                    store(d_first, row, load(d_first, row) + d_shared * (share * z[centre, k]))
            if fitting:
                store(d_bias, 0, load(d_bias, 0) + d_shared)
