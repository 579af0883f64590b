"""Edge weights for any model: an arc of weight w counts w times in whatever is reduced over arcs.

That one rule weights sums, means, degrees and softmaxes, wherever the model computes them. Where the weights
into a node add up to less than 1, what it gathers fades out, since with no arcs it gathers nothing. The fading
has no kink at 1, so gradients there are the plain model's and integrals converge quickly.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch_geometric.utils import scatter, to_edge_index

from gxbench.engine.tracking import ArcTracker

_SUMS = {"scatter_add", "scatter_add_", "index_add", "index_add_"}
_REDUCTIONS = _SUMS | {"scatter_reduce", "scatter_reduce_", "index_reduce", "index_reduce_"}
_INVERSES = {
    "rsqrt": -0.5,
    "rsqrt_": -0.5,
    "reciprocal": -1,
    "reciprocal_": -1,
    "__rdiv__": -1,
    "__rtruediv__": -1,
}
_POWERS = {"pow", "pow_", "__pow__", "__ipow__"}
_CLAMPS = {"clamp", "clamp_", "clamp_min", "clamp_min_", "clip", "clip_"}
_IN_PLACE = {"__ipow__", *(name for name in (*_INVERSES, *_POWERS, *_CLAMPS) if name[0] != "_" == name[-1])}
_PRODUCTS = {"_sparse_mm", "mm", "spmm", "matmul", "__matmul__"}
_ARGUMENTS = ("input", "dim", "index", "src", "reduce")


class WeightedArcs(ArcTracker):
    """One call of a model. `weights` and `masks` have a value per arc; here masks serve only sparse products."""

    def __init__(
        self, edge_index: Tensor, nodes: int | None, weights: Tensor | None, masks: Tensor | None
    ) -> None:
        super().__init__(edge_index, nodes)
        self.weights = None if weights is None else self.per_origin(weights)
        self.masks = None if masks is None else self.per_origin(masks)
        self.reductions = 0
        self._made_by: dict[int, tuple[Tensor, str]] = {}
        self._sums: dict[int, tuple[Tensor, int, Tensor, Tensor]] = {}

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        name, result = getattr(function, "__name__", ""), None
        if name in _PRODUCTS and self.is_adjacency(args[0]) and args[1].layout == torch.strided:
            return self._product(*args, **(kwargs or {}))
        if self.weights is not None:
            if name in _REDUCTIONS:
                result = self._reduced(name, function, args, kwargs or {})
            elif args and (name in _INVERSES or name in _POWERS or name in _CLAMPS):
                result = self._normaliser(name, args, kwargs or {})
            elif name == "__setitem__":
                args = self._assignment(*args)
        if result is None:
            result = super().__torch_function__(function, types, args, kwargs)
        if name in ("exp", "exp_", "detach"):
            self._made_by[id(result)] = result, name.rstrip("_")
        return result

    def _reduced(self, name: str, function: Callable, args: tuple, kwargs: dict) -> Tensor | None:
        source = "source" if "source" in kwargs else "src"
        given = dict(zip(_ARGUMENTS, args, strict=False)) | kwargs
        origin, values, index = self.origin(given["index"]), given[source], given["index"]
        if origin is None or not values.is_floating_point() or self.weights is None:
            return None
        self.reductions += 1
        dim = given["dim"] % values.dim()
        if index.dim() > 1:
            # The other dimensions only repeat the index.
            along = tuple(slice(None) if each == dim else 0 for each in range(index.dim()))
            origin, index = origin[along], index[along]
        weights, nodes = self.weights.index_select(0, origin), given["input"].shape[dim]
        kind, made_by = given.get("reduce", "sum"), self._made_by.get(id(values), (None, None))[1]
        # A detached maximum only keeps a softmax's exponentials small.
        if len(weights) != values.shape[dim] or (kind == "amax" and made_by == "detach"):
            return None
        weighted = _weighted(
            values.movedim(dim, 0),
            weights,
            index.long(),
            nodes,
            made_by if kind == "sum" and made_by == "exp" else kind,
        )
        weighted = weighted.movedim(0, dim).to(values.dtype)
        if len(args) > 3:
            result = function(*args[:3], weighted, *args[4:], **kwargs)
        else:
            result = function(*args, **kwargs | {source: weighted})
        if kind == "sum" and result.dim() == 1:
            self._sums[id(result)] = result, result._version, weights, index.long()
        return result

    def _normaliser(self, name: str, args: tuple, kwargs: dict) -> Tensor | None:
        """A degree that is inverted or kept from 0. It differs from the plain one only at total weights under 1."""
        if id(args[0]) not in self._sums:
            return None
        degree, version, weights, index = self._sums[id(args[0])]
        number = _INVERSES.get(name) or (args[1] if len(args) == 2 else kwargs.get("min"))
        if degree._version != version or not isinstance(number, int | float) or "max" in kwargs:
            return None
        total, value = scatter(weights, index, 0, len(degree)), degree.clone()
        missing = torch.where(total < 1, 1 - total, 0)
        if name in _CLAMPS and number == 1:
            result = torch.where(value < 1, 1 - total * missing, value)
        elif name not in _CLAMPS and number < 0:
            # The plain power would undo any common weight, and then jump at 0.
            total = 1 - missing
            result = torch.where(total > 0, value / _nonzero(total), 1) ** number
            result = result * total * (1 + (1 - number) * missing)
        else:
            return None
        result = result.to(degree.dtype)
        if name in ("__rdiv__", "__rtruediv__"):
            return result * args[1]
        return degree.copy_(result) if name in _IN_PLACE else result

    def _assignment(self, target: Tensor, index: Any, value: Any) -> tuple:
        """An arc of weight 0 leaves what was there, as a removed self-loop leaves GCN's own."""
        origin = self.origin(index[-1] if type(index) is tuple and index else index)
        if origin is None or origin.dim() != 1 or self.weights is None or not target.is_floating_point():
            return target, index, value
        before = target[index]
        if len(before) != len(origin):
            return target, index, value
        weights = like(self.weights.index_select(0, origin), before)
        return target, index, (before * (1 - weights) + value * weights).to(target.dtype)

    def _product(self, matrix: Tensor, other: Tensor, reduce: str = "sum") -> Tensor:
        """A sparse product as messages that can be weighted."""
        with self:
            (sink, source), values = to_edge_index(matrix)
            if self.masks is not None and (origin := self.origin(sink)) is not None:
                values = values * self.masks.index_select(0, origin).to(values.dtype)
            messages = other.index_select(0, source)
            return scatter(messages * like(values, messages), sink, 0, len(matrix), reduce)


