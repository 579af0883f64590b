"""The steps from a batch's weights and masks to its results. What those cannot change is computed as it is planned."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.incremental.clean_pass import CleanPass, Known
from gxbench.engine.incremental.operations import by_rows, largest, scattered
from gxbench.engine.incremental.reach import ArcRows, NodeRows, Reach
from gxbench.engine.incremental.values import GRAPHS, LINKS, MASKS, REDUCTIONS, WEIGHTS, Value
from gxbench.support.moving import moved


@dataclass(eq=False)
class Step:
    """The changed rows of a value, copy after copy."""

    value: Value
    ptr: np.ndarray  # where each copy's rows start
    operands: list["Operand"] = field(default_factory=list)  # none for an input
    arcs: Ragged | None = None  # of a sum or a maximum, whose last operand stands for the unchanged arcs
    fixed: Tensor | None = None  # the rows, if no input reaches them

    def computed(self, results: Mapping["Step", Tensor], device: torch.device) -> Tensor:
        if self.arcs is None:
            return by_rows(self.value, [each.rows(results, device) for each in self.operands])
        *factors, message, start = self.operands
        goal, rows = moved(self.arcs, "owner", device), len(self.arcs)
        if not factors:
            terms = message.rows(results, device).expand(len(goal), -1)
            return largest(terms, goal, start.rows(results, device).expand(rows, self.value.width))
        scale = None if factors[0].is_only(1) else factors[0].rows(results, device).expand(len(goal), -1)
        total = scattered(scale, message.table(results, device), moved(message, "origin", device), goal, rows)
        return total if start.is_only(0) else total + start.rows(results, device)


@dataclass(eq=False)
class Operand:
    """`count` rows, picked from those of `step` followed by `rest`."""

    count: int
    step: Step | None = None
    rest: Tensor | None = None
    index: np.ndarray | None = None  # None: each in turn, or the only one for all

    @property
    def varies(self) -> bool:
        return self.step is not None and self.step.fixed is None

    @cached_property
    def origin(self) -> np.ndarray:
        if self.index is not None:
            return self.index
        return (
            np.arange(self.count)
            if self.rest is None or len(self.rest) > 1
            else np.zeros(self.count, np.int64)
        )

    @cached_property
    def each(self) -> np.ndarray:
        return np.arange(self.count)

    @cached_property
    def _number(self) -> float | None:
        return (
            self.rest.item()
            if self.step is None and self.rest is not None and self.rest.numel() == 1
            else None
        )

    def is_only(self, number: float) -> bool:
        return self._number == number

    def table(self, results: Mapping[Step, Tensor], device: torch.device) -> Tensor:
        parts = [] if self.rest is None else [moved(self, "rest", device)]
        if self.step is not None:
            parts.insert(0, results[self.step] if self.varies else moved(self.step, "fixed", device))
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    def rows(self, results: Mapping[Step, Tensor], device: torch.device) -> Tensor:
        table = self.table(results, device)
        if self.index is None:
            return table
        if table.requires_grad:
            return scattered(
                None, table, moved(self, "index", device), moved(self, "each", device), self.count
            )
        return table.index_select(0, moved(self, "index", device))


class Plan:
    """`varied` names the inputs that each call will give, and holds any values that are treated as such."""

    def __init__(self, clean: CleanPass, reach: Reach, free: Ragged, varied: Collection[str | Value]) -> None:
        self.clean, self.reach, self.varied = clean, reach, varied
        self.steps: list[Step] = []  # those that each call computes, in order
        self.inputs: dict[Any, Step] = {}
        self._free = free
        self._at_nodes: dict[Value, Operand] = {}
        self._at_arcs: dict[tuple[Value, ArcRows], Operand] = {}
        self._known: dict[NodeRows | ArcRows, Known] = {}
        # In this order the recursion is never deeper than one layer.
        for value in reach.hops:
            if value.op in REDUCTIONS:
                self.changed(value)

    def __call__(self, given: Mapping[Any, Tensor], device: torch.device) -> dict[Step, Tensor]:
        results = {step: given[name] for name, step in self.inputs.items()}
        for step in self.steps:
            results[step] = step.computed(results, device)
        return results

    def at_targets(self, value: Value) -> Operand:
        """A row for each copy: that of its link, its graph or its first node."""
        if value.domain == LINKS:
            return self._read_arcs(value, self.reach.links)
        starts = self.reach.cut.nodes.ptr[:-1]
        return self.changed(value) if value.domain == GRAPHS else self.read(value, starts)

    def read(self, value: Value, places: np.ndarray, known: Known | None = None) -> Operand:
        """At these nodes of the crop. `known` holds clean rows at the same nodes."""
        count = len(places)
        if value.op == "constant":
            return Operand(count, rest=value.data)
        rows = self.reach.nodes(value)
        if rows.places is places:
            return self.changed(value)
        index = rows.row[places] if len(rows.places) else np.full(count, -1)
        unchanged = np.flatnonzero(index < 0)
        if len(unchanged) == count:
            return Operand(
                count,
                rest=self.clean.at_nodes(value, rows.pool.values[places], {} if known is None else known),
            )
        own, rest = self.changed(value), None
        step = own.step if own.index is None and own.rest is None else None
        step = step or self._step(_as_it_is(value), rows, [own])
        if len(unchanged):
            rest = self.clean.at_nodes(value, rows.pool.values[places[unchanged]], {})
            index[unchanged] = len(rows.places) + np.arange(len(unchanged)) % len(rest)
        return Operand(count, step, rest, index)

    def changed(self, value: Value) -> Operand:
        """At the nodes where the value is both changed and needed."""
        if value not in self._at_nodes:
            rows = self.reach.nodes(value)
            count, known = len(rows.places), self._known.setdefault(rows, {})
            if not count:
                found = Operand(0, rest=torch.empty(0, value.width, dtype=value.dtype))
            elif value in self.varied:
                found = Operand(count, self.inputs.setdefault(value, Step(value, rows.ptr)))
            elif value.op == "input":
                found = Operand(count, rest=self.clean.at_nodes(value, rows.pool.values[rows.places], known))
            elif value.op in REDUCTIONS:
                found = self._reduced(value, rows)
            else:
                found = self._by_rows(value, rows, lambda each: self.read(each, rows.places, known))
            self._at_nodes[value] = found
        return self._at_nodes[value]

    def _reduced(self, value: Value, rows: NodeRows) -> Operand:
        changed, others = (self.reach.members, None) if value.domain == GRAPHS else self.reach.arcs(value)
        count, start = (
            len(rows.places),
            torch.full((1, 1), 0 if value.op == "sum" else -torch.inf, dtype=value.dtype),
        )
        if others and len(others.arcs.values):
            start = self.clean.reduced(value, others.in_graph, others.arcs.owner, count)
        if not len(changed.arcs.values):
            return Operand(count, rest=start.expand(-1, value.width))
        operands = [*(self._read_arcs(each, changed) for each in value.args), Operand(count, rest=start)]
        return Operand(count, self._step(value, rows, operands, changed.arcs))

    def _read_arcs(self, value: Value, rows: Any) -> Operand:
        if (value, rows) not in self._at_arcs:
            count = int(rows.ptr[-1])
            if value.op in ("source", "sink"):
                found = self.read(value.args[0], getattr(rows, value.op))
            elif value.op == "input" and value.data in (WEIGHTS, MASKS) and value.data in self.varied:
                found = self._given(value, rows)
            elif value.op == "constant":
                found = Operand(count, rest=value.data)
            elif value.op == "input":
                found = Operand(
                    count, rest=self.clean.at_arcs(value, rows.in_graph, self._known.setdefault(rows, {}))
                )
            else:
                found = self._by_rows(value, rows, lambda each: self._read_arcs(each, rows))
            self._at_arcs[value, rows] = found
        return self._at_arcs[value, rows]

    def _given(self, value: Value, rows: ArcRows) -> Operand:
        """A free edge has a weight and two masks. Any other arc gets 1."""
        each, one = 2 if value.data == MASKS else 1, torch.ones(1, 1, dtype=value.dtype)
        if rows.slot.max() < 0:
            return Operand(len(rows.slot), rest=one)
        step = self.inputs.setdefault(value.data, Step(value, each * self._free.ptr))
        index = np.where(rows.slot < 0, step.ptr[-1], rows.slot >> (2 - each))
        return Operand(len(index), step, one if rows.slot.min() < 0 else None, index)

    def _by_rows(self, value: Value, rows: NodeRows | ArcRows, read: Callable[[Value], Operand]) -> Operand:
        operands = list(map(read, value.args))
        if value.function == "mul" and len(operands) == 2:
            for kept, other in ((0, 1), (1, 0)):
                if operands[other].is_only(1) and value.args[kept].dtype == value.dtype:
                    return operands[kept]
        step = self._step(value, rows, operands)
        if step.fixed is not None and len(step.fixed) == 1:
            return Operand(int(rows.ptr[-1]), rest=step.fixed)
        return Operand(int(rows.ptr[-1]), step)

    def _step(
        self, value: Value, rows: NodeRows | ArcRows, operands: list[Operand], arcs: Ragged | None = None
    ) -> Step:
        step = Step(value, rows.ptr, operands, arcs)
        if any(each.varies for each in operands):
            self.steps.append(step)
        else:
            found = step.computed({}, torch.device("cpu"))
            step.fixed, step.operands = found.expand(int(rows.ptr[-1]), -1), []
        return step


def _as_it_is(value: Value) -> Value:
    return Value("columns", (value,), value.width, value.dtype, value.domain, np.arange(value.width))
