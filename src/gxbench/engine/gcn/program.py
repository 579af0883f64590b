"""The tuned back end: for a GCN, cache the clean activations and recompute only the rows that an edit reaches."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch_geometric.nn import GCNConv

from gxbench.core.ragged import Ragged
from gxbench.engine.features import Features
from gxbench.engine.gcn import kernels
from gxbench.engine.gcn.kernels import Wiring
from gxbench.engine.program import Activations
from gxbench.graph.crop import Crop, crop
from gxbench.graph.graph import Graph, Variants
from gxbench.support.simd import packed

WIDEST_LAYER = 1024  # rows are compiled as SIMD values, which takes too long beyond this


class Layer(NamedTuple):
    bias: np.ndarray  # [width]
    onward: np.ndarray  # [next width, width]: the next layer's weight; no rows for the last layer


class CleanPass(NamedTuple):
    """The whole clean graph's activations, a row per node."""

    inputs: np.ndarray  # t of the first layer
    messages: list[np.ndarray]  # s * t of each layer
    logits: Tensor


class Wired(NamedTuple):
    cut: Crop
    inputs: np.ndarray  # what the first layer's `source_row` picks from
    layers: list[tuple[Wiring, np.ndarray]]  # each with its constants


class TunedGCN:
    """`GCNConv` layers with ReLUs between them, and `finish` applied to the last one's output."""

    def __init__(
        self, convs: Sequence[GCNConv], features: Features, graph: Graph, finish: Callable[[Tensor], Tensor]
    ) -> None:
        # GCNConv gives every node one self-loop, whether the graph has none or several.
        self.features, self.graph, self.finish = features, graph.without_loops, finish
        self.first_weight = convs[0].lin.weight
        self.layers: list[Layer] = []
        for conv, following in zip(convs, [*convs[1:], None], strict=True):
            bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
            onward = torch.empty(0, conv.out_channels) if following is None else following.lin.weight
            self.layers.append(Layer(bias.numpy(), onward.contiguous().numpy()))

    @cached_property
    def clean(self) -> CleanPass:
        graph, messages = self.graph, []
        inputs = first_inputs = self.features.whole @ self.first_weight.T
        scale = torch.from_numpy(graph.degree + 1).float().rsqrt()[:, None]
        sources, starts = torch.from_numpy(graph.source), torch.from_numpy(graph.indptr[:-1])
        for layer in self.layers:
            messages.append(scale * inputs)
            logits = torch.nn.functional.embedding_bag(sources, messages[-1], starts, mode="sum")
            logits = logits.add_(messages[-1]).mul_(scale).add_(torch.from_numpy(layer.bias))
            inputs = logits.relu() @ torch.from_numpy(layer.onward).T
        return CleanPass(first_inputs.numpy(), [each.numpy() for each in messages], logits)

    def wire(self, flips: Ragged, free: Ragged, probes: Ragged, gated: np.ndarray | None = None) -> Wired:
        """The rows that differ from the clean graph's. The first `gated` nodes of each copy get other features."""
        depth = len(self.layers)
        # Features that few batches will read are not worth a clean pass, so then every row is computed.
        uncached = self.features.few_around(self.graph, probes, depth)
        # Following the edits outward first pays only where there are many probes to search from.
        narrow = gated is None and not uncached and len(probes.values) > len(probes)
        flips = flips.where(np.not_equal(*self.graph.ends(flips.values)))
        cut = crop(self.graph, flips, free, probes, depth, limits=range(depth, -1, -1) if narrow else None)
        if uncached:
            inputs = replace(self.features, projection=self.first_weight.T).computed(cut.nodes.values).numpy()
            messages = [np.empty((0, len(layer.bias)), np.float32) for layer in self.layers]
            changed, input_row = np.ones_like(cut.touched), np.arange(len(inputs))
        else:
            inputs, messages, _ = self.clean
            changed = (
                cut.touched if gated is None else cut.touched | (cut.nodes.column < gated[cut.nodes.owner])
            )
            input_row = np.where(changed, cut.nodes.values, -1)
        layers, can_change = [], changed | (cut.incoming.sizes > 0)
        for remaining, clean_messages in zip(reversed(range(depth)), messages, strict=True):
            needed = (cut.hop <= remaining) & can_change if remaining else cut.hop == 0
            constant = np.empty((np.count_nonzero(needed), clean_messages.shape[1]), np.float32)
            wiring = kernels.wire(
                cut.nodes.values, cut.incoming.ptr, cut.incoming.values, cut.slot,
                needed, changed if remaining else needed, input_row, packed(clean_messages), packed(constant),
            )  # fmt: skip
            layers.append((wiring, constant[: len(wiring.node)]))
            input_row = np.full(len(needed), -1)
            input_row[wiring.node] = np.arange(len(wiring.node))
        return Wired(cut, inputs, layers)