def like(factor: Tensor, values: Tensor) -> Tensor:
    """A factor per row of `values`."""
    return factor.view(-1, *[1] * (values.dim() - 1))


def _weighted(values: Tensor, weights: Tensor, sinks: Tensor, nodes: int, kind: str) -> Tensor:
    """Values whose plain reduction is the weighted one."""

    def per_sink(each: Tensor, reduce: str = "sum") -> Tensor:
        return scatter(each, sinks, 0, nodes, reduce).index_select(0, sinks)

    if kind == "sum":
        return values * like(weights, values)
    if kind == "prod":
        return 1 + (values - 1) * like(weights, values)
    total = per_sink(weights)
    fade = torch.where(total < 1, total / (1 - total + total**2), 1)
    if kind == "mean":
        return values * like(weights * per_sink(torch.ones_like(weights)) * fade / _nonzero(total), values)
    if kind == "exp":
        # A softmax's denominator. It stays above 0, and the numerator's weights make the result fade.
        return values * like(torch.where(fade > 0, weights / _nonzero(fade), 1), values)
    loser = per_sink(values, "min" if kind == "amax" else "max")
    return loser.lerp(values, like(weights, values).to(values.dtype)) * like(fade, values)


def _nonzero(values: Tensor) -> Tensor:
    return torch.where(values > 0, values, 1)
