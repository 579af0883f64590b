"""What a graph holds besides x and edge_index: rows that follow crops and edits, and constants."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch_geometric.data import Data

from gxbench.graph.schema import EdgeType, Schema
from gxbench.support.errors import InputError

# A node type, an edge type, or None for the graph itself.
Store: TypeAlias = str | EdgeType | None
Constants: TypeAlias = dict[tuple[Store, str], Any]

_REBUILT = ("x", "edge_index", "num_nodes")
_OURS = ("node_ids", "truth_edges", "truth_nodes", "readout", "graph_starts", "by_graph", "target_y")
_FILL_SAMPLE = 1 << 16


class Attribute(NamedTuple):
    name: str
    store: Store
    per_arc: bool
    values: Tensor  # an arc's has the fill for added arcs as a last row, which column -1 picks
    first: int = 0  # in a flattened graph: the node or column of the first row
    per_graph: bool = False  # `values` has each graph's whole tensor

    @property
    def key(self) -> str:
        store = "__".join(self.store) if isinstance(self.store, tuple) else self.store
        return self.name if store is None else f"{self.name}[{store}]"


def attributes_of(data: Data, schema: Schema | None) -> tuple[dict[str, Attribute], Constants]:
    """The constants include an `x` without rows, which shows the dtype and shape that the model expects."""
    attributes, constants = {}, {}
    for store, entries, nodes, arcs, first in _stores(data, schema):
        for name, value in entries.items():
            value = value.detach().cpu() if torch.is_tensor(value) else value
            rows = (
                len(value) if torch.is_tensor(value) and value.dim() and value.layout == torch.strided else -1
            )
            if name == "x" and rows == nodes:
                constants[store, name] = value[:0].clone()
            elif name in _REBUILT or name in _OURS:
                continue
            elif rows in (nodes, arcs) and not (rows == 2 and "edge_index" in name):
                per_arc = rows == arcs and (rows != nodes or _sounds_like_an_edge(name))
                values = torch.cat([value, _usual_row(name, value)]) if per_arc else value
                attribute = Attribute(name, store, per_arc, values, first)
                attributes[attribute.key] = attribute
            else:
                constants[store, name] = value
    for name, values in data.get("by_graph", {}).items():
        attributes[name] = Attribute(name, None, False, values, per_graph=True)
    return attributes, constants


def with_fills(
    attributes: Mapping[str, Attribute], fills: Mapping[str, float | Tensor]
) -> dict[str, Attribute]:
    """With the user's values for added arcs, by an attribute's name or by its key."""
    known = {name for each in attributes.values() if each.per_arc for name in (each.name, each.key)}
    if unused := sorted(set(fills) - known):
        raise InputError(f"edge_fill: the model reads no {unused[0]} from this graph")
    filled = dict(attributes)
    for key, each in attributes.items():
        if each.per_arc and (given := fills.get(key, fills.get(each.name))) is not None:
            fill, shape = torch.as_tensor(given, dtype=torch.float64).cpu(), each.values.shape[1:]
            if fill.dim() and fill.shape != shape:
                raise InputError(f"edge_fill: {key} needs shape {list(shape)}, got {list(fill.shape)}")
            if not each.values.is_floating_point() and (fill % 1 != 0).any():
                raise InputError(f"edge_fill: {key} holds whole numbers, got {fill.tolist()}")
            values = torch.cat([each.values[:-1], fill.to(each.values).expand(1, *shape)])
            filled[key] = each._replace(values=values)
    return filled


def _stores(
    data: Data, schema: Schema | None
) -> Iterator[tuple[Store, Mapping, int | None, int | None, int]]:
    """Each store's entries, its numbers of nodes and arcs, and its first node or column."""
    if schema is None:
        yield None, data.to_dict(), len(data.x), data.edge_index.shape[1], 0
        return
    yield None, data.by_type.get(None, {}), None, None, 0
    for node_type, first in zip(schema.node_types, schema.first_node.tolist(), strict=False):
        yield node_type, data.by_type[node_type], len(data.by_type[node_type]["x"]), None, first
    first = 0
    for edge_type in schema.edge_types:
        arcs = data.by_type[edge_type]["edge_index"].shape[1]
        yield edge_type, data.by_type[edge_type], None, arcs, first
        first += arcs


def _sounds_like_an_edge(name: str) -> bool:
    """For a graph with as many arcs as nodes."""
    return "node" not in name and any(word in name for word in ("edge", "weight", "adj_t"))


def _usual_row(name: str, values: Tensor) -> Tensor:
    """What an added arc gets: the commonest row of the columns that hold categories, and the others' means."""
    if not values.numel():
        return values.new_zeros(1, *values.shape[1:])
    table = values.reshape(len(values), -1).double()
    row, sample = table.mean(0).nan_to_num(), table[:: -(-len(table) // _FILL_SAMPLE)]
    is_weight = name in ("edge_weight", "adj_t") and values.is_floating_point()
    if not is_weight and (categories := (sample % 1 == 0).all(0)).any():
        rows, counts = sample[:, categories].unique(dim=0, return_counts=True)
        row[categories] = rows[counts.argmax()]
    return row.to(values).view(1, *values.shape[1:])
