"""Dot-product attention over arcs for training, without the [arcs, width] arrays that messages would be."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gxbench.support.jit import kernel
from gxbench.support.simd import load, packed, store, total


def attended(query: Tensor, key: Tensor, value: Tensor, sources: Tensor, destinations: Tensor) -> Tensor:
    """For each row of `query`, its sources' `value` weighted by the softmax of `query` . `key`.

    All three are float32 [rows, heads, channels].
    """
    return _Attention.apply(query, key, value, sources.numpy(), destinations.numpy())


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, *arcs: np.ndarray) -> Tensor:
        arrays = [each.detach().contiguous().numpy() for each in (query, key, value)]
        output, alpha = np.zeros_like(arrays[0]), np.empty((len(arcs[0]), query.shape[1]), np.float32)
        _forward(*arcs, *map(packed, (*arrays, output)), alpha)
        context.state = arcs, arrays, output, alpha
        return torch.from_numpy(output)

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        arcs, arrays, output, alpha = context.state
        gradients = [np.zeros_like(each) for each in arrays]
        _backward(*arcs, *map(packed, (*arrays, output, d_output.contiguous().numpy(), *gradients)), alpha)
        return *map(torch.from_numpy, gradients), None, None


@kernel
def _forward(
    sources: np.ndarray, destinations: np.ndarray, query: np.ndarray, key: np.ndarray, value: np.ndarray,
    output: np.ndarray, alpha: np.ndarray,
) -> None:  # fmt: skip
    """Fill `output` and the softmax `alpha`. Packed arrays have a row for each node and head."""
    arcs, heads = alpha.shape
    largest, sums = np.full(len(query), -np.inf, np.float32), np.zeros(len(query), np.float32)
    for arc in range(arcs):
        for head in range(heads):
            sink = destinations[arc] * heads + head
            alpha[arc, head] = total(load(query, sink) * load(key, sources[arc] * heads + head))
            largest[sink] = max(largest[sink], alpha[arc, head])
    for arc in range(arcs):
        for head in range(heads):
            sink = destinations[arc] * heads + head
            alpha[arc, head] = np.exp(alpha[arc, head] - largest[sink])
            sums[sink] += alpha[arc, head]
    for arc in range(arcs):
        for head in range(heads):
            sink = destinations[arc] * heads + head
            alpha[arc, head] /= sums[sink]
            store(
                output, sink, load(output, sink) + load(value, sources[arc] * heads + head) * alpha[arc, head]
            )


@kernel
def _backward(
    sources: np.ndarray, destinations: np.ndarray, query: np.ndarray, key: np.ndarray, value: np.ndarray,
    output: np.ndarray, d_output: np.ndarray, d_query: np.ndarray, d_key: np.ndarray, d_value: np.ndarray,
    alpha: np.ndarray,
) -> None:  # fmt: skip
    arcs, heads = alpha.shape
    for arc in range(arcs):
        for head in range(heads):
            source, sink = sources[arc] * heads + head, destinations[arc] * heads + head
            pull = load(d_output, sink) * alpha[arc, head]
            d_score = total(pull * load(value, source)) - total(pull * load(output, sink))
            store(d_value, source, load(d_value, source) + pull)
            store(d_key, source, load(d_key, source) + load(query, sink) * d_score)
            store(d_query, sink, load(d_query, sink) + load(key, source) * d_score)
