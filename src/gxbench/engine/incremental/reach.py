"""Which nodes and arcs of a batch of edited graphs are both changed and needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.engine.incremental.formulas import Formulas
from gxbench.engine.incremental.sketch import Arcs, Kinds
from gxbench.engine.incremental.values import FEATURES, GRAPHS, NEVER, REDUCTIONS, Value
from gxbench.graph.crop import Crop, crop
from gxbench.graph.graph import Variants
from gxbench.support.jit import kernel


@dataclass(frozen=True, eq=False)
class NodeRows:
    pool: Ragged  # per copy: the nodes of its crop or, for a value of whole graphs, its target
    places: np.ndarray  # among those, rising

    @cached_property
    def ptr(self) -> np.ndarray:
        """Where each copy's rows start."""
        return np.searchsorted(self.places, self.pool.ptr)

    @cached_property
    def row(self) -> np.ndarray:
        """Per place: its row, or -1."""
        row = np.full(len(self.pool.values), -1)
        row[self.places] = np.arange(len(self.places))
        return row


@dataclass(frozen=True, eq=False)
class ArcRows:
    cut: Crop
    sinks: NodeRows
    arcs: Ragged  # per row of `sinks`: places in the crop

    @cached_property
    def ptr(self) -> np.ndarray:
        return self.arcs.ptr[self.sinks.ptr]

    @cached_property
    def source(self) -> np.ndarray:
        return self.cut.incoming.values[self.arcs.values]

    @cached_property
    def sink(self) -> np.ndarray:
        return self.sinks.places[self.arcs.owner]

    @cached_property
    def slot(self) -> np.ndarray:
        return self.cut.slot[self.arcs.values]

    @cached_property
    def in_graph(self) -> Arcs:
        cut, places = self.cut, self.arcs.values
        return Arcs(
            cut.nodes.values[self.source], cut.nodes.values[self.sink], cut.key[places], cut.column[places]
        )


@dataclass(frozen=True, eq=False)
class LinkRows:
    ptr: np.ndarray
    source: np.ndarray
    sink: np.ndarray


@dataclass(frozen=True, eq=False)
class MemberRows:
    arcs: Ragged  # per copy: its anchors' places in the crop

    @property
    def ptr(self) -> np.ndarray:
        return self.arcs.ptr

    @property
    def source(self) -> np.ndarray:
        return self.arcs.values

    @property
    def sink(self) -> np.ndarray:
        return self.arcs.owner


