"""Simple-HGN (Lv et al., 2021): GAT with edge-type embeddings, two residuals and a normalised output."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from gxbench.graph.schema import EdgeType
from gxbench.models.heterogeneous.network import (
    AttentionLayer,
    AttentionNetwork,
    GraphTypes,
    Joined,
    softmax_by_destination,
)

ATTENTION_RESIDUAL = 0.05
NEGATIVE_SLOPE = 0.05


class SimpleHGNLayer(AttentionLayer):
    def __init__(self, types: GraphTypes, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.channels = heads, width // heads
        self.linear = nn.Linear(width, width, bias=False)
        self.relation = nn.Parameter(torch.randn(len(types.edge_types), self.channels))
        self.relation_linear = nn.Linear(self.channels, width, bias=False)
        # For the source, the destination and the relation.
        self.attention = nn.Parameter(torch.randn(3, heads, self.channels) / width**0.5)

    def reset_parameters(self) -> None:
        nn.init.normal_(self.relation)
        nn.init.normal_(self.attention, std=(self.heads * self.channels) ** -0.5)

    def forward(
        self, h: Tensor, graph: Joined, relation: Tensor, earlier: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The new `h` and this layer's softmax. `earlier` holds the softmaxes of the layers before."""
        value = self.linear(h)
        ends = zip((value, value, self.relation_linear(self.relation)), self.attention, strict=True)
        source, destination, kind = (rows @ torch.block_diag(*vectors).T for rows, vectors in ends)
        sources, destinations = graph.edge_index
        scores = source.index_select(0, sources) + destination.index_select(0, destinations)
        scores = nn.functional.leaky_relu(scores + kind.index_select(0, relation), NEGATIVE_SLOPE)
        softmax = softmax_by_destination(scores, graph)

        # The attention is a blend of every layer's softmax so far. Each travels as heads of its own and is
        # blended after the sum, so that reweighting each softmax is exactly the same as removing an edge.
        terms = [*earlier, softmax]
        value = value.index_select(0, sources).view(-1, self.heads, self.channels)
        sums = self.attend(graph, torch.cat(terms, dim=1), torch.cat([value] * len(terms), dim=1))
        gathered, *later = sums.flatten(1).chunk(len(terms), dim=1)
        for term in later:
            gathered = torch.lerp(term, gathered, ATTENTION_RESIDUAL)
        return nn.functional.elu(gathered + h), softmax


class SimpleHGN(AttentionNetwork):
    layer = SimpleHGNLayer

    def forward(self, x_dict: Mapping[str, Tensor], edge_index_dict: Mapping[EdgeType, Tensor]) -> Tensor:
        """Logits [labelled nodes, classes]."""
        graph = Joined(x_dict, edge_index_dict)
        numbers = graph.edge_index.new_tensor([self.types.edge_types.index(each) for each in edge_index_dict])
        arcs = numbers.new_tensor([edges.shape[1] for edges in edge_index_dict.values()])
        relation = numbers.repeat_interleave(arcs)
        h = torch.cat(list(self.embed(x_dict).values()))
        softmaxes: list[Tensor] = []
        for layer in self.layers:
            h, softmax = layer(h, graph, relation, softmaxes)
            softmaxes.append(softmax)
        h = graph.split(h)[self.types.labelled]
        # Of length sqrt(width), not 1, which would make the classifier slow to grow confident.
        return self.classify(nn.functional.normalize(h) * h.shape[1] ** 0.5)
