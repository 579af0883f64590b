"""The tuned back end's `Subgraphs`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import offsets
from gxbench.engine.gcn.program import TunedGCN
from gxbench.engine.gcn.subgraph_kernels import LANES, Layout, Parameters, Scratch, evaluate
from gxbench.engine.readout import readout_gradient
from gxbench.graph.graph import Graph
from gxbench.graph.scope import Scopes
from gxbench.support.scratch import scratch
from gxbench.support.simd import packed


class GCNSubgraphs:
    """`Subgraphs` that need no crop: a scope holds every arc that a GCN's messages to its target take."""

    def __init__(self, gcn: TunedGCN, scopes: Scopes) -> None:
        nodes, self.finish, self.parameters = scopes.nodes.values, gcn.finish, _parameters(gcn)
        if gcn.features.few(len(nodes)):
            self.inputs = replace(gcn.features, projection=gcn.first_weight.T).computed(nodes).numpy()
            nodes = np.arange(len(nodes))
        else:
            self.inputs = gcn.clean.inputs
        self.layout = layout = _layout(gcn.graph, scopes, len(gcn.layers), nodes)
        sizes = (
            scopes.edges.sizes + 1,
            scopes.nodes.sizes,
            np.diff(layout.arc_ptr[layout.node_ptr]),
            layout.rows @ self.parameters.widths,
            self.parameters.widths,
        )
        self.starts = offsets([each.max(initial=0) for each in sizes] * 2)

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        return self.finish(self._logits(owner, keep))

    def gradients(
        self, owner: np.ndarray, weights: np.ndarray, readout: Callable[[Tensor], Tensor]
    ) -> np.ndarray:
        weights = np.ascontiguousarray(weights, np.float32)
        d_weights, shape = np.empty_like(weights), (len(owner), self.parameters.widths[-1], weights.shape[1])
        d_logits = readout_gradient(
            lambda logits: readout(self.finish(logits)), shape, lambda: self._logits(owner, weights)
        )
        self._run(owner, weights, d_logits, d_weights)
        return d_weights

    def _logits(self, owner: np.ndarray, weights: np.ndarray) -> Tensor:
        logits = np.empty((len(owner), self.parameters.widths[-1], weights.shape[1]), np.float32)
        self._run(owner, np.ascontiguousarray(weights), logits, np.empty((0, 0), np.float32))
        return torch.from_numpy(logits)

    def _run(self, *arguments: np.ndarray) -> None:
        parts = np.split(packed(scratch(self.starts[-1], LANES)), self.starts[1:-1])
        evaluate(
            self.layout, self.parameters, self.inputs, Scratch(*parts[:5]), Scratch(*parts[5:]), *arguments
        )


def _parameters(gcn: TunedGCN) -> Parameters:
    widths = np.array([len(layer.bias) for layer in gcn.layers])
    bias = np.zeros((len(widths), widths.max()), np.float32)
    weight = np.zeros((*bias.shape, widths.max()), np.float32)
    for index, layer in enumerate(gcn.layers):
        bias[index, : widths[index]] = layer.bias
        if len(layer.onward):
            weight[index + 1, : widths[index + 1], : widths[index]] = layer.onward
    return Parameters(widths, bias, weight)


def _layout(graph: Graph, scopes: Scopes, depth: int, input_row: np.ndarray) -> Layout:
    nodes, edges, (u, v) = scopes.nodes, scopes.edges, scopes.ends
    copies = ((u != v) * graph.copies(edges.values)).astype(np.float32)
    own, edge, first_node = np.flatnonzero(scopes.hop < depth), edges.column, nodes.ptr[nodes.owner]
    parts = [(own, own, edges.sizes[nodes.owner[own]])]
    for source, sink in [(u, v)] if graph.directed else [(u, v), (v, u)]:
        needed = np.flatnonzero(scopes.hop[sink] < depth)
        parts.append((source[needed], sink[needed], edge[needed]))
    source, sink, edge = map(np.concatenate, zip(*parts, strict=True))
    arcs = np.stack([source - first_node[sink], sink - first_node[sink], edge], 1, dtype=np.int32)
    return Layout(
        nodes.ptr,
        edges.ptr,
        np.stack([nodes.count(scopes.hop < depth - layer) for layer in range(depth)], 1),
        (scopes.ends - first_node[u]).astype(np.int32),
        copies,
        (scopes.outer_degree + 1).astype(np.float32),
        input_row,
        offsets(np.bincount(sink, minlength=len(nodes.values))),
        arcs[np.argsort(sink, kind="stable")],
        graph.directed,
    )
