"""Neighbourhoods of edited graphs, cut out and laid side by side as one disjoint union."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gxbench.core.ragged import Ragged, locate
from gxbench.graph.graph import Graph
from gxbench.support.jit import kernel, prefetch


@dataclass(frozen=True, eq=False)
class Crop:
    """Nodes are in breadth-first order from the seeds. Arcs name them by their position in `nodes.values`."""

    nodes: Ragged  # global ids, one row per copy
    hop: np.ndarray  # per node: distance to the nearest seed
    touched: np.ndarray  # per node: is it an end of a flipped or free edge?
    fixed_degree: np.ndarray  # per node: incoming arcs that are not free, those outside the crop included
    incoming: Ragged  # per node: the sources of its arcs
    key: np.ndarray  # per arc: its edge
    column: np.ndarray  # per arc: its column in the user's edge_index, or -1 if it is new
    slot: np.ndarray  # per arc: 2 x its edge's position in `free` (+ 1 if it runs v to u), or -1 if fixed
    slot_sink: np.ndarray  # per slot: the node that it leads to, or -1 if that is outside the crop
    slot_arcs: np.ndarray  # per slot: how many parallel arcs share it

    @cached_property
    def edge_index(self) -> np.ndarray:
        return np.stack([self.incoming.values, self.incoming.owner])


class _Workspace:
    """What the search writes to. It is reused, since making it anew would cost as much as the graph is large."""

    def __init__(self, num_nodes: int, room: int) -> None:
        self.marks = np.zeros((num_nodes, 4), np.int32)  # all 0 between searches
        self.resize(room)

    def resize(self, room: int) -> None:
        self.room = room
        self.nodes, self.arcs = np.empty((5, room + 1), np.int64), np.empty((4, room), np.int64)


_IDLE: list[_Workspace] = []
_FIRST_ROOM, _MOST_ROOM_KEPT = 250_000, 4_000_000
_POSITION, _EDITED, _LAST_ADDED, _DEEPEST = range(4)


def crop(
    graph: Graph,
    flips: Ragged,
    free: Ragged,
    seeds: Ragged,
    hops: int,
    *,
    induced: bool = False,
    limits: Sequence[int] | None = None,
    as_edges: bool = False,
) -> Crop:
    """For each copy, the nodes within `hops` of its distinct `seeds`, and the arcs that lead inward.

    `flips` are applied. `free` edges are present whatever the graph and the flips say, since the caller
    will give them weights. With `induced`, the outermost nodes also get their arcs from inside the crop.
    With `limits`, a node at d hops from an edit gets its arcs only up to the hop `limits[d]`; the last serves all
    further d.
    Under another flow than forward, the crop is always induced.
    `as_edges` lists only one arc of an undirected edge, that into its lower node, and leaves out of `fixed_degree`
    all arcs inside the crop.
    """
    forward = graph.flow == "forward"
    found = _search(graph, flips, free, seeds, hops, (induced and forward, as_edges), limits or [hops])
    if forward:
        return found
    # That search found the nodes, but turned arcs round.
    return replace(
        _search(graph.with_flow("forward"), flips, free, found.nodes, 0, (True, as_edges), [0]), hop=found.hop
    )


def _search(
    graph: Graph,
    flips: Ragged,
    free: Ragged,
    seeds: Ragged,
    hops: int,
    listing: tuple[bool, bool],
    limits: Sequence[int],
) -> Crop:
    edits = (
        flips.union(free) if len(flips.values) and len(free.values) else free if len(free.values) else flips
    )
    ends, reached = graph.ends(edits.values), Ragged.empty(len(seeds))
    deepest = reached.values
    ends = ends[::-1] if graph.flow == "backward" else ends
    if len(limits) > 1 and len(edits.values):
        touched = Ragged.sets(np.concatenate(ends), np.tile(edits.owner, 2), len(edits))
        onward = crop(graph.reversed, reached, reached, touched, len(limits) - 2) if len(limits) > 2 else None
        reached = touched if onward is None else onward.nodes
        deepest = np.take(limits, 0 * touched.values if onward is None else onward.hop)
    arguments = (
        graph.senders, graph.directed and graph.flow != "both",
        (edits.ptr, edits.values, *ends, free.find(edits.owner, edits.values)), graph.has(edits.values),
        (seeds.values, seeds.ptr), (reached.values, reached.ptr, deepest), hops, *listing, limits[-1],
    )  # fmt: skip
    space = _workspace(graph.num_nodes)
    while True:
        node_ptr, slots = np.zeros(len(seeds) + 1, np.int64), np.zeros((2, 2 * len(free.values)), np.int64)
        if (arcs := _walk(*arguments, space.marks, node_ptr, space.nodes, space.arcs, slots)) >= 0:
            break
        space.resize(4 * space.room)
    ids, hop, edited, fixed_degree = (row[: node_ptr[-1]].copy() for row in space.nodes[:4])
    source, key, column, slot = (row[:arcs].copy() for row in space.arcs)
    incoming = Ragged(source, space.nodes[4, : node_ptr[-1] + 1].copy())
    if space.room > _MOST_ROOM_KEPT:
        space.resize(_MOST_ROOM_KEPT)
    _IDLE.append(space)
    return Crop(Ragged(ids, node_ptr), hop, edited > 0, fixed_degree, incoming, key, column, slot, *slots)


def _workspace(num_nodes: int) -> _Workspace:
    with suppress(IndexError):
        if len((space := _IDLE.pop()).marks) >= num_nodes:
            return space
    return _Workspace(num_nodes, _FIRST_ROOM)


@kernel
def _walk(
    graph: tuple, directed: bool, edits: tuple, known: np.ndarray,
    starts: tuple, changed: tuple, hops: int, induced: bool, as_edges: bool, usual_limit: int,
    marks: np.ndarray, node_ptr: np.ndarray, node_table: np.ndarray, arc_table: np.ndarray,
    slot_table: np.ndarray,
) -> int:  # fmt: skip
    """Fill the tables by breadth-first search. Returns the number of arcs, or -1 if they are too small."""
    indptr, source, arc_key, column = graph
    edit_ptr, edit_key, edit_u, edit_v, edit_slot = edits
    seeds, seed_ptr = starts
    reached, reached_ptr, deepest = (
        changed  # per node that an edit reaches: the last hop at which that matters
    )
    earlier_added, room = np.zeros(2 * len(edit_key), np.int64), arc_table.shape[1]
    nodes = arcs = 0
    for copy in range(len(seed_ptr) - 1):
        if nodes + seed_ptr[copy + 1] - seed_ptr[copy] > room:
            return -1
        first, edit_start, edit_stop = nodes, edit_ptr[copy], edit_ptr[copy + 1]
        for edit in range(edit_start, edit_stop):
            marks[edit_u[edit], _EDITED] = marks[edit_v[edit], _EDITED] = 1
            if not known[edit]:
                for reverse in range(1 if directed or edit_u[edit] == edit_v[edit] else 2):
                    sink = edit_u[edit] if reverse else edit_v[edit]
                    earlier_added[2 * edit + reverse] = marks[sink, _LAST_ADDED]
                    marks[sink, _LAST_ADDED] = 2 * edit + reverse + 1
        for index in range(reached_ptr[copy], reached_ptr[copy + 1]):
            marks[reached[index], _DEEPEST] = deepest[index]
        for index in range(seed_ptr[copy], seed_ptr[copy + 1]):
            node_table[0, nodes], node_table[1, nodes] = seeds[index], 0
            nodes += 1
            marks[seeds[index], _POSITION] = nodes

        current, full = first, False
        while current < nodes and not full:
            node, hop = node_table[0, current], node_table[1, current]
            if current + 8 < nodes and (hop < hops or induced):
                # On a large graph each of these dependent reads would wait for memory, so they start early.
                soon, next_up = indptr[node_table[0, current + 8]], node_table[0, current + 3]
                for table in (source, arc_key, column):
                    prefetch(table, soon)
                    prefetch(table, soon + 8)
                for arc in range(indptr[next_up], min(indptr[next_up + 1], indptr[next_up] + 16)):
                    prefetch(marks, 4 * source[arc])
            inner = hop < hops and hop <= max(marks[node, _DEEPEST], usual_limit)
            touched = marks[node, _EDITED] > 0
            degree = indptr[node + 1] - indptr[node]
            node_table[2, current], node_table[4, current] = touched, arcs
            arc, added = indptr[node], int(marks[node, _LAST_ADDED])
            if as_edges and not (inner or touched or directed) and arcs + degree < room:
                # In a dense graph nearly all of a scope lies among its outermost nodes, so this loop has no branch.
                for at in range(indptr[node], indptr[node + 1]):
                    position = marks[np.uint64(source[at]), _POSITION]
                    arc_table[0, arcs], arc_table[1, arcs] = position - 1, arc_key[at]
                    arc_table[2, arcs], arc_table[3, arcs] = column[at], -1
                    degree -= position > 0
                    arcs += (position > 0) & (node <= source[at])
                node_table[3, current] = degree
                current += 1
                continue
            while inner or induced or touched:
                if arc < indptr[node + 1]:
                    other, at, edit = source[arc], arc, -1
                    arc += 1
                    if touched and marks[other, _EDITED]:
                        edit = locate(edit_key, edit_start, edit_stop, arc_key[at])
                    if edit >= 0:
                        degree -= 1
                        if edit_slot[edit] < 0:
                            continue
                elif added:
                    edit = (added - 1) // 2
                    other, at = edit_u[edit] + edit_v[edit] - node, -1
                    added = earlier_added[added - 1]
                    degree += edit_slot[edit] < 0
                else:
                    break
                slot = -1
                if edit >= 0 and edit_slot[edit] >= 0:
                    slot = 2 * edit_slot[edit] + (node != edit_v[edit])
                    slot_table[0, slot] = current + 1
                    slot_table[1, slot] += 1
                if not (inner or (induced and marks[other, _POSITION])):
                    continue
                if max(nodes, arcs) == room:
                    full = True
                    break
                if not marks[other, _POSITION]:
                    node_table[0, nodes], node_table[1, nodes] = other, hop + 1
                    nodes += 1
                    marks[other, _POSITION] = nodes
                    prefetch(indptr, other)
                arc_table[0, arcs], arc_table[3, arcs] = marks[other, _POSITION] - 1, slot
                arc_table[1, arcs] = arc_key[at] if at >= 0 else edit_key[edit]
                arc_table[2, arcs] = column[at] if at >= 0 else -1
                degree -= as_edges and slot < 0
                arcs += not as_edges or directed or node <= other
            node_table[3, current] = degree
            current += 1

        for index in range(first, nodes):
            marks[node_table[0, index], _POSITION] = 0
        for index in range(reached_ptr[copy], reached_ptr[copy + 1]):
            marks[reached[index], _DEEPEST] = 0
        for edit in range(edit_start, edit_stop):
            for end in (edit_u[edit], edit_v[edit]):
                marks[end, _EDITED] = marks[end, _LAST_ADDED] = 0
        if full:
            return -1
        node_ptr[copy + 1] = nodes
    node_table[4, nodes] = arcs
    for slot in range(slot_table.shape[1]):
        slot_table[0, slot] -= 1
    return arcs
