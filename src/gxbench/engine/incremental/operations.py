"""The operations of formulas on tables of rows, in PyTorch, with derivatives of any order."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.values import Value
from gxbench.support.jit import kernel
from gxbench.support.moving import moved


def by_rows(value: Value, args: Sequence[Tensor]) -> Tensor:
    """`value` from its arguments' rows. A single row stands for all."""
    if value.op == "map":
        name, arguments, options = value.data
        given = iter(args)
        result = _function(name)(
            *(next(given) if each is ... else each for each in arguments), **dict(options)
        )
        return result if result.dtype == value.dtype else result.to(value.dtype)
    rows = max(map(len, args)) if all(map(len, args)) else 0
    if value.op == "columns":
        table = torch.cat([each.expand(rows, -1) for each in args], 1) if len(args) > 1 else args[0]
        return _columns(table, value)
    if value.op == "fold":
        return getattr(args[0].view(rows, value.width, args[0].shape[1] // value.width), value.data)(2)
    table = moved(value, "data", args[0].device)
    found = table[args[0].long()] if value.op == "lookup" else args[0].reshape(-1, len(table)) @ table
    return found.view(rows, value.width)


@cache
def _function(name: str) -> Any:
    return getattr(torch, name, None) or getattr(Tensor, name, None) or getattr(torch.ops.aten, name)


def _columns(table: Tensor, value: Value) -> Tensor:
    places = value.data
    first, count, repeats = int(places[0]), int(places[-1] - places[0]) + 1, np.sum(places == places[0])
    if np.array_equal(places, np.arange(first, first + count).repeat(repeats)):
        return table[:, first : first + count, None].expand(-1, -1, repeats).flatten(1).contiguous()
    return table.index_select(1, moved(value, "data", table.device))


def scattered(factors: Tensor | None, table: Tensor, origin: Tensor, goal: Tensor, rows: int) -> Tensor:
    """Row `goal[i]` gets row `origin[i]` of `table`, each block of it times an entry of `factors[i]`."""
    if table.is_cpu and table.is_floating_point():
        return _Scatter.apply(factors, table, origin, goal, rows)
    terms = table.index_select(0, origin)
    if factors is not None:
        terms = (terms.unflatten(1, (factors.shape[1], -1)) * factors[..., None]).flatten(1)
    return table.new_zeros(rows, table.shape[1]).index_add(0, goal, terms)


def largest(table: Tensor, goal: Tensor, start: Tensor) -> Tensor:
    return start.scatter_reduce(0, goal[:, None].expand_as(table), table, "amax")


class _Scatter(torch.autograd.Function):
    """It writes no row for each arc, which PyTorch's own operations would do three times over."""

    @staticmethod
    def forward(
        context: Any, factors: Tensor | None, table: Tensor, origin: Tensor, goal: Tensor, rows: int
    ) -> Tensor:
        context.save_for_backward(factors, table, origin, goal)
        result = table.new_zeros(rows, table.shape[1])
        given = table.new_empty(0, 1) if factors is None else factors
        _scatter(*map(_array, (given, table, origin, goal, result)))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (factors, table, origin, goal), wanted = context.saved_tensors, context.needs_input_grad
        d_factors = _Dots.apply(table, gradient, origin, goal, factors.shape[1]) if wanted[0] else None
        d_table = _Scatter.apply(factors, gradient, goal, origin, len(table)) if wanted[1] else None
        return d_factors, d_table, None, None, None


class _Dots(torch.autograd.Function):
    """For each i, the products of the `blocks` of `left[origin[i]]` and `right[goal[i]]`."""

    @staticmethod
    def forward(
        context: Any, left: Tensor, right: Tensor, origin: Tensor, goal: Tensor, blocks: int
    ) -> Tensor:
        context.save_for_backward(left, right, origin, goal)
        result = left.new_empty(len(origin), blocks)
        _dots(*map(_array, (left, right, origin, goal, result)))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (left, right, origin, goal), wanted = context.saved_tensors, context.needs_input_grad
        d_left = _Scatter.apply(gradient, right, goal, origin, len(left)) if wanted[0] else None
        d_right = _Scatter.apply(gradient, left, origin, goal, len(right)) if wanted[1] else None
        return d_left, d_right, None, None, None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


@kernel
def _scatter(
    factors: np.ndarray, table: np.ndarray, origin: np.ndarray, goal: np.ndarray, result: np.ndarray
) -> None:
    blocks, one = factors.shape[1], table.dtype.type(1)
    size = np.uint64(table.shape[1] // blocks)
    for arc in range(len(origin)):
        source, sink = np.uint64(origin[arc]), np.uint64(goal[arc])
        for block in range(np.uint64(blocks)):
            factor = factors[arc, block] if len(factors) else one
            for column in range(block * size, block * size + size):
                result[sink, column] += factor * table[source, column]


@kernel(reordered=True)
def _dots(
    left: np.ndarray, right: np.ndarray, origin: np.ndarray, goal: np.ndarray, result: np.ndarray
) -> None:
    size = np.uint64(left.shape[1] // result.shape[1])
    for arc in range(len(origin)):
        source, sink = np.uint64(origin[arc]), np.uint64(goal[arc])
        for block in range(np.uint64(result.shape[1])):
            total = left.dtype.type(0)
            for column in range(block * size, block * size + size):
                total += left[source, column] * right[sink, column]
            result[arc, block] = total
