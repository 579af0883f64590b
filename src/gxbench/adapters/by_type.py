"""A flattened heterogeneous graph and its model, by type again, as PyG's explainers take them."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.adapters.views import View
from gxbench.graph.schema import EdgeType, Schema


class ByType(nn.Module):
    """Called as `model(x_dict, edge_index_dict)`, it returns the rows of the labelled type, or of the links."""

    def __init__(self, model: nn.Module, schema: Schema, view: View) -> None:
        super().__init__()
        self.model, self.schema = model, schema
        edge_type = view.arguments["edge_type"].numpy()
        first = view.rows_of(schema.first_node).tolist()
        self.rows = dict(zip(schema.node_types, map(slice, first, first[1:]), strict=False))
        self.columns = {
            name: torch.from_numpy(np.flatnonzero(edge_type == index))
            for index, name in enumerate(schema.edge_types)
        }
        labelled = self.rows[schema.node_types[schema.labelled]]
        self.labelled = slice(0, None) if view.predictor.level.argument else labelled
        self.num_nodes, self.num_arcs = len(view.nodes), len(edge_type)

    def split(self, x: Tensor, edge_index: Tensor) -> tuple[dict[str, Tensor], dict[EdgeType, Tensor]]:
        widths = zip(self.rows.items(), self.schema.features, strict=True)
        return (
            {name: x[rows, :width].clone() for (name, rows), width in widths},
            {name: edge_index[:, columns] - self._offsets(name) for name, columns in self.columns.items()},
        )

    def forward(self, x_dict: Mapping[str, Tensor], edge_index_dict: Mapping[EdgeType, Tensor]) -> Tensor:
        width = max(self.schema.features)
        x = [nn.functional.pad(x_dict[name], (0, width - x_dict[name].shape[1])) for name in self.rows]
        edge_index = torch.empty(2, self.num_arcs, dtype=torch.long)
        for name, columns in self.columns.items():
            edge_index[:, columns] = edge_index_dict[name] + self._offsets(name)
        return self.model(torch.cat(x), edge_index)[self.labelled]

    def joined(self, scores: Mapping) -> Tensor:
        """Masks by edge type or by node type in the flattened graph's order. A type that has none gets 0."""
        if next(iter(scores)) in self.columns:
            flat = torch.zeros(self.num_arcs, dtype=torch.float64)
            for name, values in scores.items():
                flat[self.columns[name]] = values.detach().double()
            return flat
        flat = torch.zeros(self.num_nodes, max(self.schema.features), dtype=torch.float64)
        for name, values in scores.items():
            flat[self.rows[name], : values.shape[1]] = values.detach()
        return flat

    def _offsets(self, name: EdgeType) -> Tensor:
        return torch.tensor([[self.rows[end].start] for end in name[::2]])
