"""One GCN layer over the rows that an edit reaches, forward and backward.

With s = degree^(-1/2) and t the layer's linearly transformed input, row i computes
    sum_i = constant_i + sum over live arcs j -> i of weight_ij * s_j * t_j
    pre_i = s_i * sum_i + bias
and hands relu(pre_i) @ onward.T to the next layer, or pre_i to the caller if `onward` has no rows.
Arguments marked "rows" are `simd.packed`.
"""

from typing import NamedTuple

import numpy as np

from gxbench.support.jit import kernel
from gxbench.support.simd import filled, load, store, total, where_positive


class Wiring(NamedTuple):
    """The live rows of a layer and their live arcs."""

    node: np.ndarray  # per row: its node in the crop
    indptr: np.ndarray  # per row: where its arcs start
    source_node: np.ndarray  # per arc: the source's node in the crop
    source_row: np.ndarray  # per arc: the source's row in the layer's input
    slot: np.ndarray  # per arc: its index in `weight`, where 0 stands for fixed arcs


@kernel
def wire(
    ids: np.ndarray, indptr: np.ndarray, source: np.ndarray, slot: np.ndarray,
    needed: np.ndarray, forced: np.ndarray, input_row: np.ndarray, clean_messages: np.ndarray,
    constant: np.ndarray,
) -> Wiring:  # fmt: skip
    """Find the live rows, and sum what their other sources send on the clean graph into `constant` (rows).

    A row is live if it is `needed`, and `forced` or fed by a live source, which has `input_row` >= 0.
    """
    node, row_ptr = np.empty(len(constant), np.int32), np.zeros(len(constant) + 1, np.int32)
    table = np.empty((3, len(source) + len(constant)), np.int32)
    rows = arcs = 0
    for sink in range(len(ids)):
        if not needed[sink]:
            continue
        fixed, looped = filled(constant, 0), False
        for arc in range(indptr[sink], indptr[sink + 1] + 1):
            own_loop = arc == indptr[sink + 1]
            if own_loop and looped:
                break
            other = sink if own_loop else source[arc]
            looped |= other == sink
            if input_row[other] < 0:
                fixed += load(clean_messages, ids[other])
            else:
                table[0, arcs], table[1, arcs] = other, input_row[other]
                table[2, arcs] = 0 if own_loop else slot[arc] + 1
                arcs += 1
        if forced[sink] or arcs > row_ptr[rows]:
            store(constant, rows, fixed)
            node[rows] = sink
            rows += 1
            row_ptr[rows] = arcs
    return Wiring(node[:rows], row_ptr[: rows + 1], table[0, :arcs], table[1, :arcs], table[2, :arcs])


@kernel
def forward(
    wiring: Wiring, constant: np.ndarray, inputs: np.ndarray, bias: np.ndarray, onward: np.ndarray,
    scale: np.ndarray, weight: np.ndarray, sums: np.ndarray, outputs: np.ndarray,
) -> None:  # fmt: skip
    """Fill `sums` (rows) and, unless this is the last layer, `outputs`."""
    node, indptr, source_node, source_row, slot = wiring
    for row in range(len(node)):
        summed = load(constant, row)
        for arc in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            strength = weight[np.uint32(slot[arc])] * scale[np.uint32(source_node[arc])]
            summed += load(inputs, source_row[arc]) * strength
        store(sums, row, summed)
        pre = summed * scale[np.uint32(node[row])] + load(bias, 0)
        hidden = where_positive(pre, pre)
        for column in range(len(onward)):
            outputs[row, column] = total(hidden * load(onward, column))


