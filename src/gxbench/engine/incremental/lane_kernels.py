"""A list of instructions at one copy of a graph, for many weightings of its edges at once: one in each SIMD lane.

An instruction is a row of whole numbers, with the fields below, followed by those of three operands. `numbers` holds
what is the same in all lanes, and `integers` the lists that the fields point to. Scratch arrays are `simd.packed`
and hold one copy at a time, so that they stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from gxbench.engine.lane_subgraphs import Samples
from gxbench.support.jit import kernel
from gxbench.support.simd import (
    filled,
    load,
    logarithm,
    power_of_two,
    root,
    rounded,
    store,
    where_equal,
    where_greater,
    where_positive,
)

# a x b + c for MULTIPLY, blocks of a x matrix + c for LINEAR, and c + the sum of a x b over arcs for SUM.
COPY, DETACH, EXP, LOG, ROOT, ADD, SUBTRACT, DIVIDE, MAXIMUM, GREATER, EQUAL, MULTIPLY, SELECT = range(13)
# CHOOSE gives b where a is negative, and elsewhere the entry a of its matrix.
LINEAR, SUM, LARGEST, CHOOSE, INPUT = range(13, 18)
# It writes COUNT columns from FIRST on, in rows of WIDTH. DATA is the matrix, or where each row's arcs start.
OP, ROWS, WIDTH, FIRST, COUNT, RELU, DATA, INPUTS, OUTPUTS, BUFFER, SHARED_BUFFER, A = range(12)
# A row under MADE is one of the instruction SOURCE's. The others start at REST, STRIDE apart.
SOURCE, MADE, INDEX, REST, STRIDE, COLUMNS, SPAN = range(7)
B, C, FIELDS = A + SPAN, A + 2 * SPAN, A + 3 * SPAN


class Code(NamedTuple):
    instructions: np.ndarray  # the first takes the weights, and the last gives the output
    integers: np.ndarray
    numbers: np.ndarray


@kernel
def evaluate(code: Code, values: np.ndarray, slopes: np.ndarray, samples: Samples) -> None:
    """A group is one copy. It may have several rows of outputs."""
    instructions, integers, numbers = code
    owner, weights, rows, outputs, d_outputs, d_weights = samples
    backward, lanes, first, written = len(d_outputs) > 0, values.itemsize // 4, 0, 0
    entries, d_entries = (
        values.view(np.float32).reshape(-1, lanes),
        slopes.view(np.float32).reshape(-1, lanes),
    )
    origins, starts = np.empty(len(instructions), np.int64), np.empty(len(instructions) + 1, np.int64)
    flat = outputs.reshape(-1, outputs.shape[2])
    for copy in owner:
        room = place(code, copy, BUFFER if backward else SHARED_BUFFER, starts, origins)
        edges, results = _rows(code, 0, copy), _rows(code, len(origins) - 1, copy) * outputs.shape[1]
        last = origins[-1] + integers[instructions[-1, ROWS] + copy] * outputs.shape[1]
        for start in range(0, weights.shape[1], lanes):
            used = min(lanes, weights.shape[1] - start)
            for edge in range(edges):
                given, entry = weights[rows[first + edge], start:], entries[edge]
                for lane in range(used):
                    entry[lane] = given[lane]
                for lane in range(used, lanes):
                    entry[lane] = given[0]
            for at in range(1, len(instructions)):
                if instructions[at, OP] == CHOOSE:
                    _choose(instructions, integers, numbers, origins, at, copy, entries)
                else:
                    _forward(instructions, integers, numbers, origins, at, copy, values)
            for result in range(results):
                _copy(entries[last + result], flat[written + result, start:], used)
            used = min(lanes, d_outputs.shape[2] - start)
            if used <= 0:
                continue
            for row in range(room):
                store(slopes, row, filled(slopes, 0))
            for result in range(results):
                _copy(d_outputs[written // results, result, start:], d_entries[last + result], used)
            for at in range(len(instructions) - 1, 0, -1):
                _backward(instructions, integers, numbers, origins, at, copy, values, slopes)
            for edge in range(edges):
                if d_weights.shape[1] > 1:
                    _copy(d_entries[edge], d_weights[first + edge, start:], used)
                else:
                    d_weights[first + edge, 0] += _sum(d_entries[edge], used)
        first, written = first + edges, written + results


@kernel
def most_room(code: Code, copies: int, buffer: int) -> int:
    origins, starts = np.empty(len(code[0]), np.int64), np.empty(len(code[0]) + 1, np.int64)
    most = 0
    for copy in range(copies):
        most = max(most, place(code, copy, buffer, starts, origins))
    return most


@kernel(allocates=False)
def place(code: Code, copy: int, buffer: int, starts: np.ndarray, origins: np.ndarray) -> int:
    """Give each buffer its place. Row r of an instruction is then at its origin + r x its width. Returns the room."""
    instructions, integers, _ = code
    for at in range(len(starts)):
        starts[at] = 0
    for at in range(len(instructions)):
        own = instructions[at, buffer] + 1
        starts[own] = max(starts[own], _rows(code, at, copy) * instructions[at, WIDTH])
    for at in range(len(instructions)):
        starts[at + 1] += starts[at]
    for at in range(len(instructions)):
        first_row = integers[instructions[at, ROWS] + copy]
        origins[at] = starts[instructions[at, buffer]] - first_row * instructions[at, WIDTH]
    return starts[-1]


@kernel(allocates=False)
def _rows(code: Code, at: int, copy: int) -> int:
    return code[1][code[0][at, ROWS] + copy + 1] - code[1][code[0][at, ROWS] + copy]


@kernel(allocates=False)
def _copy(source: np.ndarray, sink: np.ndarray, count: int) -> None:
    for entry in range(count):
        sink[entry] = source[entry]


@kernel(allocates=False, reordered=True)
def _sum(entries: np.ndarray, count: int) -> float:
    total = np.float32(0)
    for entry in range(count):
        total += entries[entry]
    return total  # type: ignore[return-value]


@kernel(allocates=False, inlined=True)
def _operand(instructions: np.ndarray, origins: np.ndarray, at: int, which: int) -> tuple:
    fields = instructions[at, which:]
    source = fields[SOURCE]
    return (
        origins[source],
        instructions[source, WIDTH],
        fields[MADE],
        fields[INDEX],
        fields[REST],
        fields[STRIDE],
    )


@kernel(allocates=False, inlined=True)
def _start(integers: np.ndarray, operand: tuple, row: int) -> tuple[bool, int]:
    """Whether an operand's row differs between lanes, and where it starts."""
    origin, width, made, index, rest, stride = operand
    row = integers[np.uint64(index + row)] if index >= 0 else row
    return row < made, origin + row * width if row < made else rest + (row - made) * stride


