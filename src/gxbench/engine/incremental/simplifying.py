"""The same values for less work: as much as possible at nodes in place of arcs, and on narrow rows."""

from collections.abc import Collection, Iterable
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.operations import by_rows
from gxbench.engine.incremental.values import FEATURES, REDUCTIONS, WEIGHTS, Function, Value, Values, in_order

_ENDS = ("source", "sink")
_FINITE = Function("nan_to_num", (..., 0.0, 0.0, 0.0))
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1}


class Simplifier(Values):
    def __init__(self) -> None:
        super().__init__()
        self.kept: set[Value] = set()
        self._inward, self._least = False, dict[Value, float]()

    def simplified(
        self, roots: Iterable[Value], kept: Collection[Value] = (), *, inward: bool = False
    ) -> dict[Value, Value]:
        """What stands for each value. Whatever was computed from one of `kept` still is.

        With `inward` they are wanted at a node or two, so each layer has far fewer rows than the one before.
        """
        self._inward, new = inward, dict[Value, Value]()
        for value in in_order(roots):
            new[value] = self.like(value, *(new[each] for each in value.args))
            if value in kept:
                self.kept.add(new[value])
        return new

    def like(self, value: Value, *args: Value) -> Value:
        """The operation of `value` on other arguments."""
        if value.op == "sum":
            return self._sum(value, *args)
        if value.op == "linear":
            return self._linear(args[0], value.data)
        if value.function in _NEUTRAL and dict(value.data.options).keys() <= {"alpha"}:
            given = iter(args)
            left, right = (
                next(given) if each is ... else self.number(each, value.dtype) for each in value.data[1]
            )
            if left.dtype == right.dtype == value.dtype:
                scale = self.number(dict(value.data.options).get("alpha", 1), value.dtype)
                return self._arithmetic(value.function, left, self._arithmetic("mul", right, scale))
        if (decided := self._decided(value, args)) is not None:
            return decided
        if value.function == "to" and args[0].dtype == value.dtype:
            return args[0]
        if value.op in ("input", *REDUCTIONS, *_ENDS) or not args:
            return self.make(value.op, args, value.width, value.data, value.domain, value.dtype)
        return self._placed(self.make(value.op, args, value.width, value.data, dtype=value.dtype))

    def _decided(self, value: Value, args: tuple[Value, ...]) -> Value | None:
        """With a self-loop, the weights into a node never add up to less than 1, so nothing there needs to fade."""
        if value.function in ("lt", "gt") and len(args) == 1 and args[0].width == 1:
            least, limit = self._lower_bound(args[0]), value.data.arguments[1]
            if least > limit or (least == limit and value.function == "lt"):
                return self.number(value.function == "gt", torch.bool)
        if value.function == "where" and len(args) == 3 and args[0].op == "constant" and args[0].width == 1:
            chosen = args[1 if args[0].data.item() else 2]
            return self._widened(chosen, value.width) if chosen.dtype == value.dtype else None
        return None

    def _lower_bound(self, value: Value) -> float:
        if value not in self._least:
            least = -np.inf
            if value.op == "constant":
                least = float(value.data.min())
            elif value.op in _ENDS or (value.function == "add" and value.data[1:] == ((..., ...), ())):
                least = sum(map(self._lower_bound, value.args))
            elif value.op == "sum" and value.width == 1:
                least = 0 if min(map(self._lower_bound, value.args)) >= 0 else least
            elif value.op == "input" and value.data == WEIGHTS:
                least = 0
            self._least[value] = least
        return self._least[value]

    def _placed(self, value: Value) -> Value:
        """What reads only constants is one, and what reads only one end of an arc is computed at that end."""
        varying = [each for each in value.args if each.domain]
        if not varying:
            row = by_rows(value, [each.data for each in value.args])
            return self.make("constant", (), value.width, row, dtype=value.dtype)
        if (end := varying[0].op) in _ENDS and all(each.op == end for each in varying):
            at_node = self.like(value, *(each.args[0] if each.domain else each for each in value.args))
            return self.make(end, [at_node], value.width, domain=value.domain)
        return value

    def _arithmetic(self, name: str, left: Value, right: Value) -> Value:
        if right.is_constant(_NEUTRAL[name]) and right.width <= left.width:
            return left
        if name in ("add", "mul") and left.is_constant(_NEUTRAL[name]) and left.width <= right.width:
            return right
        if name == "div" and (
            right.width < left.width or right.op == "sink" or _unrepeated(right) is not right
        ):
            return self._arithmetic("mul", left, self._placed(self.map("reciprocal", right)))
        return self._placed(self.map(Function(name, (..., ...)), left, right))

    def _product(self, factors: list[Value], dtype: torch.dtype) -> Value:
        width = int(np.lcm.reduce([1, *(each.width for each in factors)]))
        spread = [each if each.width == 1 else self._widened(each, width) for each in factors]
        return reduce(lambda left, right: self._arithmetic("mul", left, right), spread, self.number(1, dtype))

    def _widened(self, value: Value, width: int) -> Value:
        return value if value.width == width else self._placed(self.widened(value, width))

    def _factors(self, value: Value) -> list[Value]:
        """Without repeated columns: a narrower factor serves blocks of a wider one."""
        if value.op in _ENDS and (row := _unrepeated(value.args[0])) is not value.args[0]:
            return self._factors(self.make(value.op, [row], row.width, domain=value.domain))
        if value.op == "source" and self._inward and len(parts := self._factors(value.args[0])) > 1:
            sent = (
                self.make("source", [each], each.width, domain=value.domain) if each.domain else each
                for each in parts
            )
            return list(sent) if value.source_radius > FEATURES else [value]
        if _unrepeated(value) is not value:
            return self._factors(_unrepeated(value))
        if (
            value.function == "mul"
            and len(value.args) == 2
            and all(each.dtype == value.dtype for each in value.args)
        ):
            return [factor for each in value.args for factor in self._factors(each)]
        return [value]

    def _sum(self, value: Value, *args: Value) -> Value:
        """The sink's factors come out of the sum, and the widest other is the message."""
        factors = sorted((each for arg in args for each in self._factors(arg)), key=lambda each: each.width)
        outer = [each.args[0] for each in factors if each.op == "sink"]
        # No arc reads a node's factor if it gets none, so there it may be 1 / 0.
        outer = [self.map(_FINITE, self._product(outer, value.dtype))] if outer else []
        outer += [each for each in factors if each.op == "constant"]
        *inner, message = [each for each in factors if each.op not in ("sink", "constant")] or [
            self._product([], value.dtype)
        ]
        # Multiplying the sources first would turn their rows into ones that an edit changes.
        scale = self._product(sorted(inner, key=lambda each: each.op == "source"), value.dtype)
        if message.width % scale.width:
            scale, message = self.number(1, value.dtype), self._product([scale, message], value.dtype)
        sent = message.args[0] if message.op == "source" else message
        late = self._inward and sent is not message and sent.op == "linear" and sent.radius > FEATURES
        if late and scale.width == 1 and sent.width == sent.data.shape[1] > 2:
            (row,) = sent.args
            message = self.make("source", [row], row.width, domain=message.domain)
            total = self.make("sum", [scale, message], row.width, value.data, value.domain)
            total = self.make("linear", [total], sent.width, sent.data)
        else:
            total = self.make("sum", [scale, message], message.width, value.data, value.domain)
        return self._widened(
            self._product([self._product(outer, value.dtype), total], value.dtype), value.width
        )

    def _linear(self, value: Value, matrix: Tensor) -> Value:
        inputs, outputs = matrix.shape
        if value.width == inputs and value not in self.kept:
            if value.op == "columns" and len(value.args) > 1:
                whole = matrix.new_zeros(sum(each.width for each in value.args), outputs)
                blocks = whole.index_add(0, torch.from_numpy(value.data), matrix).split(
                    [each.width for each in value.args]
                )
                terms = [self._linear(each, block) for each, block in zip(value.args, blocks, strict=True)]
                return reduce(lambda left, right: self._arithmetic("add", left, right), terms)
            # Before a sum it is free on rows that no edit changes. Elsewhere it must narrow them to pay.
            static, narrowing = (
                value.radius <= FEATURES + 1,
                2 * outputs <= inputs and not (self._inward and outputs > 2),
            )
            if (outputs <= inputs if static else narrowing) and self._holds_a_sum(value):
                return self._through(value, matrix)
        return self._placed(self.make("linear", [value], value.width // inputs * outputs, matrix))

    def _linear_in(self, value: Value) -> list[Value]:
        """The arguments that a matrix can be applied to in place of the value."""
        wide = [each for each in value.args if each.width == value.width]
        if value in self.kept or value.width == 1 or any(each.dtype != value.dtype for each in value.args):
            return []
        if value.op == "sum" and value.args[0].width == 1:
            message = value.args[1]
            return (
                wide
                if message.op == "source" or max(message.radius, message.source_radius) <= FEATURES
                else []
            )
        plain = value.op == "map" and value.data[1:] == ((..., ...), ())
        return wide if plain and len(wide) == {"add": 2, "sub": 2, "mul": 1}.get(value.data.name) else []

    def _holds_a_sum(self, value: Value) -> bool:
        return any(value.op == "sum" or self._holds_a_sum(each) for each in self._linear_in(value))

    def _through(self, value: Value, matrix: Tensor) -> Value:
        inner = self._linear_in(value)
        args = [self._linear(each, matrix) if each in inner else each for each in value.args]
        if value.op == "sum":
            return self.make("sum", args, matrix.shape[1], value.data, value.domain)
        return self._arithmetic(value.data.name, *args)


def _unrepeated(value: Value) -> Value:
    if value.op == "columns" and len(value.args) == 1 and value.width % (width := value.args[0].width) == 0:
        return (
            value.args[0]
            if np.array_equal(value.data, np.arange(width).repeat(value.width // width))
            else value
        )
    return value
