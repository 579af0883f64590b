"""A GCN at a target, for many weightings of its scope's edges at once: one in each SIMD lane.

With s = degree^(-1/2), an arc j -> i has the coefficient s_i w_ij s_j. A layer sums its inputs first and transforms
after, since it has fewer rows than the one before. The first does so only where features are few and arcs many.
Scratch arrays are `simd.packed`, and hold one scope at a time, so that they stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from gxbench.engine.lane_subgraphs import Samples
from gxbench.support.jit import kernel
from gxbench.support.simd import filled, load, root, store, where_positive
from gxbench.support.simd import total as across_lanes

LANES = 64


class Layout(NamedTuple):
    """A batch of scopes. Nodes and edges are named by their place in their own scope."""

    node_ptr: np.ndarray
    edge_ptr: np.ndarray
    rows: np.ndarray  # [scopes, layers]: how many of the first nodes each layer computes
    ends: np.ndarray  # [2, edges]
    copies: np.ndarray  # per edge: its parallel arcs; 0 for a self-loop, which the layer replaces by its own
    other_degree: np.ndarray  # per node: the layer's own loop, and the arcs from outside the scope
    input_row: np.ndarray  # per node: its row of the inputs
    arc_ptr: np.ndarray  # per node: where its arcs start
    arcs: np.ndarray  # [arcs, 2]: source and edge. A node's own loop has the edge after the scope's last
    directed: bool


class Parameters(NamedTuple):
    """Padded to the widest layer."""

    widths: np.ndarray
    bias: np.ndarray  # [layers, width]
    weight: np.ndarray  # [layers, width, `summed`]
    summed: (
        np.ndarray
    )  # per layer: the width of what it sums before it transforms; 0 if its inputs are transformed


class Scratch(NamedTuple):
    edges: np.ndarray
    nodes: np.ndarray
    arcs: np.ndarray
    hidden: np.ndarray  # the rows of each layer in turn, a unit after another
    summed: np.ndarray  # one row's units


class _Group(NamedTuple):
    """One scope. Its edges' weights are the `rows` of the scratch array, and a node's own loop has the last."""

    scope: int
    rows: np.ndarray
    copies: np.ndarray
    first_row_degree: np.ndarray  # per node: its arcs that have the first row, which in a large scope is most


@kernel
def arcs_inward(
    node_ptr: np.ndarray, edge_ptr: np.ndarray, ends: np.ndarray, inner: np.ndarray, directed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A `Layout`'s `ends`, `arc_ptr` and `arcs`: only `inner` nodes need their arcs."""
    own_ends, arc_ptr = np.empty(ends.shape, np.int32), np.zeros(len(inner) + 2, np.int64)
    arc_ptr[2:] = inner
    for side in range(directed, 2):
        for sink in ends[side]:
            if inner[sink]:
                arc_ptr[sink + 2] += 1
    arc_ptr = arc_ptr.cumsum()
    arcs, free = np.empty((arc_ptr[-1], 2), np.int32), arc_ptr[1:]
    for scope in range(len(node_ptr) - 1):
        first, start, stop = node_ptr[scope], edge_ptr[scope], edge_ptr[scope + 1]
        for node in range(first, node_ptr[scope + 1]):
            if inner[node]:
                arcs[free[node]] = node - first, stop - start
                free[node] += 1
        for side in range(1, -1, -1):
            for edge in range(start, stop):
                sink = ends[side, edge]
                own_ends[side, edge] = sink - first
                if inner[sink] and side >= directed:
                    arcs[free[sink]] = ends[1 - side, edge] - first, edge - start
                    free[sink] += 1
    return own_ends, arc_ptr[:-1], arcs


