"""The rows of values on the clean graph."""

import threading
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.features import Features
from gxbench.engine.incremental.formulas import Formulas
from gxbench.engine.incremental.operations import by_rows, largest, scattered
from gxbench.engine.incremental.sketch import Arcs, Kinds
from gxbench.engine.incremental.values import MASKS, REDUCTIONS, WEIGHTS, Value

_ARCS_AT_ONCE, _NUMBERS_AT_ONCE = 1 << 15, 1 << 20
Known = dict[Value, Tensor]  # rows that were computed for the same nodes or arcs


class CleanPass:
    """A stored value is computed for the whole graph when a row of it is first asked for."""

    def __init__(self, formulas: Formulas, kinds: Kinds, features: Features) -> None:
        self.formulas, self.kinds, self.features = formulas, kinds, features
        self.graph, self._attributes = kinds.general.graph, kinds.general.attributes
        self._tables: dict[Value, Tensor] = {}
        self._lock = threading.RLock()

    def table(self, value: Value) -> Tensor:
        """A row for each node of the value's type."""
        if value not in self._tables:
            with self._lock, torch.no_grad():
                if value not in self._tables:
                    self._tables[value] = self._whole(value)
        return self._tables[value]

    def at_nodes(self, value: Value, nodes: np.ndarray, known: Known) -> Tensor:
        if value.op == "constant":
            return value.data
        if value not in known:
            if value.op == "input":
                known[value] = self._input(value, nodes)
            elif value in self.formulas.stored:
                known[value] = self.table(value).index_select(0, self._rows(value, nodes))
            else:
                known[value] = by_rows(value, [self.at_nodes(each, nodes, known) for each in value.args])
        return known[value]

    def at_arcs(self, value: Value, arcs: Arcs, known: Known) -> Tensor:
        """A new arc is taken as it would be between clean nodes."""
        if value.op == "constant":
            return value.data
        if value not in known:
            if value.op == "input":
                known[value] = self._input(value, arcs.column)
            elif value.op in ("source", "sink"):
                known[value] = self.at_nodes(value.args[0], getattr(arcs, value.op), {})
            else:
                known[value] = by_rows(value, [self.at_arcs(each, arcs, known) for each in value.args])
        return known[value]

    def reduced(self, value: Value, arcs: Arcs, goal: np.ndarray, rows: int) -> Tensor:
        """A sum or a maximum over `arcs` alone, each of which goes to the row `goal`."""
        known: Known = {}
        message, places = value.args[-1], torch.from_numpy(goal)
        if value.op == "amax":
            start = torch.full((rows, value.width), -torch.inf, dtype=value.dtype)
            return largest(self.at_arcs(message, arcs, known).expand(len(goal), -1), places, start)
        if message.op == "source":
            table, origin = self.table(message.args[0]), self._rows(message.args[0], arcs.source)
        else:
            table = self.at_arcs(message, arcs, known)
            origin = torch.arange(len(goal)) if len(table) > 1 else torch.zeros_like(places)
        return scattered(
            self.at_arcs(value.args[0], arcs, known).expand(len(goal), -1), table, origin, places, rows
        )

    def _rows(self, value: Value, nodes: np.ndarray) -> Tensor:
        assert value.domain
        return torch.from_numpy(nodes - self.kinds.first_node[value.domain.number])

    def _input(self, value: Value, rows: np.ndarray) -> Tensor:
        if value.data in (WEIGHTS, MASKS):
            return torch.ones(1, 1, dtype=value.dtype)
        if value.data == "x":
            return self.features.rows(rows)
        attribute = self._attributes[value.data]
        return attribute.values[(rows - attribute.first).clip(min=-1)].reshape(len(rows), value.width)

    def _whole(self, value: Value) -> Tensor:
        assert value.domain
        graph, (first, stop) = self.graph, self.kinds.first_node[value.domain.number :][:2]
        if value.op == "input" and value.data == "x":
            return self.features.whole[first:stop]
        # In parts that stay in the cache.
        cuts = np.arange(first, stop, max(1, _NUMBERS_AT_ONCE // max(value.width, *self._widths)))
        if value.op in REDUCTIONS:
            spread = np.arange(graph.indptr[first], graph.indptr[stop], _ARCS_AT_ONCE)
            cuts = np.union1d(cuts, np.searchsorted(graph.indptr, spread).clip(first, stop - 1))
        table = torch.empty(stop - first, value.width, dtype=value.dtype)
        for start, end in zip(cuts, [*cuts[1:], stop], strict=True):
            table[start - first : end - first] = self._part(value, np.arange(start, end))
        return table

    @cached_property
    def _widths(self) -> tuple[int, int]:
        return 32, self.features.stored.shape[1]

    def _part(self, value: Value, nodes: np.ndarray) -> Tensor:
        if value.op == "input":
            return self._input(value, nodes)
        if value.op not in REDUCTIONS:
            known: Known = {}
            return by_rows(value, [self.at_nodes(each, nodes, known) for each in value.args])
        graph, ptr = self.graph, self.graph.indptr[nodes[0] : nodes[-1] + 2]
        span = slice(ptr[0], ptr[-1])
        sink = Ragged(graph.source[span], ptr - ptr[0]).owner + nodes[0]
        arcs = Arcs(graph.source[span], sink, graph.arc_key[span], graph.column[span])
        if len(self.formulas.classes) > 1:
            arcs = arcs.take(np.flatnonzero(self.kinds.class_of(arcs) == value.data))
        return self.reduced(value, arcs, arcs.sink - nodes[0], len(nodes))
