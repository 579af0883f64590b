"""A row of a matrix as a single SIMD value, for Numba kernels.

Rows of 2 to 64 numbers are too short for Numba to vectorise loops over them. `packed` puts the row
length into the array's type, so that each width is compiled with its rows held in registers.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FLAGS = ("contract", "reassoc", "nsz")
_INDEX = ir.IntType(32)


@cache
def _record(width: int) -> np.dtype:
    return np.dtype([("row", np.float32, (width,))])


def packed(matrix: np.ndarray) -> np.ndarray:
    """A view of a contiguous float32 array with one element per row."""
    return matrix.reshape(-1).view(_record(matrix.shape[-1]))


class _Row(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Row{width}")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, ir.VectorType(ir.FloatType(), row.width))


def _row_of(array: Any) -> _Row:
    return _Row(array.dtype.size // 4)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = context.get_value_type(_row_of(signature.args[0]))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, row: _Row) -> Any:
    """`value` as a row, repeating it if it is a number."""
    if isinstance(kind, _Row):
        return value
    blank = ir.Constant(context.get_value_type(row), None)
    first = builder.insert_element(blank, context.cast(builder, value, kind, types.float32), _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, row.width), None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _row_of(array)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _row_of(array)), emit


@intrinsic
def filled(_: Any, array: Any, number: Any) -> Any:
    """A row as wide as those of `array`, with `number` throughout."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[1], signature.args[1], signature.return_type)

    return _row_of(array)(array, number), emit


@intrinsic
def where_positive(_: Any, condition: Any, row: Any) -> Any:
    """`row` where `condition` is above 0, else 0. With both the same, a ReLU."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(arguments[0].type, None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zero), arguments[1], zero)

    return row(condition, row), emit


@intrinsic
def where_greater(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return chosen(left, right, chosen, otherwise), emit


@intrinsic
def where_equal(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", *arguments[:2]), *arguments[2:])

    return chosen(left, right, chosen, otherwise), emit


def _entrywise(name: str) -> Any:
    @intrinsic
    def apply(_: Any, row: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            shape = ir.FunctionType(arguments[0].type, [arguments[0].type])
            function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{row.width}f32")
            return builder.call(function, arguments)

        return row(row), emit

    return apply


root, logarithm, rounded = map(_entrywise, ("sqrt", "log", "rint"))


@intrinsic
def power_of_two(_: Any, row: Any) -> Any:
    """For whole numbers from -127, which gives 0, to 127."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(_INDEX, row.width)
        exponent = builder.add(builder.fptosi(arguments[0], whole), ir.Constant(whole, 127))
        return builder.bitcast(builder.shl(exponent, ir.Constant(whole, 23)), arguments[0].type)

    return row(row), emit


@intrinsic
def total(_: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = ir.FloatType()
        shape = ir.FunctionType(number, [number, arguments[0].type])
        reduce = cgutils.get_or_insert_function(
            builder.module, shape, f"llvm.vector.reduce.fadd.v{row.width}f32"
        )
        return builder.call(reduce, [number(0), arguments[0]], fastmath=_FLAGS)

    return types.float32(row), emit


def _define(function: Callable, instruction: str, flags: tuple[str, ...] = _FLAGS) -> None:
    """Let `function` combine a row, on the left, with a row or a number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            other = _spread(context, builder, arguments[1], signature.args[1], left)
            return getattr(builder, instruction)(arguments[0], other, flags=flags)

        return left(left, right), emit

    @overload(function)
    def select(left, right):  # type: ignore[no-untyped-def]  # Numba compares this signature with the lambda's
        return (lambda left, right: apply(left, right)) if isinstance(left, _Row) else None


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.mul, "fmul")
_define(operator.sub, "fsub", ("contract",))
_define(operator.truediv, "fdiv", ())