@kernel
def evaluate(
    layout: Layout, parameters: Parameters, inputs: np.ndarray, values: Scratch, slopes: Scratch, samples: Samples
) -> None:  # fmt: skip
    owner, weights, given_rows, logits, d_logits, d_weights = samples
    table, hidden, d_edges, d_hidden = (
        _numbers(values.edges), _numbers(values.hidden), _numbers(slopes.edges), _numbers(slopes.hidden)
    )  # fmt: skip
    rows, copies = np.empty(len(table), np.int32), np.empty(len(table), np.float32)
    first, per_node = 0, np.empty((2, len(values.nodes)), np.float32)
    for number, scope in enumerate(owner):
        edges = layout.edge_ptr[scope + 1] - layout.edge_ptr[scope]
        group = _Group(scope, rows[: edges + 1], copies[: edges + 1], per_node[0])
        lowest, used = _prepare(layout, group, given_rows[first : first + edges])
        for start in range(0, weights.shape[1], LANES):
            lanes = min(LANES, weights.shape[1] - start)
            for row in range(used):
                given, own = weights[lowest + row, start:], table[row]
                for lane in range(lanes):
                    own[lane] = given[lane]
                for lane in range(lanes, LANES):
                    own[lane] = 0
            last = _forward(layout, parameters, inputs, values, group)
            for column in range(logits.shape[1]):
                _copy(hidden[last + column], logits[number, column, start:], lanes, np.float32(1))
            lanes = min(LANES, d_logits.shape[2] - start)
            if lanes <= 0:
                continue
            for column in range(logits.shape[1]):
                d_hidden[last + column, lanes:] = 0
                _copy(d_logits[number, column, start:], d_hidden[last + column], lanes, np.float32(1))
            sums = d_weights[first : first + edges * (d_weights.shape[1] == 1), 0]
            _backward(layout, parameters, inputs, values, slopes, group, last, sums)
            if len(sums):
                _add_through_degrees(layout, slopes, group, per_node[1], sums)
                continue
            for edge in range(edges):
                for end in range(layout.directed, 2):
                    node = layout.ends[end, layout.edge_ptr[scope] + edge]
                    store(slopes.edges, edge, load(slopes.edges, edge) + load(slopes.nodes, node))
                _copy(d_edges[edge], d_weights[first + edge, start:], lanes, copies[edge])
        first += edges


@kernel
def _prepare(layout: Layout, group: _Group, given: np.ndarray) -> tuple[int, int]:
    """Fill the group from its `given` rows. Returns the first of those, and how many they span."""
    scope, rows, copies, degree = group
    lowest, highest = (given.min(), given.max()) if len(given) else (0, -1)
    first, ends = layout.edge_ptr[scope], layout.ends
    degree[: layout.node_ptr[scope + 1] - layout.node_ptr[scope]] = 0
    for edge, row in enumerate(given):
        rows[edge], copies[edge] = row - lowest, layout.copies[first + edge]
        if row == lowest:
            for end in range(layout.directed, 2):
                degree[np.uint32(ends[end, first + edge])] += copies[edge]
    rows[-1], copies[-1] = highest - lowest + 1, 1
    return lowest, rows[-1]


@kernel
def _numbers(rows: np.ndarray) -> np.ndarray:
    return rows.view(np.float32).reshape(-1, LANES)


@kernel
def _copy(source: np.ndarray, sink: np.ndarray, count: int, factor: float) -> None:
    for place in range(count):
        sink[place] = source[place] * factor


@kernel(allocates=False)
def _forward(
    layout: Layout, parameters: Parameters, inputs: np.ndarray, values: Scratch, group: _Group
) -> int:
    """Returns where the logits stand in `values.hidden`."""
    (weight, scale, coefficient, hidden, summed), (scope, rows, copies, first_row_degree) = values, group
    first_node, first_edge = layout.node_ptr[scope], layout.edge_ptr[scope]
    nodes, zero = layout.node_ptr[scope + 1] - first_node, filled(weight, 0)

    store(weight, rows[-1], filled(weight, 1))
    for node in range(nodes):
        store(scale, node, load(weight, 0) * first_row_degree[node] + layout.other_degree[first_node + node])
    for edge in range(len(rows) - 1):
        if rows[edge]:
            for end in range(layout.directed, 2):
                node = layout.ends[end, first_edge + edge]
                store(scale, node, load(scale, node) + load(weight, rows[edge]) * copies[edge])
    for node in range(nodes):
        store(scale, node, filled(scale, 1) / root(load(scale, node)))

    before = here = 0
    input_row = layout.input_row[first_node:]
    for layer, width in enumerate(parameters.widths):
        given = parameters.summed[layer]
        for row in range(layout.rows[scope, layer]):
            arcs = layout.arcs[layout.arc_ptr[first_node + row] : layout.arc_ptr[first_node + row + 1]]
            _coefficients(arcs, values, group, row)
            own = range(np.uint64(len(arcs)))
            for unit in range(given):
                total = zero
                if layer:
                    for arc in own:
                        total += load(coefficient, arc) * load(hidden, before + arcs[arc, 0] * given + unit)
                else:
                    for arc in own:
                        total += load(coefficient, arc) * _input(inputs, input_row, arcs[arc, 0], unit)
                store(summed, unit, total)
            for unit in range(width):
                total = filled(hidden, parameters.bias[layer, unit])
                if given:
                    for other in range(given):
                        total += load(summed, other) * parameters.weight[layer, unit, other]
                else:
                    for arc in own:
                        total += load(coefficient, arc) * _input(inputs, input_row, arcs[arc, 0], unit)
                is_output = layer == len(parameters.widths) - 1
                store(hidden, here + row * width + unit, total if is_output else where_positive(total, total))
        before, here = here, here + layout.rows[scope, layer] * width
    return before