class Reach:
    """For `roots` at the `probes`. The first `gated` nodes of each copy have other features."""

    def __init__(
        self, formulas: Formulas, kinds: Kinds, roots: tuple[Value, ...], variants: Variants, free: Ragged,
        probes: Ragged, gated: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        self.kinds, self.hops, self._formulas, self._targets = (
            kinds,
            formulas.hops(roots),
            formulas,
            variants.targets,
        )
        reductions = [
            (value.radius, hop)
            for value, hop in self.hops.items()
            if value.op in REDUCTIONS and value.domain != GRAPHS
        ]
        farthest = max((radius for radius, _ in reductions), default=0)
        # Per distance from an edit: the last hop at which a node needs its arcs.
        limits = [
            max((hop for radius, hop in reductions if radius >= each), default=0)
            for each in range(farthest + 2)
        ]
        # Following the edits outward first pays only where there are many probes to search from.
        if gated is not None:
            limits = limits[:1]
        else:
            limits = limits[: max(2, limits.index(0) + 1) if len(probes.values) > 2 * len(probes) else 2]
        self.cut = cut = crop(kinds.general.graph, variants.flips, free, probes, limits[0] + 1, limits=limits)
        self.distance = np.where(cut.touched, 0, -NEVER)
        if gated is not None:
            self.distance[cut.nodes.column < gated[cut.nodes.owner]] = FEATURES
        _spread(self.distance, cut.incoming.ptr, cut.incoming.values, farthest + 1)
        self._nodes: dict[tuple, NodeRows] = {}
        self._arcs: dict[tuple, tuple[ArcRows, ArcRows]] = {}

    def first(self, counts: np.ndarray) -> Ragged:
        """The places of so many of each copy's first nodes."""
        steps = Ragged.counting(counts)
        return Ragged(steps.values + self.cut.nodes.ptr[steps.owner], steps.ptr)

    @cached_property
    def links(self) -> LinkRows:
        starts = self.cut.nodes.ptr[:-1]
        return LinkRows(np.arange(len(starts) + 1), starts, starts + 1)

    @cached_property
    def members(self) -> MemberRows:
        return MemberRows(self.first(self.cut.nodes.sizes))

    @cached_property
    def _graphs(self) -> NodeRows:
        return NodeRows(Ragged.singletons(self._targets), np.arange(len(self._targets)))

    @cached_property
    def types(self) -> np.ndarray:
        return self.kinds.type_of(self.cut.nodes.values)

    @cached_property
    def _classes(self) -> np.ndarray:
        cut = self.cut
        if len(self._formulas.classes) == 1:
            return np.empty(0, np.int64)
        source, sink = cut.nodes.values[cut.edge_index]
        return self.kinds.class_of(Arcs(source, sink, cut.key, cut.column))

    def nodes(self, value: Value) -> NodeRows:
        """The rows of a value that have to be computed. Equal sets of rows are one object."""
        assert value.domain
        if value.domain == GRAPHS:
            return self._graphs
        if (key := (self.hops[value], value.radius, value.domain.number)) not in self._nodes:
            chosen = (self.cut.hop <= key[0]) & (self.distance <= key[1])
            places = np.flatnonzero(
                chosen & (self.types == key[2]) if len(self.kinds.first_node) > 2 else chosen
            )
            same = (rows for rows in self._nodes.values() if np.array_equal(rows.places, places))
            self._nodes[key] = next(same, NodeRows(self.cut.nodes, places))
        return self._nodes[key]

    def arcs(self, value: Value) -> tuple[ArcRows, ArcRows]:
        """The arcs into the rows of a sum or a maximum: those whose term can have changed, and the others."""
        rows, cut = self.nodes(value), self.cut
        radii = max(each.source_radius for each in value.args), max(each.radius for each in value.args)
        if (key := (rows, value.data, *radii)) not in self._arcs:
            incoming = cut.incoming.ptr, cut.incoming.values, cut.slot, self._classes
            places, ptr = _split(rows.places, *incoming, value.data, self.distance, *radii)
            changed, others = (
                ArcRows(cut, rows, Ragged(places[side, : ptr[side, -1]], ptr[side])) for side in (0, 1)
            )
            same = (
                found
                for other, found in self._arcs.items()
                if other[:2] == key[:2] and np.array_equal(found[0].arcs.values, changed.arcs.values)
            )
            self._arcs[key] = next(same, (changed, others))
        return self._arcs[key]


@kernel
def _spread(distance: np.ndarray, indptr: np.ndarray, source: np.ndarray, rounds: int) -> None:
    for _ in range(rounds):
        settled = True
        for node in range(len(distance) - 1, -1, -1):
            for arc in range(indptr[node], indptr[node + 1] * (distance[node] > 0)):
                if distance[source[arc]] + 1 < distance[node]:
                    distance[node], settled = distance[source[arc]] + 1, False
        if settled:
            break


@kernel
def _split(
    sinks: np.ndarray, indptr: np.ndarray, source: np.ndarray, slot: np.ndarray, classes: np.ndarray, wanted: int,
    distance: np.ndarray, source_radius: int, sink_radius: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    room = 0
    for sink in sinks:
        room += indptr[sink + 1] - indptr[sink]
    places, ptr = np.empty((2, room), np.int64), np.zeros((2, len(sinks) + 1), np.int64)
    changed = others = 0
    for row, sink in enumerate(sinks):
        for arc in range(indptr[sink], indptr[sink + 1]):
            if len(classes) and classes[arc] != wanted:
                continue
            if slot[arc] >= 0 or distance[sink] <= sink_radius or distance[source[arc]] <= source_radius:
                places[0, changed] = arc
                changed += 1
            else:
                places[1, others] = arc
                others += 1
        ptr[0, row + 1], ptr[1, row + 1] = changed, others
    return places, ptr
