"""The Heterogeneous Graph Transformer (Hu et al., 2020)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from gxbench.graph.schema import EdgeType
from gxbench.models.heterogeneous.fused_attention import attended
from gxbench.models.heterogeneous.network import (
    AttentionLayer,
    AttentionNetwork,
    GraphTypes,
    Joined,
    TypedLinear,
    softmax_by_destination,
)


class HGTLayer(AttentionLayer):
    """Computes what PyG's `HGTConv` does, but an edge mask takes effect."""

    def __init__(self, types: GraphTypes, width: int, heads: int) -> None:
        super().__init__()
        self.types, self.heads, self.channels = types, heads, width // heads
        self.key, self.query, self.value, self.out = (TypedLinear(types, width, width) for _ in range(4))
        relations = len(types.edge_types)
        self.relation_key = nn.Parameter(torch.empty(relations, heads, self.channels, self.channels))
        self.relation_value = nn.Parameter(torch.empty_like(self.relation_key))
        self.prior = nn.Parameter(torch.empty(relations, heads))
        self.skip = nn.Parameter(torch.empty(len(types.features)))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        # PyTorch's default shrinks a message at each map, and the model then fits a node's own noise first.
        for linear in (*self.value.maps, *self.out.maps):
            nn.init.orthogonal_(linear.get_parameter("weight"), gain=2**0.5)
        for by_head in (self.relation_key, self.relation_value):
            by_head.copy_(torch.eye(self.channels))
        self.prior.fill_(1)
        self.skip.fill_(1)

    def forward(self, h: Mapping[str, Tensor], graph: Joined, only: str | None = None) -> dict[str, Tensor]:
        """The new `h` of every node type. In training, that of the type `only` may be all."""
        some = next(iter(h.values()))
        if self.training and not self.explain and some.dtype == torch.float32 and some.is_cpu:
            gathered = {name: self._fused(h, graph, name) for name in ([only] if only else h)}
        else:
            gathered = graph.split(self._by_messages(h, graph))
        update = self.out({name: nn.functional.gelu(rows.flatten(1)) for name, rows in gathered.items()})
        gate = self.skip.sigmoid()
        return {
            name: torch.lerp(h[name], update[name], gate[self.types.node_number(name)]) for name in update
        }

    def _by_messages(self, h: Mapping[str, Tensor], graph: Joined) -> Tensor:
        """Through `propagate`, where masks and hooks take effect."""
        query, by_head = self.query(h), (-1, self.heads, self.channels)
        scores = [self.prior.new_empty(0, self.heads)]
        values = [self.prior.new_empty(0, self.heads, self.channels)]
        for edge_type, (sources, destinations) in graph.edge_index_dict.items():
            key, value = self._key_and_value(h, edge_type)
            products = key.index_select(0, sources) * query[edge_type[2]].index_select(0, destinations)
            scores.append(products.view(by_head).sum(dim=2))
            values.append(value.index_select(0, sources).view(by_head))
        return self.attend(graph, softmax_by_destination(torch.cat(scores), graph), torch.cat(values))

    def _fused(self, h: Mapping[str, Tensor], graph: Joined, node_type: str) -> Tensor:
        query, by_head = self.query({node_type: h[node_type]})[node_type], (-1, self.heads, self.channels)
        keys, values, arcs, first = [], [], [], 0
        for edge_type, edges in graph.edge_index_dict.items():
            if edge_type[2] == node_type:
                key, value = self._key_and_value(h, edge_type)
                keys.append(key)
                values.append(value)
                arcs.append(edges + edges.new_tensor([[first], [0]]))
                first += len(key)
        if not arcs:
            return torch.zeros_like(query)
        key, value = (parts[0] if len(parts) == 1 else torch.cat(parts) for parts in (keys, values))
        return attended(*(rows.view(by_head) for rows in (query, key, value)), *torch.cat(arcs, 1))

    def _key_and_value(self, h: Mapping[str, Tensor], edge_type: EdgeType) -> tuple[Tensor, Tensor]:
        source, relation = edge_type[0], self.types.edge_types.index(edge_type)
        scale = self.prior[relation, :, None, None] / self.channels**0.5
        return (
            self._project(h[source], source, self.key, self.relation_key[relation] * scale),
            self._project(h[source], source, self.value, self.relation_value[relation]),
        )

    def _project(self, h: Tensor, node_type: str, by_type: TypedLinear, by_head: Tensor) -> Tensor:
        """The node type's map and then the relation's, multiplied out first so the nodes pass only once."""
        linear = by_type.maps[self.types.node_number(node_type)]
        relation = torch.block_diag(*by_head)
        return torch.addmm(linear.bias @ relation, h, linear.weight.T @ relation)


class HGT(AttentionNetwork):
    layer = HGTLayer

    def forward(self, x_dict: Mapping[str, Tensor], edge_index_dict: Mapping[EdgeType, Tensor]) -> Tensor:
        """Logits [labelled nodes, classes]."""
        graph = Joined(x_dict, edge_index_dict)
        h = self.embed(x_dict)
        for layer in self.layers:
            h = layer(h, graph, self.types.labelled if layer is self.layers[-1] else None)
        return self.classify(h[self.types.labelled])
