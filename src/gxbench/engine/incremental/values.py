"""A model as formulas. A *value* has a row of numbers for each node of one type, or for each arc of one class.

| `op` | Its row is | `data` |
|---|---|---|
| input | the features, an attribute, an arc's weight or its mask | the name |
| constant | the same for all | the row |
| columns | some columns of its arguments' rows, side by side | their places |
| map | an entrywise function of rows; one of width 1 is repeated | a `Function` |
| linear | each block of the row times a matrix | the matrix |
| fold | the sum or maximum of each block | "sum" or "amax" |
| lookup | the rows of a table that the entries name | the table |
| source, sink | a node's row, at an arc that leaves or enters it | |
| sum | over the arcs into a node: each block of the second argument, times an entry of the first | the arcs' class |
| amax | over those arcs, the maximum; -inf if there is none | the arcs' class |
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

WEIGHTS, MASKS = "the weights", "the masks"
REDUCTIONS = ("sum", "amax")
FEATURES, NEVER = -1, -1000  # distances from an edit


class Domain(NamedTuple):
    arcs: bool
    number: int  # of the node type, or of the class of arcs


# A link is like an arc that sends nothing. A graph is like a node that gets an arc from each of its members.
LINKS, GRAPHS, MEMBERS = Domain(True, -1), Domain(False, -1), Domain(True, -2)
READOUTS = LINKS, GRAPHS, MEMBERS


class Function(NamedTuple):
    """One of PyTorch's, by name. The arguments that are values stand as `...`."""

    name: str
    arguments: tuple
    options: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    op: str
    args: tuple["Value", ...]
    width: int
    dtype: torch.dtype
    domain: Domain | None  # None for a constant
    data: Any = None

    @cached_property
    def radius(self) -> int:
        """A row can differ from the clean graph's if its node, or its arc's sink, is so near an edit.

        The ends of an edited edge are at 0, and a node with other features is at -1.
        """
        if self.op == "input" and self.domain and not self.domain.arcs:
            return FEATURES
        radii = [NEVER, *(each.radius for each in self.args if self.op != "source")]
        if self.op in REDUCTIONS:
            radii += [0, *(each.source_radius + 1 for each in self.args)]
        return max(radii)

    @cached_property
    def source_radius(self) -> int:
        """The same for an arc's source."""
        if self.op == "source":
            return self.args[0].radius
        return max(
            (each.source_radius for each in self.args if each.domain and each.domain.arcs), default=NEVER
        )

    @property
    def function(self) -> str | None:
        return self.data.name if self.op == "map" else None

    def is_constant(self, number: float) -> bool:
        return self.op == "constant" and bool((self.data == number).all())


class Values:
    """Makes values, and each only once, so that what two layers both compute is shared."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Value] = {}

    def make(
        self,
        op: str,
        args: Sequence[Value],
        width: int,
        data: Any = None,
        domain: Domain | None = None,
        dtype: torch.dtype | None = None,
    ) -> Value:
        """By default it has the domain and the dtype of its arguments."""
        domain = domain or next((each.domain for each in args if each.domain), None)
        dtype = dtype or args[-1].dtype
        content = data.numpy() if isinstance(data, Tensor) else data
        content = (content.shape, content.tobytes()) if isinstance(content, np.ndarray) else content
        key = op, *args, width, dtype, domain, content
        return self._made.setdefault(key, Value(op, tuple(args), width, dtype, domain, data))

    def constant(self, row: Tensor) -> Value:
        row = row.detach().reshape(1, -1)
        row = row[:, :1] if bool((row == row[:, :1]).all()) else row
        return self.make("constant", (), row.shape[1], row.contiguous().clone(), dtype=row.dtype)

    def number(self, number: float, dtype: torch.dtype) -> Value:
        return self.constant(torch.tensor(number, dtype=dtype))

    def columns(self, parts: Sequence[Value], places: np.ndarray) -> Value:
        if len(parts) == 1 and np.array_equal(places, np.arange(parts[0].width)):
            return parts[0]
        return self.make("columns", parts, len(places), places)

    def widened(self, value: Value, width: int) -> Value:
        """With each column repeated."""
        return self.columns([value], np.arange(value.width).repeat(width // value.width))

    def map(self, function: str | Function, *args: Value, dtype: torch.dtype | None = None) -> Value:
        function = Function(function, (...,) * len(args)) if isinstance(function, str) else function
        return self.make("map", args, max(each.width for each in args), function, dtype=dtype)


def in_order(roots: Iterable[Value]) -> list[Value]:
    """All that `roots` are computed from, each after its arguments."""
    ordered: dict[Value, None] = {}
    pending = [(each, False) for each in roots]
    while pending:
        value, ready = pending.pop()
        if ready:
            ordered[value] = None
        elif value not in ordered:
            pending += [(value, True), *((each, False) for each in value.args)]
    return list(ordered)
