"""The tuned back end's `Occluder`."""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.gcn import kernels
from gxbench.engine.gcn.program import TunedGCN
from gxbench.graph.scope import Scopes
from gxbench.support.jit import kernel
from gxbench.support.simd import packed

SAMPLES_PER_BLOCK = 64


class GCNOccluder:
    """An `Occluder`. Its probes are the first nodes of each scope, so the crop starts with the scope."""

    def __init__(self, gcn: TunedGCN, scopes: Scopes, probes: Ragged, fill: Tensor) -> None:
        cut, inputs, wired = gcn.wire(scopes.variants.flips, scopes.free, probes, scopes.nodes.sizes)
        gated = cut.nodes.column < scopes.nodes.sizes[cut.nodes.owner]
        scale = 1 / np.sqrt(cut.fixed_degree + 1, dtype=np.float32)
        fill_input = (fill @ gcn.first_weight.T).numpy()
        self.finish, self.nodes = gcn.finish, scopes.nodes
        self.layers: list[tuple] = []
        input_ptr = scopes.nodes.ptr
        for layer, (wiring, constant) in zip(gcn.layers, wired, strict=True):
            arcs = Ragged(wiring.source_node, wiring.indptr)
            strength = (scale[wiring.node][arcs.owner] * scale[arcs.values])[:, None]
            base = constant * scale[wiring.node, None] + layer.bias
            if self.layers:
                source, slope = wiring.source_row, strength.repeat(len(layer.bias), 1)
            else:
                is_gated, own = gated[arcs.values], inputs[wiring.source_row]
                source = input_ptr[cut.nodes.owner[arcs.values]] + cut.nodes.column[arcs.values] * is_gated
                if fill.dim() == 1:
                    # A gated source sends the fill, plus its gate times the rest, so one number a sample is enough.
                    sent = np.where(is_gated[:, None], fill_input, own)
                    slope = strength * (own - sent)
                else:
                    sent = own * ~is_gated[:, None]
                    slope = (strength * is_gated[:, None]).repeat(len(layer.bias), 1)
                    self.own = np.zeros((len(scopes.hop), len(layer.bias)), np.float32)
                    self.own[source[is_gated]] = own[is_gated]
                    self.fills = np.ascontiguousarray(fill_input.T)
                base += arcs.total(torch.from_numpy(strength * sent)).numpy()
            row_ptr = np.searchsorted(wiring.node, cut.nodes.ptr)
            onward = np.ascontiguousarray(layer.onward.T if len(layer.onward) else layer.onward)
            self.layers.append(
                (row_ptr, input_ptr, wiring.indptr, source.astype(np.int64), base, slope, onward)
            )
            input_ptr = row_ptr

    def __call__(self, owner: np.ndarray, keep: np.ndarray, drawn: np.ndarray | None = None) -> Tensor:
        samples = keep.shape[1]
        blocks = -(-samples // SAMPLES_PER_BLOCK)
        if drawn is None:
            inputs = np.zeros((len(keep), 1, blocks, SAMPLES_PER_BLOCK), np.float32)
            inputs.reshape(len(keep), -1)[:, :samples] = keep
        else:
            own = self.own[self.nodes.positions(owner).values]
            inputs = np.empty((*own.shape, blocks, SAMPLES_PER_BLOCK), np.float32)
            _choose(own, self.fills, keep, drawn, inputs.reshape(*own.shape, -1))
        for layer in self.layers:
            row_ptr, *_, onward = layer
            rows = (row_ptr[owner + 1] - row_ptr[owner]).sum()
            outputs = np.empty((rows, onward.shape[1], blocks, SAMPLES_PER_BLOCK), np.float32)
            kernels.occluded(owner, *layer, packed(inputs), inputs.shape[1], blocks, packed(outputs))
            inputs = outputs
        return self.finish(torch.from_numpy(outputs).flatten(2)[..., :samples])


@kernel
def _choose(
    own: np.ndarray, fills: np.ndarray, keep: np.ndarray, drawn: np.ndarray, inputs: np.ndarray
) -> None:
    """Fill `inputs` [nodes, width, padded samples] from `own` [nodes, width] and `fills` [width, fills]."""
    samples = keep.shape[1]
    for node in range(len(own)):
        for k in range(len(fills)):
            kept, row, fill = own[node, k], inputs[node, k], fills[k]
            for sample in range(samples):
                other = fill[np.uint32(drawn[node, sample])]
                row[sample] = kept if keep[node, sample] else other
            row[samples:] = 0