@kernel(allocates=False, inlined=True)
def _entry(values: np.ndarray, numbers: np.ndarray, start: tuple[bool, int], column: int) -> Any:
    if start[0]:
        return load(values, start[1] + column)
    return filled(values, numbers[np.uint64(start[1] + column)])


@kernel(allocates=False, inlined=True)
def _add(slopes: np.ndarray, start: tuple[bool, int], column: int, slope: Any) -> None:
    if start[0]:
        store(slopes, start[1] + column, load(slopes, start[1] + column) + slope)


@kernel(allocates=False, inlined=True)
def _put(values: np.ndarray, at: int, result: Any, relu: int) -> None:
    if relu:
        store(values, at, where_positive(result, result))
    else:
        store(values, at, result)


@kernel(allocates=False, inlined=True)
def _exp(values: np.ndarray, x: Any) -> Any:
    """2^n e^r with a small r, whose Taylor series is exact to float32."""
    low, high = filled(values, -88), filled(values, 88)
    x = where_greater(low, x, low, where_greater(x, high, high, x))
    n = rounded(x * 1.44269504)
    r = x - n * 0.693359375 - n * -2.12194440e-4
    return (
        (((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1) * r + 1
    ) * power_of_two(n)


@kernel(allocates=False)
def _choose(
    instructions: np.ndarray, integers: np.ndarray, numbers: np.ndarray, origins: np.ndarray, at: int, copy: int,
    entries: np.ndarray,
) -> None:  # fmt: skip
    own = instructions[at]
    first, second = _operand(instructions, origins, at, A), _operand(instructions, origins, at, B)
    for row in range(integers[own[ROWS] + copy], integers[own[ROWS] + copy + 1]):
        choices, kept = entries[_start(integers, first, row)[1]], _start(integers, second, row)[1]
        for column in range(own[COUNT]):
            entry, fills = (
                entries[origins[at] + row * own[WIDTH] + column],
                numbers[own[DATA] + column * own[INPUTS] :],
            )
            unchanged = numbers[kept + column]
            for lane in range(len(entry)):
                other = fills[np.uint32(np.maximum(np.int32(choices[lane]), 0))]
                entry[lane] = unchanged if choices[lane] < 0 else other


@kernel(allocates=False)
def _forward(
    instructions: np.ndarray, integers: np.ndarray, numbers: np.ndarray, origins: np.ndarray, at: int, copy: int,
    values: np.ndarray,
) -> None:  # fmt: skip
    own = instructions[at]
    op, count, relu, data = own[OP], np.uint64(own[COUNT]), own[RELU], own[DATA]
    first, second = _operand(instructions, origins, at, A), _operand(instructions, origins, at, B)
    third = _operand(instructions, origins, at, C)
    i, j, k = integers[own[A + COLUMNS] :], integers[own[B + COLUMNS] :], integers[own[C + COLUMNS] :]
    zero, one = filled(values, 0), filled(values, 1)
    for row in range(integers[own[ROWS] + copy], integers[own[ROWS] + copy + 1]):
        out, c = origins[at] + row * own[WIDTH] + own[FIRST], _start(integers, third, row)
        if op in (SUM, LARGEST):
            arcs = range(integers[data + row], integers[data + row + 1])
            for column in range(count):
                result, left, right = _entry(values, numbers, c, k[column]), i[column], j[column]
                if op == LARGEST:
                    for arc in arcs:
                        term = _entry(values, numbers, _start(integers, first, arc), left)
                        result = where_greater(term, result, term, result)
                else:
                    for arc in arcs:
                        a, b = _start(integers, first, arc), _start(integers, second, arc)
                        if a[0] and b[0]:
                            result += load(values, a[1] + left) * load(values, b[1] + right)
                        elif a[0]:
                            result += load(values, a[1] + left) * numbers[np.uint64(b[1] + right)]
                        else:
                            result += _entry(values, numbers, b, right) * numbers[np.uint64(a[1] + left)]
                _put(values, out + np.int64(column), result, relu)
            continue
        a = _start(integers, first, row)
        if op == LINEAR:
            inputs, outputs = own[INPUTS], own[OUTPUTS]
            for block in range(own[COUNT] // outputs):
                given = a[1] + block * inputs
                for unit in range(outputs):
                    result, matrix = (
                        _entry(values, numbers, c, k[block * outputs + unit]),
                        numbers[data + unit * inputs :],
                    )
                    for other in range(inputs):
                        result += load(values, given + other) * matrix[np.uint64(other)]
                    _put(values, out + block * outputs + unit, result, relu)
            continue
        b = _start(integers, second, row)
        for column in range(count):
            to = out + np.int64(column)
            if op == MULTIPLY:
                if a[0] and b[0]:
                    result = load(values, a[1] + i[column]) * load(values, b[1] + j[column])
                else:
                    result = _entry(values, numbers, a, i[column]) * _entry(values, numbers, b, j[column])
                _put(values, to, result + _entry(values, numbers, c, k[column]), relu)
            elif op == ADD:
                _put(
                    values,
                    to,
                    _entry(values, numbers, a, i[column]) + _entry(values, numbers, b, j[column]),
                    relu,
                )
            elif op <= DETACH:
                _put(values, to, _entry(values, numbers, a, i[column]), relu)
            elif op == EXP:
                store(values, to, _exp(values, _entry(values, numbers, a, i[column])))
            elif op == LOG:
                _put(values, to, logarithm(_entry(values, numbers, a, i[column])), relu)
            elif op == ROOT:
                store(values, to, root(_entry(values, numbers, a, i[column])))
            else:
                x, y = _entry(values, numbers, a, i[column]), _entry(values, numbers, b, j[column])
                if op == SUBTRACT:
                    result = x - y
                elif op == DIVIDE:
                    result = x / y
                elif op == MAXIMUM:
                    result = where_greater(x, y, x, y)
                elif op == GREATER:
                    result = where_greater(x, y, one, zero)
                elif op == EQUAL:
                    result = where_equal(x, y, one, zero)
                else:
                    result = where_equal(x, zero, _entry(values, numbers, c, k[column]), y)
                _put(values, to, result, relu)


@kernel(allocates=False)
def _backward(
    instructions: np.ndarray, integers: np.ndarray, numbers: np.ndarray, origins: np.ndarray, at: int, copy: int,
    values: np.ndarray, slopes: np.ndarray,
) -> None:  # fmt: skip
    own = instructions[at]
    op, count, data = own[OP], np.uint64(own[COUNT]), own[DATA]
    if op in (DETACH, GREATER, EQUAL):
        return
    first, second = _operand(instructions, origins, at, A), _operand(instructions, origins, at, B)
    third = _operand(instructions, origins, at, C)
    i, j, k = integers[own[A + COLUMNS] :], integers[own[B + COLUMNS] :], integers[own[C + COLUMNS] :]
    zero, one = filled(values, 0), filled(values, 1)
    for row in range(integers[own[ROWS] + copy], integers[own[ROWS] + copy + 1]):
        out, c = origins[at] + row * own[WIDTH] + own[FIRST], _start(integers, third, row)
        for to in range(out, out + own[COUNT] * own[RELU]):
            store(slopes, to, where_positive(load(values, to), load(slopes, to)))
        if op == LARGEST:
            # Equal terms share the gradient.
            arcs = range(integers[data + row], integers[data + row + 1])
            for column in range(count):
                best = load(values, out + np.int64(column))
                ties = where_equal(_entry(values, numbers, c, k[column]), best, one, zero)
                for arc in arcs:
                    ties += where_equal(
                        _entry(values, numbers, _start(integers, first, arc), i[column]), best, one, zero
                    )
                share = load(slopes, out + np.int64(column)) / ties
                for arc in arcs:
                    a = _start(integers, first, arc)
                    _add(
                        slopes,
                        a,
                        i[column],
                        where_equal(_entry(values, numbers, a, i[column]), best, share, zero),
                    )
            continue
        if c[0] and op != SELECT:
            for column in range(count):
                _add(slopes, c, k[column], load(slopes, out + np.int64(column)))
        if op == SUM:
            size = own[COUNT] // own[INPUTS]
            for arc in range(integers[data + row], integers[data + row + 1]):
                a, b = _start(integers, first, arc), _start(integers, second, arc)
                for block in range(own[INPUTS]):
                    columns, left = range(block * size, block * size + size), i[block * size]
                    if a[0]:
                        pull = zero
                        for column in columns:
                            if b[0]:
                                pull += load(slopes, out + column) * load(values, b[1] + j[np.uint64(column)])
                            else:
                                pull += (
                                    load(slopes, out + column)
                                    * numbers[np.uint64(b[1] + j[np.uint64(column)])]
                                )
                        _add(slopes, a, left, pull)
                    if b[0]:
                        factor = _entry(values, numbers, a, left)
                        for column in columns:
                            _add(slopes, b, j[np.uint64(column)], load(slopes, out + column) * factor)
            continue
        a = _start(integers, first, row)
        if op == LINEAR:
            inputs, outputs = own[INPUTS], own[OUTPUTS]
            for block in range(own[COUNT] // outputs):
                for other in range(inputs):
                    pull, matrix = zero, numbers[data + other :]
                    for unit in range(outputs):
                        pull += load(slopes, out + block * outputs + unit) * matrix[np.uint64(unit * inputs)]
                    _add(slopes, a, block * inputs + other, pull)
            continue
        b = _start(integers, second, row)
        for column in range(count):
            to, left, right = out + np.int64(column), i[column], j[column]
            if op == MULTIPLY:
                if a[0]:
                    _add(slopes, a, left, load(slopes, to) * _entry(values, numbers, b, right))
                if b[0]:
                    _add(slopes, b, right, load(slopes, to) * _entry(values, numbers, a, left))
            elif op in (ADD, COPY):
                _add(slopes, a, left, load(slopes, to))
                _add(slopes, b, right, load(slopes, to))
            elif op == SUBTRACT:
                _add(slopes, a, left, load(slopes, to))
                _add(slopes, b, right, load(slopes, to) * -1)
            elif op == EXP:
                _add(slopes, a, left, load(slopes, to) * load(values, to))
            elif op == LOG:
                _add(slopes, a, left, load(slopes, to) / _entry(values, numbers, a, left))
            elif op == ROOT:
                _add(slopes, a, left, load(slopes, to) * 0.5 / load(values, to))
            elif op == DIVIDE:
                pull = load(slopes, to) / _entry(values, numbers, b, right)
                _add(slopes, a, left, pull)
                _add(slopes, b, right, pull * load(values, to) * -1)
            elif op == MAXIMUM:
                x, y, slope = (
                    _entry(values, numbers, a, left),
                    _entry(values, numbers, b, right),
                    load(slopes, to),
                )
                pull = where_equal(x, y, slope * 0.5, where_greater(x, y, slope, zero))
                _add(slopes, a, left, pull)
                _add(slopes, b, right, slope - pull)
            else:
                _add(
                    slopes,
                    b,
                    right,
                    where_equal(_entry(values, numbers, a, left), zero, zero, load(slopes, to)),
                )
                _add(
                    slopes,
                    c,
                    k[column],
                    where_equal(_entry(values, numbers, a, left), zero, load(slopes, to), zero),
                )