class GCNProgram:
    """A `Program` with first derivatives, whose embedding is the last layer's."""

    def __init__(self, gcn: TunedGCN, variants: Variants, free: Ragged, probes: Ragged) -> None:
        # The layer gives every node its loop, so the weight of one in the graph changes nothing.
        proper = np.not_equal(*gcn.graph.ends(free.values))
        self.proper = None if proper.all() else torch.from_numpy(proper)
        cut, self.inputs, layers = gcn.wire(variants.flips, free.where(proper), probes)
        self.gcn, self.free_edges = gcn, len(free.values)
        degree = cut.fixed_degree + 1
        # Most of the crop only feeds the constants, and a call should not pay for it.
        live = cut.touched.copy()
        for wiring, _ in layers:
            live[wiring.node] = live[wiring.source_node] = True
        place = np.cumsum(live, dtype=np.int32) - 1
        self.wired = [
            (wiring._replace(node=place[wiring.node], source_node=place[wiring.source_node]), constant)
            for wiring, constant in layers
        ]
        self.fixed_degree = degree[live].astype(np.float32)
        # A slot outside the crop has no arcs, so it adds 0 to whichever node -1 picks.
        self.slot_sink, self.slot_arcs = place[cut.slot_sink], cut.slot_arcs.astype(np.float32)

    def __call__(
        self, weights: Tensor | None = None, masks: Tensor | None = None, *, guided: bool = False
    ) -> Activations:
        weights = torch.ones(self.free_edges) if weights is None else weights
        masks = torch.ones(self.free_edges, 2) if masks is None else masks
        if self.proper is not None:
            weights, masks = weights[self.proper], masks[self.proper]
        logits = _Evaluate.apply(weights, masks, self, guided)
        return Activations(self.gcn.finish(logits), logits)


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, masks: Tensor, program: GCNProgram, guided: bool) -> Tensor:
        given = np.ascontiguousarray(weights.detach().numpy()), np.ascontiguousarray(masks.detach().numpy())
        slots = program.slot_sink, program.slot_arcs, *given
        scale, weight = kernels.from_slots(*slots, program.fixed_degree)
        inputs, tape = program.inputs, []
        for layer, (wiring, constant) in zip(program.gcn.layers, program.wired, strict=True):
            sums, outputs = np.empty_like(constant), np.empty((len(constant), len(layer.onward)), np.float32)
            shared = packed(inputs), packed(layer.bias), packed(layer.onward), scale, weight, packed(sums)
            kernels.forward(wiring, packed(constant), *shared, outputs)
            tape.append((wiring, shared, inputs.shape))
            inputs = outputs
        context.state = tape, scale, weight, slots, guided
        return torch.from_numpy(sums * scale[wiring.node, None] + layer.bias)

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_logits: Tensor) -> tuple[Tensor, Tensor, None, None]:
        tape, scale, weight, slots, guided = context.state
        d_scale, d_weight = np.zeros_like(scale), np.zeros_like(weight)
        d_outputs = d_logits.contiguous().numpy()
        for depth, (wiring, shared, (rows, width)) in reversed(list(enumerate(tape))):
            # The first layer's input is the whole graph's features, which need no gradient.
            d_inputs = np.zeros((rows if depth else 0, width), np.float32)
            d_pre = packed(d_outputs if depth == len(tape) - 1 else d_inputs[:0])
            kernels.backward(wiring, *shared, guided, d_outputs, d_pre, packed(d_inputs), d_scale, d_weight)
            d_outputs = d_inputs
        d_weights, d_masks = kernels.to_slots(*slots, scale, d_scale, d_weight)
        return torch.from_numpy(d_weights), torch.from_numpy(d_masks), None, None
