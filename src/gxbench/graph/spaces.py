"""What an explanation scores: a scope's edges, its nodes, or the entries of their features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from gxbench.core.ragged import Ragged, offsets
from gxbench.graph.graph import Graph

if TYPE_CHECKING:
    from gxbench.graph.scope import Scopes
    from gxbench.graph.truth import Truth

SpaceName = Literal["edges", "nodes", "features"]


class Space(ABC):
    """Its *items* have integer keys, which never equal an edge's unless they are edges."""

    name: ClassVar[SpaceName]
    width = 1  # the most items that a node holds

    @abstractmethod
    def items(self, scopes: "Scopes") -> tuple[Ragged, np.ndarray]:
        """Each scope's sorted keys, and [2, items]: the positions of their ends, or of their node, in its nodes."""

    @abstractmethod
    def columns_of(self, graph: Graph, keys: np.ndarray) -> dict[str, np.ndarray]:
        """Items as the columns of a table."""

    def feature_of(self, keys: np.ndarray) -> np.ndarray:
        """Which of its node's `width` items each is."""
        return np.zeros_like(keys)

    def true_items(self, truth: "Truth", targets: np.ndarray) -> Ragged | None:
        return None


@dataclass(frozen=True)
class EdgeSpace(Space):
    name = "edges"

    def items(self, scopes: "Scopes") -> tuple[Ragged, np.ndarray]:
        return scopes.edges, scopes.ends

    def columns_of(self, graph: Graph, keys: np.ndarray) -> dict[str, np.ndarray]:
        return graph.columns_of(keys)

    def true_items(self, truth: "Truth", targets: np.ndarray) -> Ragged | None:
        return truth.edges.take(targets)


@dataclass(frozen=True)
class NodeSpace(Space):
    """Removing a node removes its edges."""

    name = "nodes"

    first_key: int

    def items(self, scopes: "Scopes") -> tuple[Ragged, np.ndarray]:
        order = _by_id(scopes.nodes)
        return Ragged(self.first_key + scopes.nodes.values[order], scopes.nodes.ptr), np.stack([order, order])

    def columns_of(self, graph: Graph, keys: np.ndarray) -> dict[str, np.ndarray]:
        return {"node": keys - self.first_key}

    def true_items(self, truth: "Truth", targets: np.ndarray) -> Ragged | None:
        if truth.nodes is None:
            return None
        nodes = truth.nodes.take(targets)
        return Ragged(self.first_key + nodes.values, nodes.ptr)


@dataclass(frozen=True, eq=False)
class FeatureSpace(Space):
    """Removing an entry sets it to its column's mean over the nodes of its type."""

    name = "features"

    first_key: int
    first_node: np.ndarray  # per node type, followed by the number of nodes
    widths: np.ndarray  # per node type: how many columns of x are its own

    @property
    def width(self) -> int:  # type: ignore[override]
        return int(self.widths.max())

    def type_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first_node, nodes, side="right") - 1

    def feature_of(self, keys: np.ndarray) -> np.ndarray:
        return (keys - self.first_key) % self.width

    def items(self, scopes: "Scopes") -> tuple[Ragged, np.ndarray]:
        order = _by_id(scopes.nodes)
        nodes = scopes.nodes.values[order]
        columns = Ragged.counting(widths := self.widths[self.type_of(nodes)])
        keys = self.first_key + (nodes * self.width).repeat(widths) + columns.values
        places = np.broadcast_to(order.repeat(widths), (2, len(keys)))
        return Ragged(keys, offsets(widths)[scopes.nodes.ptr]), places

    def columns_of(self, graph: Graph, keys: np.ndarray) -> dict[str, np.ndarray]:
        return {"node": (keys - self.first_key) // self.width, "feature": self.feature_of(keys)}


EDGES = EdgeSpace()


def space_of(name: SpaceName, graph: Graph, columns: int) -> Space:
    """For a graph whose x has so many `columns`."""
    schema = graph.schema
    first_key = (len(schema.relations) if schema else 1) * graph.num_nodes**2
    types = (schema.first_node, schema.features) if schema else ([0, graph.num_nodes], [columns])
    return {
        "edges": EDGES,
        "nodes": NodeSpace(first_key),
        "features": FeatureSpace(first_key, *map(np.array, types)),
    }[name]


def _by_id(nodes: Ragged) -> np.ndarray:
    return np.lexsort((nodes.values, nodes.owner))
