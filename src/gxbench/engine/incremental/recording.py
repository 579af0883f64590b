"""Write down what a model computes, one of PyTorch's own operations at a time."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from gxbench.engine.incremental.composites import COMPOSITES
from gxbench.engine.incremental.shadows import ITEM, VALUE, Shadows, item_of, require
from gxbench.engine.incremental.values import LINKS, MEMBERS, WEIGHTS, Domain, Function, Value

_BLANK = {
    "new_zeros",
    "new_ones",
    "new_full",
    "new_empty",
    "zeros_like",
    "ones_like",
    "full_like",
    "empty_like",
}
_MOVING = {"clone", "cat", "stack", "flip", "roll", "repeat"}
_PICKING = {"index_select", "index", "gather", "embedding", "masked_select"}
_PUTTING = {"index_put", "index_copy", "copy"}
_SCATTERING = {"scatter_add", "index_add", "scatter_reduce", "index_reduce"}
# Entrywise, whether or not PyTorch tags them so.
_ENTRYWISE = {
    "detach",
    "_to_copy",
    "masked_fill",
    "leaky_relu",
    "elu",
    "gelu",
    "silu",
    "softplus",
    "hardtanh",
}
_BACKWARD = "it reduces over the arcs that leave a node"


def _flat(arguments: tuple) -> list:
    return [leaf for each in arguments for leaf in (each if isinstance(each, list | tuple) else [each])]


@cache
def _is_composite(operation: Any) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), "CompositeImplicitAutograd")


class Recorder(TorchDispatchMode):
    """`ends` [2, items] holds the items of each arc's source and sink, and 0 for a node.

    In a `symmetric` graph, each arc has a reverse of the same class.
    """

    def __init__(self, shadows: Shadows, ends: np.ndarray, symmetric: bool) -> None:
        super().__init__()
        self.shadows, self.values, self.ends = shadows, shadows.values, ends
        self.symmetric = symmetric

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the guard against PyTorch's compiler would take seconds to import

    def __torch_dispatch__(self, operation: Any, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        shadows, kwargs, name = self.shadows, kwargs or {}, operation.overloadpacket.__name__
        # Inside a composite, PyTorch no longer takes its own composites apart.
        if _is_composite(operation):
            with self:
                return operation.decompose(*args, **kwargs)
        followed = list(filter(shadows.follows, _flat((*args, *kwargs.values()))))
        in_place, name = name.endswith("_") and not name.endswith("__"), name.removesuffix("_")
        if (
            not followed
            or name in _BLANK
            or (operation.is_view and name != "detach")
            or name == "_unsafe_view"
        ):
            return operation(*args, **kwargs)
        if torch.Tag.inplace_view in operation.tags:
            return operation(*args, **kwargs)
        varies = any(map(shadows.varies, followed))
        require(torch.is_grad_enabled() or not varies, "it computes without gradients, or with its own")
        if varies and name in COMPOSITES:
            with self:
                if (result := COMPOSITES[name](shadows, *args, **kwargs)) is not NotImplemented:
                    return args[0].copy_(result) if in_place else result
        # The shadows are read against the arguments as they were.
        before: Any = (self._copy(args[0]), *args[1:]) if in_place else args
        result = args[0].clone() if name == "detach" else operation(*args, **kwargs)
        if name in _ENTRYWISE or (torch.Tag.pointwise in operation.tags and name not in (*_MOVING, "copy")):
            shadows[result] = self._entrywise(name, before, kwargs, result)
        elif name in _MOVING:
            shadows[result] = operation(*tree_map_only(Tensor, self._shadow, before), **kwargs).numpy()
        elif name in _PICKING:
            shadows[result] = self._picked(name, operation, *before)
        elif name in _PUTTING:
            shadows[result] = self._put(name, operation, *before)
        elif name in _SCATTERING:
            shadows[result] = self._scattered(*before, **kwargs)
        elif varies and name in ("mm", "sum", "amax"):
            shadows[result] = self._by_rows(name, *before).reshape(result.shape)
        else:
            require(not varies or name in ("fill", "zero"), f"it calls {name}")
            if in_place:
                shadows[result] = 0
        return result

    def _copy(self, tensor: Tensor) -> Tensor:
        copy = tensor.clone()
        self.shadows[copy] = self.shadows[tensor]
        return copy

    def _shadow(self, tensor: Tensor) -> Tensor:
        return torch.from_numpy(self.shadows[tensor].copy())

    def _entrywise(self, name: str, args: tuple, kwargs: dict, result: Tensor) -> np.ndarray:
        require(not any(map(torch.is_tensor, kwargs.values())), f"it calls {name} with named tensors")
        tensors = [each for each in args if torch.is_tensor(each)]
        codes = np.stack([np.broadcast_to(self.shadows[each], result.shape).ravel() for each in tensors])
        found = codes.max(0)
        items = item_of(found) * (found >= VALUE)
        require(((codes < VALUE) | (item_of(codes) == items)).all(), "it mixes the rows of different nodes")
        function = Function(
            name, tuple(... if torch.is_tensor(each) else each for each in args), (*kwargs.items(),)
        )
        for _, places in self.shadows.by_domain(items):
            operands = [
                self.shadows.decoded(
                    own[places], each.expand(result.shape).flatten()[places], repeatable=True
                )
                for own, each in zip(codes, tensors, strict=True)
            ]
            if name == "_to_copy":
                function = Function("to", (..., result.dtype))
            value = self.values.map(function, *operands, dtype=result.dtype)
            found[places] = self.shadows.codes(value, items[places[:, 0]], places.shape[1])
        return found.reshape(result.shape)

    def _by_rows(self, name: str, tensor: Tensor, other: Any = None, *_: Any) -> np.ndarray:
        """A product with the matrix `other`, or a reduction over the dimensions `other`."""
        dims = [1] if name == "mm" else [each % tensor.dim() for each in other or range(tensor.dim())]
        size, last = int(np.prod([tensor.shape[each] for each in dims])), list(range(-len(dims), 0))
        codes = np.moveaxis(self.shadows[tensor], dims, last).reshape(-1, size)
        numbers, width = tensor.movedim(dims, last).reshape(-1, size), other.shape[1] if name == "mm" else 1
        items, found = (
            item_of(codes.max(1)) * (codes.max(1) >= VALUE),
            np.zeros((len(codes), width), np.int64),
        )
        for _, rows in self.shadows.by_domain(items):
            operand = self.shadows.decoded(codes[rows].reshape(len(rows), -1), numbers[rows].flatten(1))
            op, data = ("linear", other.detach().contiguous().clone()) if name == "mm" else ("fold", name)
            value = self.values.make(op, [operand], rows.shape[1] * width, data)
            found[rows] = self.shadows.codes(value, items[rows[:, 0]]).reshape(*rows.shape, width)
        return found

    def _picked(self, name: str, operation: Callable, table: Tensor, *more: Any) -> np.ndarray:
        shadows, dim, index = self.shadows, 0, more[0]
        if name in ("index_select", "gather"):
            dim, index = more[0] % max(table.dim(), 1), more[1]
        elif name == "index":
            dim, index = next((dim, each) for dim, each in enumerate(more[0]) if each is not None)
        indices = [each for each in _flat(more) if torch.is_tensor(each)]
        listed = len(indices) == 1 and index.dtype != torch.bool
        if any(map(shadows.varies, indices)):
            require(listed and dim == 0 and name != "gather", "it picks rows by their values")
            return self._looked_up(table, index)
        found = operation(self._shadow(table), *more).numpy()
        if not listed:
            return found
        named = shadows[index]
        if name != "gather":
            named = named.reshape(*[1] * dim, *index.shape, *[1] * (table.dim() - dim - 1))
        return self._onto_arcs(found, np.broadcast_to(named, found.shape))

    def _onto_arcs(self, found: np.ndarray, named: np.ndarray) -> np.ndarray:
        """A node's entry that is picked by an arc's end becomes the arc's."""
        shadows, arcs, nodes = self.shadows, item_of(named), item_of(found)
        moved = (self.ends[0, arcs] > 0) & (self.ends[0, nodes] == 0)
        found = np.where(moved & (found < VALUE), named, found)
        moved &= found >= VALUE
        require(
            (self.ends[:, arcs[moved]] == nodes[moved]).any(0).all(),
            "an arc reads a node that it does not touch",
        )
        groups = 2 * (found // VALUE * len(self.ends[0]) + shadows.domain_of[arcs]) + (
            self.ends[1, arcs] == nodes
        )
        for group in np.unique(groups[moved]).tolist():
            own = moved & (groups == group)
            row, domain = shadows.value(found[own][0]), shadows.domains[shadows.domain_of[arcs[own][0]]]
            value = self.values.make("sink" if group % 2 else "source", [row], row.width, domain=domain)
            found[own] = shadows.codes(value, arcs[own], 1)[:, 0] + found[own] % ITEM
        return found

    def _looked_up(self, table: Tensor, index: Tensor) -> np.ndarray:
        require(not self.shadows.varies(table), "it picks rows by their values")
        codes, rows = self.shadows[index].ravel(), table.detach().reshape(len(table), -1).clone()
        items, found = item_of(codes) * (codes >= VALUE), np.zeros((len(codes), rows.shape[1]), np.int64)
        for _, places in self.shadows.by_domain(items):
            operand = self.shadows.decoded(codes[places], index.flatten()[places])
            value = self.values.make(
                "lookup", [operand], operand.width * rows.shape[1], rows, dtype=rows.dtype
            )
            found[places] = self.shadows.codes(value, items[places[:, 0]]).reshape(*places.shape, -1)
        return found.reshape(*index.shape, *table.shape[1:])

    def _put(self, name: str, operation: Callable, target: Tensor, *more: Any) -> np.ndarray:
        at = {"copy": 0, "index_put": 1, "index_copy": 2}[name]
        require(not any(map(self.shadows.varies, _flat(more[:at]))), "it picks rows by their values")
        require(name != "index_put" or not any(more[2:]), "it accumulates with index_put")
        require(more[at].dtype == target.dtype or not self.shadows.varies(more[at]), "it casts as it copies")
        return operation(self._shadow(target), *more[:at], self._shadow(more[at])).numpy()

    def _scattered(
        self, target: Tensor, dim: int, index: Tensor, source: Tensor, kind: str = "sum",
        *, include_self: bool = True, alpha: float = 1,
    ) -> np.ndarray:  # fmt: skip
        shadows, dim = self.shadows, dim % target.dim()
        require(not shadows.varies(index), "it groups rows by their values")
        require(kind in ("sum", "amax", "amin") and alpha == 1, f"it reduces by {kind}")
        if index.dim() < source.dim():
            index = index.view(-1, *[1] * (source.dim() - dim - 1)).expand(source.shape)
        require(index.shape == source.shape, "it scatters a part of a tensor")
        places = torch.arange(target.numel()).view(target.shape).gather(dim, index.long()).flatten().numpy()
        codes, named, numbers = shadows[source].ravel(), shadows[index].ravel(), source.flatten()
        codes = np.where(shadows.within(MEMBERS, item_of(named)), self._onto_arcs(codes, named), codes)
        items = np.where(codes >= VALUE, item_of(codes), item_of(named))
        by_arc = self.ends[1, items] > 0
        require((item_of(named)[by_arc] == items[by_arc]).all(), "an arc sends its message along another")
        require(not shadows.within(LINKS, items).any(), "it sends messages along the links that it predicts")
        receivers = np.where(by_arc, self.ends[named % ITEM * by_arc, items], items)
        backward = receivers != np.where(by_arc, self.ends[1, items], items)
        turned = bool(backward.any())
        loops = self.ends[0, items] == self.ends[1, items]
        require(not turned or (self.symmetric and (backward | loops).all()), _BACKWARD)

        # Each entry of the target belongs to the node that all of its terms lead to.
        nodes = np.zeros(target.numel(), np.int64)
        np.maximum.at(nodes, places, receivers)
        require(
            ((receivers == nodes[places]) | (receivers == 0)).all(), "it pools the rows of different nodes"
        )
        found = shadows[target].flatten()
        for domain, own in shadows.by_domain(nodes):
            column = np.full(len(nodes), -1)
            column[own] = np.arange(own.shape[1])
            terms, chosen = [], np.flatnonzero(column[places] >= 0)
            chosen = chosen[column[places[chosen]].argsort(kind="stable")]
            # What the model adds for each node by itself, such as a self-loop, counts as the node's.
            for senders, rows in shadows.by_domain(np.where(by_arc, items, nodes[places])[chosen]):
                rows = chosen[rows]
                whole = len(rows) == shadows.within(senders, slice(None)).sum()
                require(whole and rows.shape[1] == own.shape[1], "it sends messages along only some arcs")
                message = shadows.decoded(codes[rows], numbers[rows])
                message = self._turned(message) if turned and senders.arcs else message
                terms.append(self._reduced(kind, message, senders, domain))
            start = shadows.decoded(found[own], target.flatten()[own], repeatable=True)
            value = self._combined(kind, terms, start, include_self)
            found[own] = shadows.codes(value, nodes[own[:, 0]], own.shape[1])
        return found.reshape(target.shape)

    def _turned(self, value: Value) -> Value:
        """At each arc, the row of its reverse."""
        if value.op in ("source", "sink"):
            other = "sink" if value.op == "source" else "source"
            return self.values.make(other, value.args, value.width, domain=value.domain)
        require(value.op != "input" or value.data == WEIGHTS, _BACKWARD)
        args = list(map(self._turned, value.args))
        return self.values.make(value.op, args, value.width, value.data, value.domain, value.dtype)

    def _reduced(self, kind: str, message: Value, senders: Domain, receivers: Domain) -> Value:
        """A minimum is kept as the maximum of the negatives."""
        values = self.values
        message = values.map("neg", message) if kind == "amin" else message
        if not senders.arcs:
            return message
        args = [values.number(1, message.dtype), message] if kind == "sum" else [message]
        return values.make("sum" if kind == "sum" else "amax", args, message.width, senders.number, receivers)

    def _combined(self, kind: str, terms: list[Value], start: Value, include_start: bool) -> Value:
        values = self.values
        if kind == "sum":
            require(include_start or start.is_constant(0), "it sums in place of what was there")
            return reduce(lambda total, term: values.map("add", total, term), [*terms, start])
        start = values.map("neg", start) if kind == "amin" else start
        best = reduce(lambda best, term: values.map("maximum", best, term), terms + [start] * include_start)
        if not include_start and all(term.op == "amax" for term in terms):
            empty = values.map(Function("eq", (..., -torch.inf)), best, dtype=torch.bool)
            best = values.map("where", empty, start, best)
        return values.map("neg", best) if kind == "amin" else best
