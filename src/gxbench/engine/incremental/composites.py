"""Operations in terms of the few that the recorder knows. Each gets the shadows, and then its own arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.shadows import Shadows, require

_MOST_MATRICES = 32


def _product(shadows: Shadows, left: Tensor, right: Tensor) -> Any:
    if not shadows.varies(right):
        return NotImplemented
    require(not shadows.varies(left), "it multiplies two tables of rows")
    return (right.T @ left.T).T


def _products(shadows: Shadows, left: Tensor, right: Tensor) -> Tensor:
    if len(left) <= _MOST_MATRICES and not (shadows.follows(left) and shadows.follows(right)):
        return torch.stack([one @ other for one, other in zip(left, right, strict=True)])
    return (left[:, :, None] * right.transpose(1, 2)[:, None]).sum(3)


def _affine(
    _: Shadows, bias: Tensor, left: Tensor, right: Tensor, beta: float = 1, alpha: float = 1
) -> Tensor:
    return torch.add(bias * beta, left @ right, alpha=alpha)


def _mean(_: Shadows, x: Tensor, dims: list[int] | None = None, keepdim: bool = False, **__: Any) -> Tensor:
    total = x.sum(dims, keepdim)
    return total * (total.numel() / x.numel())


def _norm(
    _: Shadows, x: Tensor, order: float = 2, dims: Any = None, keepdim: bool = False, **__: Any
) -> Tensor:
    require(order in (1, 2), f"it takes a norm of order {order}")
    if order == 1:
        return x.abs().sum(dims, keepdim)
    # A norm has the gradient 0 at 0, where a root has none.
    squares = (x * x).sum(dims, keepdim)
    return torch.where(squares > 0, squares.clamp(min=torch.finfo(x.dtype).tiny).sqrt(), 0)


def _softmax(_: Shadows, x: Tensor, dim: int, half: bool) -> Tensor:
    powers = (x - x.detach().amax(dim, True)).exp()
    return powers / powers.sum(dim, True)


def _log_softmax(_: Shadows, x: Tensor, dim: int, half: bool) -> Tensor:
    shifted = x - x.detach().amax(dim, True)
    return shifted - shifted.exp().sum(dim, True).log()


def _layer_norm(_: Shadows, x: Tensor, shape: list[int], weight: Any, bias: Any, eps: float) -> tuple:
    dims = list(range(-len(shape), 0))
    mean = x.mean(dims, True)
    scale = (((x - mean) * (x - mean)).mean(dims, True) + eps).rsqrt()
    return (x - mean) * scale * (1 if weight is None else weight) + (0 if bias is None else bias), mean, scale


def _batch_norm(
    _: Shadows, x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, momentum: float, eps: float
) -> tuple:  # fmt: skip
    require(not training, "it normalises over the whole graph")
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    shift, shape = (0 if bias is None else bias) - mean * scale, (-1, *[1] * (x.dim() - 2))
    return x * scale.view(shape) + shift.view(shape), mean.new_empty(0), mean.new_empty(0)


def _assignment(shadows: Shadows, x: Tensor, indices: list, value: Tensor, *_: Any) -> Any:
    """`x[x == y] = z`, or `x[nodes] = z` from their self-loops. Trials show if a node has several."""
    if len(indices) > 1:
        return NotImplemented
    if (index := indices[0]).dtype == torch.bool:
        return (
            torch.where(index, value, x) if index.shape == x.shape and value.numel() == 1 else NotImplemented
        )
    return (
        x.index_add(0, index, value - x[index])
        if index.dim() == 1 and shadows[index].any()
        else NotImplemented
    )


def _padded(_: Shadows, x: Tensor, padding: list[int], number: float = 0) -> Tensor:
    for dim, sides in enumerate(np.reshape(padding, (-1, 2)).tolist(), 1):
        before, after = (
            x.new_full((*x.shape[:-dim], each, *x.shape[x.dim() - dim + 1 :]), number) for each in sides
        )
        x = torch.cat([before, x, after], -dim)
    return x


COMPOSITES: dict[str, Callable] = {
    "mm": _product,
    "bmm": _products,
    "addmm": _affine,
    "mv": lambda _, matrix, vector: (matrix @ vector[:, None])[:, 0],
    "mean": _mean,
    "amin": lambda _, x, *more: -(-x).amax(*more),
    "linalg_vector_norm": _norm,
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "native_layer_norm": _layer_norm,
    "native_batch_norm": _batch_norm,
    "index_put": _assignment,
    "constant_pad_nd": _padded,
    "_prelu_kernel": lambda _, x, slope: torch.where(x > 0, x, x * slope),
    "unsafe_split": lambda _, x, *more: x.split(*more),
}
