"""PyTorch's entrywise functions in terms of the instructions that lanes have. True is 1 and false is 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gxbench.engine.incremental import lane_kernels as op
from gxbench.engine.incremental.shadows import require


@dataclass(frozen=True, eq=False)
class Lanes:
    """Some `columns` of an operand. Arithmetic on it writes instructions."""

    emit: Callable[..., "Lanes"]
    fields: tuple[int, int, int, int, int]  # from `SOURCE` to `STRIDE`
    columns: np.ndarray

    def __getitem__(self, columns: Any) -> "Lanes":
        return Lanes(self.emit, self.fields, self.columns[columns])

    def __add__(self, other: Any) -> "Lanes":
        return self.emit(op.ADD, self, other)

    def __sub__(self, other: Any) -> "Lanes":
        return self.emit(op.SUBTRACT, self, other)

    def __rsub__(self, other: float) -> "Lanes":
        return self.emit(op.SUBTRACT, other, self)

    def __mul__(self, other: Any) -> "Lanes":
        return self if isinstance(other, int | float) and other == 1 else self.emit(op.MULTIPLY, self, other)

    def __truediv__(self, other: Any) -> "Lanes":
        return self.emit(op.DIVIDE, self, other)

    def __rtruediv__(self, other: float) -> "Lanes":
        return self.emit(op.DIVIDE, other, self)

    def __gt__(self, other: Any) -> "Lanes":
        return self.emit(op.GREATER, self, other)

    def __lt__(self, other: Any) -> "Lanes":
        return self.emit(op.GREATER, other, self)


def _instruction(code: int) -> Callable[..., Lanes]:
    return lambda *args: args[0].emit(code, *args)


exp, log, root, maximum, equal, where = map(
    _instruction, (op.EXP, op.LOG, op.ROOT, op.MAXIMUM, op.EQUAL, op.SELECT)
)


def _sigmoid(x: Lanes) -> Lanes:
    return 1 / (exp(x * -1) + 1)


def _tanh(x: Lanes) -> Lanes:
    return 1 - 2 / (exp(x * 2) + 1)


def _clamp(x: Lanes, min: Any = None, max: Any = None) -> Lanes:
    x = x if min is None else where(x < min, min, x)
    return x if max is None else where(x > max, max, x)


def _finite(x: Lanes, *fills: float) -> Lanes:
    require(fills == (0, 0, 0), "it gives infinity another value than 0")
    return where(equal(x - x, 0), x, 0)


def _power(x: Any, exponent: Any) -> Lanes:
    require(isinstance(exponent, int | float) and exponent, "it has a varying exponent")
    if exponent < 0:
        return 1 / _power(x, -exponent)
    if exponent % 1:
        return root(x) if exponent == 0.5 else exp(log(x) * exponent)
    return x if exponent == 1 else x * _power(x, exponent - 1)


def _gelu(x: Lanes, approximate: str = "none") -> Lanes:
    if approximate == "tanh":
        return x * _sigmoid((x * x * 0.044715 + 1) * x * (8 / np.pi) ** 0.5)
    # The normal law's tail by formula 26.2.17 of Abramowitz and Stegun, which is exact to 7.5e-8.
    positive = x > 0
    t = 1 / (x * (positive * 0.4632838 - 0.2316419) + 1)
    series = t * 0.530702714
    for coefficient in (-0.726576013, 0.710706871, -0.142248368, 0.127414796):
        series = (series + coefficient) * t
    tail = series * exp(x * x * -0.5)
    return x * where(positive, 1 - tail, tail)


FUNCTIONS: dict[str, Callable[..., Lanes]] = {
    "add": lambda x, y, alpha=1: x + y * alpha,
    "sub": lambda x, y, alpha=1: x - y * alpha,
    "rsub": lambda x, y, alpha=1: y - x * alpha,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "neg": lambda x: x * -1,
    "abs": lambda x: x * ((x > 0) - (x < 0)),
    "reciprocal": lambda x: 1 / x,
    "sqrt": root,
    "rsqrt": lambda x: 1 / root(x),
    "pow": _power,
    "exp": exp,
    "log": log,
    "log1p": lambda x: log(x + 1),
    "detach": _instruction(op.DETACH),
    "to": lambda x, dtype: require(dtype.is_floating_point, "it rounds to whole numbers") or x,  # type: ignore[func-returns-value]
    "maximum": maximum,
    "minimum": lambda x, y: maximum(x * -1, y * -1) * -1,
    "gt": lambda x, y: x > y,
    "lt": lambda x, y: x < y,
    "ge": lambda x, y: 1 - (x < y),
    "le": lambda x, y: 1 - (x > y),
    "eq": equal,
    "ne": lambda x, y: 1 - equal(x, y),
    "where": where,
    "nan_to_num": _finite,
    "masked_fill": lambda x, mask, number: where(mask, number, x),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, most: _clamp(x, None, most),
    "hardtanh": lambda x, least=-1, most=1: _clamp(x, least, most),
    "lerp": lambda x, y, weight: (y - x) * weight + x,
    "addcmul": lambda x, y, z, value=1: y * z * value + x,
    "sigmoid": _sigmoid,
    "tanh": _tanh,
    "silu": lambda x: x * _sigmoid(x),
    "gelu": _gelu,
    "leaky_relu": lambda x, slope=0.01: where(x > 0, x, x * slope),
    "elu": lambda x, alpha=1, scale=1, rate=1: where(x > 0, x, (exp(x * rate) - 1) * alpha) * scale,
    "softplus": lambda x, beta=1, limit=20: where(x * beta > limit, x, log(exp(x * beta) + 1) * (1 / beta)),
}
