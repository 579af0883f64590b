"""The types of a heterogeneous graph whose nodes have been numbered in one sequence, type after type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

EdgeType = tuple[str, str, str]


def as_columns(x: Tensor) -> Tensor:
    """Features with a row per node. One category for each node becomes a column."""
    return x[:, None] if x.dim() == 1 and not x.is_floating_point() else x


@dataclass(frozen=True, eq=False)
class Schema:
    node_types: list[str]
    first_node: np.ndarray  # per type, followed by the number of nodes
    features: list[int]  # per type: how many columns of the padded x are its own
    labelled: int  # the type that the model classifies
    edge_types: list[EdgeType]
    relations: np.ndarray  # [relations, 2]: its edge types one way and back (the same, if only one)

    def type_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first_node, nodes, side="right") - 1

    def nodes_of(self, node_type: int) -> np.ndarray:
        return np.arange(self.first_node[node_type], self.first_node[node_type + 1])

    @cached_property
    def end_types(self) -> np.ndarray:
        """[edge types, 2]: the node types of the source and the sink."""
        ends = [
            [self.node_types.index(source), self.node_types.index(sink)]
            for source, _, sink in self.edge_types
        ]
        return np.array(ends).reshape(-1, 2)

    def edge_type_of(self, relation: np.ndarray, source: np.ndarray) -> np.ndarray:
        forward, backward = self.relations[relation].T
        return np.where(self.end_types[forward, 0] == self.type_of(source), forward, backward)

    def carries(self, source: np.ndarray, sink: np.ndarray) -> np.ndarray:
        """[arcs, relations]: whether the relation can carry the arc."""
        ends = np.stack([self.type_of(source), self.type_of(sink)], axis=-1)
        return (self.end_types[self.relations] == ends[:, None, None]).all(-1).any(-1)

    def relation_between(self, source: np.ndarray, sink: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """One of the relations that can carry each arc, picked by a U(0, 1) draw; -1 if none can."""
        fits = self.carries(source, sink)
        chosen = (fits.cumsum(1) > (draws * fits.sum(1))[:, None]).argmax(1)
        return np.where(fits.any(1), chosen, -1)
