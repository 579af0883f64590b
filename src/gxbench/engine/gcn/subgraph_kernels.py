"""A GCN at a target, for many weightings of its scope's edges at once: one in each SIMD lane.

With s = degree^(-1/2), an arc j -> i has the coefficient s_i w_ij s_j. The first layer sums transformed features.
The others sum the hidden rows first and transform after, since each layer has fewer rows than the one before.
Scratch arrays are `simd.packed`, and hold one scope at a time, so that they stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from gxbench.support.jit import kernel
from gxbench.support.simd import filled, load, root, store, where_positive

LANES = 64


class Layout(NamedTuple):
    """A batch of scopes. Nodes and edges are named by their place in their own scope."""

    node_ptr: np.ndarray
    edge_ptr: np.ndarray
    rows: np.ndarray  # [scopes, layers]: how many of the first nodes each layer computes
    ends: np.ndarray  # [2, edges]
    copies: np.ndarray  # per edge: its parallel arcs; 0 for a self-loop, which the layer replaces by its own
    other_degree: np.ndarray  # per node: the layer's own loop, and the arcs from outside the scope
    input_row: np.ndarray  # per node: its row of the transformed features
    arc_ptr: np.ndarray  # per node: where its arcs start
    arcs: (
        np.ndarray
    )  # [arcs, 3]: source, sink and edge. A node's own loop has the edge after the scope's last
    directed: bool


class Parameters(NamedTuple):
    """Padded to the widest layer."""

    widths: np.ndarray
    bias: np.ndarray  # [layers, width]
    weight: np.ndarray  # [layers, width, width of the layer before]; unused for the first layer


class Scratch(NamedTuple):
    edges: np.ndarray
    nodes: np.ndarray
    arcs: np.ndarray
    hidden: np.ndarray  # the rows of each layer in turn, a unit after another
    summed: np.ndarray  # one row's units


@kernel
def evaluate(
    layout: Layout, parameters: Parameters, inputs: np.ndarray, values: Scratch, slopes: Scratch,
    owner: np.ndarray, weights: np.ndarray, logits: np.ndarray, d_weights: np.ndarray,
) -> None:  # fmt: skip
    """Fill `logits` [groups, columns, samples] or, if `d_weights` has rows, read them as a gradient and fill that.

    Group g is the scope `owner[g]`, and `weights` holds [the edges of each group in turn, samples].
    """
    edges, hidden, d_edges, d_hidden = (
        _numbers(values.edges), _numbers(values.hidden), _numbers(slopes.edges), _numbers(slopes.hidden)
    )  # fmt: skip
    first = 0
    for group, scope in enumerate(owner):
        copies = layout.copies[layout.edge_ptr[scope] : layout.edge_ptr[scope + 1]]
        for start in range(0, weights.shape[1], LANES):
            lanes = min(LANES, weights.shape[1] - start)
            for edge in range(len(copies)):
                given, scaled, count = weights[first + edge, start:], edges[edge], copies[edge]
                for lane in range(lanes):
                    scaled[lane] = given[lane] * count
                for lane in range(lanes, LANES):
                    scaled[lane] = 0
            last = _forward(layout, parameters, inputs, values, scope)
            if not len(d_weights):
                for column in range(logits.shape[1]):
                    _copy(hidden[last + column], logits[group, column, start:], lanes, np.float32(1))
                continue
            for column in range(logits.shape[1]):
                d_hidden[last + column, lanes:] = 0
                _copy(logits[group, column, start:], d_hidden[last + column], lanes, np.float32(1))
            _backward(layout, parameters, inputs, values, slopes, scope, last)
            for edge in range(len(copies)):
                _copy(d_edges[edge], d_weights[first + edge, start:], lanes, copies[edge])
        first += len(copies)


@kernel
def _numbers(rows: np.ndarray) -> np.ndarray:
    return rows.view(np.float32).reshape(-1, LANES)


@kernel
def _copy(source: np.ndarray, sink: np.ndarray, count: int, factor: float) -> None:
    for place in range(count):
        sink[place] = source[place] * factor


@kernel
def _forward(layout: Layout, parameters: Parameters, inputs: np.ndarray, values: Scratch, scope: int) -> int:
    """Returns where the logits stand in `values.hidden`."""
    weight, scale, coefficient, hidden, summed = values
    first_node, first_edge = layout.node_ptr[scope], layout.edge_ptr[scope]
    nodes, edges = layout.node_ptr[scope + 1] - first_node, layout.edge_ptr[scope + 1] - first_edge
    arc_ptr = layout.arc_ptr[first_node:]
    arcs, zero = layout.arcs[arc_ptr[0] : arc_ptr[nodes]], filled(weight, 0)

    store(weight, edges, filled(weight, 1))
    for node in range(nodes):
        store(scale, node, filled(scale, layout.other_degree[first_node + node]))
    for edge in range(edges):
        for end in range(layout.directed, 2):
            node = layout.ends[end, first_edge + edge]
            store(scale, node, load(scale, node) + load(weight, edge))
    for node in range(nodes):
        store(scale, node, filled(scale, 1) / root(load(scale, node)))
    for arc in range(len(arcs)):
        store(
            coefficient,
            arc,
            load(scale, arcs[arc, 0]) * load(scale, arcs[arc, 1]) * load(weight, arcs[arc, 2]),
        )

    before = here = 0
    for layer, width in enumerate(parameters.widths):
        given = parameters.widths[layer - 1]
        for row in range(layout.rows[scope, layer]):
            own = range(np.uint64(arc_ptr[row] - arc_ptr[0]), np.uint64(arc_ptr[row + 1] - arc_ptr[0]))
            for unit in range(given if layer else 0):
                total = zero
                for arc in own:
                    total += load(coefficient, arc) * load(hidden, before + arcs[arc, 0] * given + unit)
                store(summed, unit, total)
            for unit in range(width):
                total = filled(hidden, parameters.bias[layer, unit])
                if layer:
                    for other in range(given):
                        total += load(summed, other) * parameters.weight[layer, unit, other]
                else:
                    for arc in own:
                        source = layout.input_row[np.uint64(first_node + arcs[arc, 0])]
                        total += load(coefficient, arc) * inputs[np.uint64(source), unit]
                is_output = layer == len(parameters.widths) - 1
                store(hidden, here + row * width + unit, total if is_output else where_positive(total, total))
        before, here = here, here + layout.rows[scope, layer] * width
    return before


@kernel
def _backward(
    layout: Layout, parameters: Parameters, inputs: np.ndarray, values: Scratch, slopes: Scratch,
    scope: int, last: int,
) -> None:  # fmt: skip
    """From the logits' gradient at `slopes.hidden[last:]` to that of the weights."""
    _, scale, coefficient, hidden, _ = values
    d_weight, d_degree, d_coefficient, d_hidden, d_summed = slopes
    first_node, first_edge = layout.node_ptr[scope], layout.edge_ptr[scope]
    nodes, edges = layout.node_ptr[scope + 1] - first_node, layout.edge_ptr[scope + 1] - first_edge
    arc_ptr = layout.arc_ptr[first_node:]
    arcs, zero = layout.arcs[arc_ptr[0] : arc_ptr[nodes]], filled(scale, 0)
    for rows, count in (
        (d_weight, edges + 1),
        (d_degree, nodes),
        (d_coefficient, len(arcs)),
        (d_hidden, last),
    ):
        for place in range(count):
            store(rows, place, zero)

    here = last
    for layer in range(len(parameters.widths) - 1, -1, -1):
        width, given = parameters.widths[layer], parameters.widths[layer - 1]
        before = here - layout.rows[scope, layer - 1] * given
        for row in range(layout.rows[scope, layer]):
            start = here + row * width
            for place in range(start, start + width * (here != last)):
                store(d_hidden, place, where_positive(load(hidden, place), load(d_hidden, place)))
            for other in range(given if layer else 0):
                total = zero
                for unit in range(width):
                    total += load(d_hidden, start + unit) * parameters.weight[layer, unit, other]
                store(d_summed, other, total)
            for arc in range(arc_ptr[row] - arc_ptr[0], arc_ptr[row + 1] - arc_ptr[0]):
                total = load(d_coefficient, arc)
                if layer:
                    source = before + arcs[arc, 0] * given
                    for other in range(given):
                        total += load(d_summed, other) * load(hidden, source + other)
                    for other in range(given):
                        pushed = load(d_summed, other) * load(coefficient, arc)
                        store(d_hidden, source + other, load(d_hidden, source + other) + pushed)
                else:
                    features = inputs[layout.input_row[first_node + arcs[arc, 0]]]
                    for unit in range(width):
                        total += load(d_hidden, start + unit) * features[unit]
                store(d_coefficient, arc, total)
        here = before

    for arc in range(len(arcs)):
        source, sink, edge = arcs[arc, 0], arcs[arc, 1], arcs[arc, 2]
        pulled = load(d_coefficient, arc) * load(scale, source) * load(scale, sink)
        store(d_weight, edge, load(d_weight, edge) + pulled)
        pulled = load(d_coefficient, arc) * load(coefficient, arc)
        store(d_degree, source, load(d_degree, source) + pulled)
        store(d_degree, sink, load(d_degree, sink) + pulled)
    for node in range(nodes):
        store(d_degree, node, load(d_degree, node) * load(scale, node) * load(scale, node) * -0.5)
    for edge in range(edges):
        for end in range(layout.directed, 2):
            store(d_weight, edge, load(d_weight, edge) + load(d_degree, layout.ends[end, first_edge + edge]))
