"""The tuned back end's `Subgraphs`."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from gxbench.core.ragged import offsets
from gxbench.engine.gcn.program import TunedGCN
from gxbench.engine.gcn.subgraph_kernels import LANES, Layout, Parameters, Scratch, arcs_inward, evaluate
from gxbench.engine.lane_subgraphs import InLanes, Samples
from gxbench.graph.graph import Graph
from gxbench.graph.scope import Scopes
from gxbench.support.scratch import scratch
from gxbench.support.simd import packed


class GCNSubgraphs(InLanes):
    """`Subgraphs` that need no crop: a scope holds every arc that a GCN's messages to its target take."""

    def __init__(self, gcn: TunedGCN, scopes: Scopes) -> None:
        nodes, self._finish, self.parameters = scopes.nodes.values, gcn.finish, _parameters(gcn)
        self.columns = self.parameters.widths[-1]
        if self.parameters.summed[0]:
            self.inputs, nodes = gcn.features.rows(nodes).contiguous().numpy(), np.arange(len(nodes))
        elif gcn.features.few(len(nodes)):
            self.inputs = replace(gcn.features, projection=gcn.first_weight.T).computed(nodes).numpy()
            nodes = np.arange(len(nodes))
        else:
            self.inputs = gcn.clean.inputs
        self.layout = layout = _layout(gcn.graph, scopes, len(gcn.layers), nodes)
        sizes = (
            scopes.edges.sizes + 2,
            scopes.nodes.sizes,
            np.diff(layout.arc_ptr),
            layout.rows @ self.parameters.widths,
            self.parameters.widths,
        )
        self.starts = offsets([each.max(initial=0) for each in sizes] * 2)

    def finish(self, outputs: Tensor) -> Tensor:
        return self._finish(outputs)

    def run(self, samples: Samples) -> None:
        parts = np.split(packed(scratch(self.starts[-1], LANES)), self.starts[1:-1])
        evaluate(self.layout, self.parameters, self.inputs, Scratch(*parts[:5]), Scratch(*parts[5:]), samples)


def _parameters(gcn: TunedGCN) -> Parameters:
    widths = np.array([len(layer.bias) for layer in gcn.layers])
    bias = np.zeros((len(widths), widths.max()), np.float32)
    weight = np.zeros((*bias.shape, widths.max()), np.float32)
    for index, layer in enumerate(gcn.layers):
        bias[index, : widths[index]] = layer.bias
        if len(layer.onward):
            weight[index + 1, : widths[index + 1], : widths[index]] = layer.onward
    features, graph = gcn.first_weight.shape[1], gcn.graph
    if sums_first := (widths[0] - features) * len(graph.source) > widths[0] * features * graph.num_nodes:
        weight[0, : widths[0], :features] = gcn.first_weight.numpy()
    return Parameters(widths, bias, weight, np.append(features * sums_first, widths[:-1]))


def _layout(graph: Graph, scopes: Scopes, depth: int, input_row: np.ndarray) -> Layout:
    nodes, edges = scopes.nodes, scopes.edges
    ends, arc_ptr, arcs = arcs_inward(nodes.ptr, edges.ptr, scopes.ends, scopes.hop < depth, graph.directed)
    copies = np.not_equal(*ends).astype(np.float32)
    return Layout(
        nodes.ptr,
        edges.ptr,
        np.stack([nodes.count(scopes.hop < depth - layer) for layer in range(depth)], 1),
        ends,
        copies * graph.copies(edges.values).astype(np.float32) if graph.has_parallel_arcs else copies,
        (scopes.outer_degree + 1).astype(np.float32),
        input_row,
        arc_ptr,
        arcs,
        graph.directed,
    )