@kernel(allocates=False, inlined=True)
def _input(inputs: np.ndarray, input_row: np.ndarray, node: int, unit: int) -> float:
    return inputs[np.uint64(input_row[np.uint32(node)]), np.uint64(unit)]


@kernel(allocates=False, inlined=True)
def _coefficients(arcs: np.ndarray, values: Scratch, group: _Group, row: int) -> None:
    """Of the arcs into one node, into `values.arcs`. Those of a whole scope would miss the cache."""
    own_scale = load(values.nodes, row)
    for arc in range(len(arcs)):
        source, edge = arcs[arc, 0], np.uint32(arcs[arc, 1])
        weight = load(values.edges, group.rows[edge]) * group.copies[edge]
        store(values.arcs, arc, load(values.nodes, source) * own_scale * weight)


@kernel(allocates=False)
def _backward(
    layout: Layout, parameters: Parameters, inputs: np.ndarray, values: Scratch, slopes: Scratch,
    group: _Group, last: int, sums: np.ndarray,
) -> None:  # fmt: skip
    """From the logits' gradient at `slopes.hidden[last:]` to that of the degrees, and of the weights in messages.

    The latter goes to `slopes.edges` or, if `sums` has entries, is summed over the lanes and added to those.
    """
    _, scale, coefficient, hidden, _ = values
    d_weight, d_degree, _, d_hidden, d_summed = slopes
    scope, zero = group.scope, filled(scale, 0)
    first_node = layout.node_ptr[scope]
    nodes = layout.node_ptr[scope + 1] - first_node
    for rows, count in ((d_degree, nodes), (d_hidden, last), (d_weight, 0 if len(sums) else len(group.rows))):
        for place in range(count):
            store(rows, place, zero)

    here = last
    for layer in range(len(parameters.widths) - 1, -1, -1):
        width, given = parameters.widths[layer], parameters.summed[layer]
        before = here - layout.rows[scope, layer - 1] * given
        for row in range(layout.rows[scope, layer]):
            start = here + row * width
            arcs = layout.arcs[layout.arc_ptr[first_node + row] : layout.arc_ptr[first_node + row + 1]]
            _coefficients(arcs, values, group, row)
            for place in range(start, start + width * (here != last)):
                store(d_hidden, place, where_positive(load(hidden, place), load(d_hidden, place)))
            for other in range(given):
                total = zero
                for unit in range(width):
                    total += load(d_hidden, start + unit) * parameters.weight[layer, unit, other]
                store(d_summed, other, total)
            d_sum, first = (d_summed, 0) if given else (d_hidden, start)
            for arc in range(len(arcs)):
                total, source, edge = zero, arcs[arc, 0], arcs[arc, 1]
                if layer:
                    place = before + source * given
                    for other in range(given):
                        total += load(d_summed, other) * load(hidden, place + other)
                    for other in range(given):
                        pushed = load(d_summed, other) * load(coefficient, arc)
                        store(d_hidden, place + other, load(d_hidden, place + other) + pushed)
                else:
                    features = inputs[layout.input_row[first_node + source]]
                    for unit in range(len(features)):
                        total += load(d_sum, first + unit) * features[unit]
                for node in (np.int64(source), row):
                    store(d_degree, node, load(d_degree, node) + total * load(coefficient, arc))
                total = total * load(scale, source) * load(scale, row)
                if not len(sums):
                    store(d_weight, edge, load(d_weight, edge) + total)
                elif edge < len(sums):
                    sums[edge] += across_lanes(total) * group.copies[edge]
        here = before

    for node in range(nodes):
        store(d_degree, node, load(d_degree, node) * load(scale, node) * load(scale, node) * -0.5)


@kernel
def _add_through_degrees(
    layout: Layout, slopes: Scratch, group: _Group, per_node: np.ndarray, sums: np.ndarray
) -> None:
    """Summed over the lanes, which takes one number for an edge and not a row."""
    scope, _, copies, _ = group
    first = layout.edge_ptr[scope]
    for node in range(layout.node_ptr[scope + 1] - layout.node_ptr[scope]):
        per_node[node] = across_lanes(load(slopes.nodes, node))
    for end in range(layout.directed, 2):
        for edge in range(len(sums)):
            sums[edge] += per_node[np.uint32(layout.ends[end, first + edge])] * copies[edge]