@kernel
def backward(
    wiring: Wiring, inputs: np.ndarray, bias: np.ndarray, onward: np.ndarray,
    scale: np.ndarray, weight: np.ndarray, sums: np.ndarray, guided: bool,
    d_outputs: np.ndarray, d_pre: np.ndarray, d_inputs: np.ndarray, d_scale: np.ndarray, d_weight: np.ndarray,
) -> None:  # fmt: skip
    """Add to `d_scale`, `d_weight` and, if it has rows, `d_inputs`.

    The gradient comes in through `d_outputs`, or for the last layer through `d_pre` (rows).
    """
    node, indptr, source_node, source_row, slot = wiring
    for row in range(len(node)):
        sink, summed = np.uint32(node[row]), load(sums, row)
        if len(onward):
            gradient = filled(sums, 0)
            for column in range(len(onward)):
                gradient += load(onward, column) * d_outputs[row, column]
            gradient = where_positive(summed * scale[sink] + load(bias, 0), gradient)
            if guided:
                gradient = where_positive(gradient, gradient)
        else:
            gradient = load(d_pre, row)
        d_scale[sink] += total(gradient * summed)
        gradient = gradient * scale[sink]
        for arc in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            other, place = np.uint32(source_node[arc]), np.uint32(slot[arc])
            pull = total(gradient * load(inputs, source_row[arc]))
            d_scale[other] += pull * weight[place]
            if place:
                d_weight[place] += pull * scale[other]
            if len(d_inputs):
                pushed = gradient * (weight[place] * scale[other])
                store(d_inputs, source_row[arc], load(d_inputs, source_row[arc]) + pushed)


@kernel
def occluded(
    owner: np.ndarray, row_ptr: np.ndarray, input_ptr: np.ndarray, indptr: np.ndarray, source: np.ndarray,
    base: np.ndarray, slope: np.ndarray, onward: np.ndarray,
    inputs: np.ndarray, input_width: int, blocks: int, outputs: np.ndarray,
) -> None:  # fmt: skip
    """A layer for many samples at once, with one sample in each SIMD lane.

    Group g belongs to copy `owner[g]`. `inputs` and `outputs` (rows) hold, group after group,
    [that copy's rows, width, blocks]. Here pre[i, k] = base[i, k] + the sum of slope[arc, k] * input[j, k],
    and an input of width 1, a node's gate, serves every k.
    """
    width, step = base.shape[1], blocks if input_width > 1 else 0
    output_width = onward.shape[1] if len(onward) else width
    first_input = first_output = 0
    for copy in owner:
        for row in range(row_ptr[copy], row_ptr[copy + 1]):
            for block in range(blocks):
                for column in range(output_width):
                    store(outputs, first_output + column * blocks + block, filled(outputs, 0))
                for k in range(width):
                    start = first_input - input_ptr[copy] * input_width * blocks + k * step + block
                    pre = filled(outputs, base[np.uint64(row), k])
                    for arc in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
                        pre += load(inputs, start + source[arc] * input_width * blocks) * slope[arc, k]
                    if not len(onward):
                        store(outputs, first_output + k * blocks + block, pre)
                        continue
                    hidden = where_positive(pre, pre)
                    for column in range(output_width):
                        place = first_output + column * blocks + block
                        store(outputs, place, load(outputs, place) + hidden * onward[k, column])
            first_output += output_width * blocks
        first_input += (input_ptr[copy + 1] - input_ptr[copy]) * input_width * blocks


@kernel
def from_slots(
    sinks: np.ndarray, arcs: np.ndarray, weights: np.ndarray, masks: np.ndarray, fixed_degree: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's degree^(-1/2), and the factor on a fixed arc's message followed by each slot's."""
    scale, factors = fixed_degree.copy(), np.ones(len(sinks) + 1, np.float32)
    for slot, sink in enumerate(sinks):
        scale[sink] += weights[slot >> 1] * arcs[slot]
        factors[slot + 1] = weights[slot >> 1] * masks[slot >> 1, slot & 1]
    for node, degree in enumerate(scale):
        if degree > 0:
            scale[node] = np.float32(1) / np.sqrt(degree)
    return scale, factors


@kernel
def to_slots(
    sinks: np.ndarray, arcs: np.ndarray, weights: np.ndarray, masks: np.ndarray,
    scale: np.ndarray, d_scale: np.ndarray, d_factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """From the gradients in what `from_slots` gave, those in the weights and the masks."""
    d_weights, d_masks = np.zeros_like(weights), np.empty_like(masks)
    for slot, sink in enumerate(sinks):
        d_degree = d_scale[sink] * scale[sink] * scale[sink] * scale[sink] * np.float32(-0.5)
        d_weights[slot >> 1] += d_factors[slot + 1] * masks[slot >> 1, slot & 1] + d_degree * arcs[slot]
        d_masks[slot >> 1, slot & 1] = d_factors[slot + 1] * weights[slot >> 1]
    return d_weights, d_masks
