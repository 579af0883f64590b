"""A heterogeneous model behind the call of a homogeneous one."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gxbench.engine.calling.call import LINKS
from gxbench.engine.calling.called_model import CalledModel, Convention
from gxbench.graph.schema import EdgeType, Schema


class FlatModel(CalledModel):
    """Splits a flattened graph by type. Unlabelled types' outputs are 0.

    It remembers the last split, so that the outputs of the model's layers can be joined again.
    """

    def __init__(self, model: nn.Module, convention: Convention, schema: Schema) -> None:
        super().__init__(model, convention)
        self.schema = schema

    def by_target(self, scores: Tensor, rows: Mapping[str, Tensor]) -> Tensor:
        """Nodes' scores are put among all nodes of the last call."""
        if self.convention.readout:
            return super().by_target(scores, rows)
        return self._scattered({self.schema.node_types[self.schema.labelled]: scores})

    def output(self, x: Tensor, edge_index: Tensor, **rows: Tensor) -> Any:
        schema, node_type, edge_type = self.schema, rows.pop("node_type"), rows.pop("edge_type")
        node_order, arc_order = node_type.argsort(stable=True), edge_type.argsort(stable=True)
        node_counts = node_type.bincount(minlength=len(schema.node_types))
        self._rows = dict(zip(schema.node_types, node_order.split(node_counts.tolist()), strict=True))
        self._joined_row = node_order.argsort()
        own_row = self._joined_row - (node_counts.cumsum(0) - node_counts)[node_type]
        if LINKS in rows:
            rows[LINKS] = own_row[rows[LINKS]]
        places = arc_order.split(edge_type.bincount(minlength=len(schema.edge_types)).tolist())
        edges = {
            name: own_row[edge_index[:, place]] for name, place in zip(schema.edge_types, places, strict=True)
        }
        xs = {
            name: x[:, :width].index_select(0, self._rows[name])
            for name, width in zip(schema.node_types, schema.features, strict=True)
        }
        self._running = HeteroData()
        try:
            return self._called(self._running, xs, edges, rows)
        finally:
            del self._running

    def edge_type_of(self, arguments: Iterable[Any]) -> EdgeType | None:
        """Of the running layer that was called with `arguments`; None if it takes all types."""
        given = {id(argument) for argument in arguments}
        for edge_type, store in self._running.edge_items():
            if any(id(store[name]) in given for name in ("edge_index", "adj_t") if name in store):
                return edge_type
        return None

    def embeddings(self, calls: list[tuple[EdgeType | None, Any]]) -> list[Tensor]:
        """One row per node after each round of message passing, from each layer's edge type and output."""
        rounds: list[Tensor] = []
        seen = set(self.schema.edge_types)
        for edge_type, output in calls:
            if isinstance(output, dict):
                rounds.append(self._scattered(output))
            elif edge_type is None:
                rounds += [output[self._joined_row]] if len(output) == len(self._joined_row) else []
            elif len(output) == len(self._rows[edge_type[2]]):
                # A round has one layer for each edge type, and their outputs add up.
                rows = self._scattered({edge_type[2]: output})
                if edge_type in seen or rows.shape != rounds[-1].shape:
                    rounds.append(rows)
                    seen = set()
                else:
                    rounds[-1] = rounds[-1] + rows
                seen.add(edge_type)
        return rounds

    def _scattered(self, by_type: dict[str, Tensor | None]) -> Tensor:
        parts = {name: rows[..., None].flatten(1) for name, rows in by_type.items() if rows is not None}
        values, rows = torch.cat(list(parts.values())), torch.cat([self._rows[name] for name in parts])
        return values.new_zeros(len(self._joined_row), values.shape[1]).index_copy(0, rows, values)
