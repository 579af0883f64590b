"""A plan as instructions for the lane kernels."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental import lane_kernels as op
from gxbench.engine.incremental.lane_functions import FUNCTIONS, Lanes, maximum
from gxbench.engine.incremental.plan import Operand, Plan, Step
from gxbench.engine.incremental.shadows import require
from gxbench.engine.incremental.values import WEIGHTS


class _Pool:
    """Arrays that are laid end to end."""

    def __init__(self, dtype: type) -> None:
        self.parts, self.size, self.dtype = list[np.ndarray](), 0, dtype
        self._starts: dict[Any, int] = {}

    def add(self, array: np.ndarray) -> int:
        if (key := id(array) if array.size > 64 else (array.dtype, array.tobytes())) not in self._starts:
            self._starts[key], self.size = self.size, self.size + array.size
            self.parts.append(array)
        return self._starts[key]

    def joined(self) -> np.ndarray:
        return np.concatenate([each.ravel() for each in self.parts], dtype=self.dtype, casting="unsafe")


class Writer:
    """Its first instruction takes the `given` rows of each copy: the weights, unless the plan has other inputs.

    It raises `Untraceable` if lanes lack one of the plan's functions.
    """

    def __init__(self, plan: Plan, given: np.ndarray, output: Operand) -> None:
        self.integers, self.numbers, self.instructions = _Pool(np.int32), _Pool(np.float32), list[list[int]]()
        self.plan, self.output, self.ptr, self._tables = plan, output, given, dict[Operand, np.ndarray]()
        self.uses = Counter(each.step for step in plan.steps for each in step.operands) + Counter(
            [output.step]
        )
        self.given = self.emit(op.INPUT, 0)
        self.made: dict[Step | None, Lanes] = {plan.inputs.get(WEIGHTS): self.given}

    def code(self, output_ptr: np.ndarray, width: int) -> op.Code:
        for step in self.plan.steps:
            self.write(step)
        output, self.ptr = self.read(self.output, width), output_ptr
        self.emit(op.COPY, output)
        instructions = np.array(self.instructions, np.int64)
        _share_buffers(instructions)
        return op.Code(instructions, self.integers.joined(), self.numbers.joined())

    def choose(self, step: Step, index: np.ndarray, own: Tensor, fills: Tensor) -> None:
        """An input whose rows are its `own` where the given rows `index` are -1, and else those of `fills`."""
        require(own.dtype == torch.float32, "lanes hold only float32")
        choice, self.ptr = (
            replace(self.given, fields=(0, self.given.fields[1], self.integers.add(index), 0, 0)),
            step.ptr,
        )
        count, width = len(index), own.shape[1]
        if len(fills) == 1:
            fill, gap = (self.read(Operand(count, rest=each), width) for each in (fills, fills - own))
            self.made[step] = self.emit(op.MULTIPLY, choice, gap, fill)
        else:
            more = {op.DATA: self.numbers.add(fills.numpy().T), op.INPUTS: len(fills)}
            self.made[step] = self.emit(
                op.CHOOSE, choice, self.read(Operand(count, rest=own), width), more=more
            )

    def emit(self, code: int, *operands: Any, count: int = 0, more: dict[int, int] | None = None) -> Lanes:
        """An instruction on the rows `ptr`. Operands that are left out are 0."""
        given = [each if isinstance(each, Lanes) else self._number(each) for each in (*operands, 0, 0)[:3]]
        count, at = count or max(len(each.columns) for each in given), len(self.instructions)
        fields = [code, self.integers.add(self.ptr), count, 0, count, 0, 0, 0, 0, at, at]
        for each in given:
            fields += [
                *each.fields,
                self.integers.add(each.columns.repeat(max(1, count // len(each.columns)))),
            ]
        for field, number in (more or {}).items():
            fields[field] = number
        self.instructions.append(fields)
        return Lanes(self.emit, (at, self.ptr[-1], -1, 0, 0), np.arange(fields[op.WIDTH]))

    def _number(self, number: float) -> Lanes:
        return Lanes(self.emit, (0, 0, -1, self.numbers.add(np.array([number])), 0), np.zeros(1, np.int64))

    def read(self, operand: Operand, width: int) -> Lanes:
        source, made, columns, rest = 0, 0, np.arange(width), operand.rest
        if operand.step is not None and operand.varies:
            own = self.made[operand.step]
            if rest is not None and not np.array_equal(own.columns, columns):
                ptr, self.ptr = self.ptr, operand.step.ptr
                own = self.made[operand.step] = self.emit(op.COPY, own)
                self.ptr = ptr
            (source, made, *_), columns = own.fields, own.columns
        else:
            rest = operand.table({}, torch.device("cpu"))
        index = -1 if operand.index is None else self.integers.add(operand.index)
        if rest is None:
            return Lanes(self.emit, (source, made, index, 0, 0), columns)
        start = self.numbers.add(self._tables.setdefault(operand, rest.expand(-1, width).numpy()))
        return Lanes(self.emit, (source, made, index, start, width * (len(rest) > 1)), columns)

    def write(self, step: Step) -> None:
        value = step.value
        require(value.dtype in (torch.float32, torch.bool), "lanes hold only float32")
        widths = [*(each.width for each in value.args), value.width]
        args = [self.read(operand, width) for operand, width in zip(step.operands, widths, strict=False)]
        self.ptr = step.ptr
        if step.arcs is not None:
            more = {op.DATA: self.integers.add(step.arcs.ptr), op.INPUTS: widths[0]}
            message = args[1] if value.op == "sum" else 0
            start = 0 if step.operands[-1].is_only(0) else args[-1]  # a later term can take the place of 0
            code = op.SUM if value.op == "sum" else op.LARGEST
            found = self.emit(code, args[0], message, start, count=value.width, more=more)
        elif value.op == "columns":
            found = (self._joined(args) if len(args) > 1 else self._own(args[0]))[value.data]
        elif value.op == "fold" and value.data == "amax":
            size = widths[0] // value.width
            found = self._own(reduce(maximum, [args[0][first::size] for first in range(size)]))
        elif value.op in ("fold", "linear"):
            matrix = value.data.numpy() if value.op == "linear" else np.ones((widths[0] // value.width, 1))
            more = {op.DATA: self.numbers.add(matrix.T), op.INPUTS: len(matrix), op.OUTPUTS: matrix.shape[1]}
            plain = step.operands[0].rest is None and np.array_equal(args[0].columns, np.arange(widths[0]))
            found = self.emit(
                op.LINEAR, args[0] if plain else self.emit(op.COPY, args[0]), count=value.width, more=more
            )
        else:
            found = self._fused(step, args) or self._own(self._function(step, args))
        self.made[step] = found

    def _function(self, step: Step, args: list[Lanes]) -> Lanes:
        if step.value.function == "relu":
            return self.emit(op.COPY, args[0], more={op.RELU: 1})
        require(step.value.function in FUNCTIONS, f"lanes lack {step.value.function or step.value.op}")
        (name, arguments, options), given = step.value.data, iter(args)
        return FUNCTIONS[name](*(next(given) if each is ... else each for each in arguments), **dict(options))

    def _own(self, lanes: Lanes) -> Lanes:
        """As the rows of an instruction, in order."""
        return lanes if lanes.fields[1:3] == (self.ptr[-1], -1) else self.emit(op.COPY, lanes)

    def _joined(self, parts: list[Lanes]) -> Lanes:
        sizes, buffer = [len(each.columns) for each in parts], len(self.instructions)
        for part, first in zip(parts, np.cumsum([0, *sizes]), strict=False):
            found = self.emit(op.COPY, part, more={op.WIDTH: sum(sizes), op.FIRST: first, op.BUFFER: buffer})
        return found

    def _fused(self, step: Step, args: list[Lanes]) -> Lanes | None:
        """A ReLU or a term goes into the last instruction, if nothing else reads that one's result."""
        last, name = self.instructions[-1], step.value.function
        for place, (operand, lanes) in enumerate(zip(step.operands, args, strict=True)):
            is_last = (
                lanes.fields[:3] == (len(self.instructions) - 1, self.ptr[-1], -1)
                and len(self.instructions) > 1
            )
            if not is_last or self.uses[operand.step] > 1 or last[op.RELU] or self._is_shared(operand.step):
                continue
            if (
                not np.array_equal(lanes.columns, np.arange(step.value.width))
                or last[op.COUNT] != step.value.width
            ):
                continue
            if name == "relu" and last[op.OP] not in (op.LARGEST, op.CHOOSE):
                last[op.RELU] = 1
                return lanes
            plain_sum = name == "add" and step.value.data[1:] == ((..., ...), ())
            starts_at_zero = tuple(last[op.C : op.C + op.COLUMNS]) == self._number(0).fields
            if plain_sum and last[op.OP] in (op.MULTIPLY, op.LINEAR, op.SUM) and starts_at_zero:
                term = args[1 - place]
                last[op.C :] = (
                    *term.fields,
                    self.integers.add(term.columns.repeat(last[op.COUNT] // len(term.columns))),
                )
                return lanes
        return None

    def _is_shared(self, step: Step | None) -> bool:
        """Whether it only names the result of an earlier step, which something else reads."""
        return step is not None and any(
            each.step in self.made and self.made[each.step].fields == self.made[step].fields
            and each.varies and (self.uses[each.step] > 1 or self._is_shared(each.step))
            for each in step.operands
        )  # fmt: skip


def _share_buffers(instructions: np.ndarray) -> None:
    """Where no gradient is wanted, a result's buffer is used again once it has been read for the last time."""
    own, sources = instructions[:, op.BUFFER].tolist(), instructions[:, op.A :: op.SPAN].tolist()
    last_read = {own[source]: at for at, each in enumerate(sources) for source in each}
    shared, free = {0: 0}, list[int]()
    for at, buffer in enumerate(own):
        if buffer not in shared:
            shared[buffer] = free.pop() if free else buffer
        free += [
            shared[each] for each in {own[source] for source in sources[at]} if each and last_read[each] == at
        ]
    instructions[:, op.SHARED_BUFFER] = [shared[each] for each in own]
