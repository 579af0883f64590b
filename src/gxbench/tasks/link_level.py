"""Targets that are pairs of nodes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph
from gxbench.graph.schema import EdgeType
from gxbench.support.errors import InputError
from gxbench.tasks.level import Level

_SAMPLE = 256  # of the graph's edges, and as many random pairs


@dataclass(frozen=True, eq=False)
class LinkLevel(Level):
    """The links are a fixed sample, which stands for the whole data, followed by the user's list."""

    name = "link"
    centres = 2
    argument = "edge_label_index"

    links: np.ndarray  # [links, 2]: source and destination
    sampled: int
    edge_type: EdgeType | None = None  # in a heterogeneous graph

    @classmethod
    def of(cls, graph: Graph, listed: np.ndarray | None, edge_type: EdgeType | None = None) -> Self:
        """For the `listed` links, or else the graph's own edges."""
        level, random = cls(np.empty((0, 2), np.int64), 0, edge_type), np.random.default_rng(0)
        edges = level._edges(graph)
        listed = edges if listed is None else listed
        if not len(listed):
            raise InputError("targets: there is no link to explain; list some as (source, destination)")
        pairs = np.stack([random.choice(pool, _SAMPLE) for pool in level._ends(graph)], 1)
        sample = np.vstack([random.permutation(edges)[:_SAMPLE], pairs[pairs[:, 0] != pairs[:, 1]]])
        return cls(np.vstack([sample, listed]), len(sample), edge_type)

    def count(self, graph: Graph) -> int:
        return len(self.links)

    def anchors(self, graph: Graph, targets: np.ndarray) -> Ragged:
        return Ragged(self.links[targets].ravel(), 2 * np.arange(len(targets) + 1))

    def touching(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.links, nodes).any(1))

    def targets(self, graph: Graph) -> np.ndarray:
        return np.arange(self.sampled, len(self.links))

    def population(self, graph: Graph) -> np.ndarray:
        return np.arange(self.sampled)

    def moved_to(self, graph: Graph, nodes: np.ndarray) -> Self:
        sources, destinations = (
            nodes[held] if (held := np.isin(nodes, pool)).sum() > 1 else pool[:2]
            for pool in self._ends(graph)
        )
        # Near pairs and far ones, since a decoder may read what the two ends have in common.
        steps = np.arange(len(sources))
        links = np.stack([sources, destinations[(steps + 1 + steps % 3 * 2) % len(destinations)]], 1)
        return replace(self, links=links[links[:, 0] != links[:, 1]], sampled=0)

    def readout(self, places: Ragged) -> dict[str, Tensor]:
        return {self.argument: torch.from_numpy(places.values.reshape(-1, 2).T.copy())}

    def forbids(self, graph: Graph, targets: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        source, destination = self.links[targets].T
        return ((u == source) & (v == destination)) | ((u == destination) & (v == source))

    def walks(self, graph: Graph, hops: int) -> np.ndarray:
        return graph.walks(hops)[self.links].sum(1)

    def in_graph(self, graph: Graph, targets: np.ndarray) -> np.ndarray:
        """Whether the graph holds each of these links, so that the model sees what it predicts."""
        source, destination = self.links[targets].T
        return graph.has(graph.key(source, destination, self._relation(graph)))

    def _relation(self, graph: Graph) -> int:
        if graph.schema is None or self.edge_type is None:
            return 0
        return int((graph.schema.relations == graph.schema.edge_types.index(self.edge_type)).any(1).argmax())

    def _ends(self, graph: Graph) -> list[np.ndarray]:
        """The nodes that can be a source, and those that can be a destination."""
        if (schema := graph.schema) is None or self.edge_type is None:
            return [np.arange(graph.num_nodes)] * 2
        return [schema.nodes_of(schema.node_types.index(name)) for name in self.edge_type[::2]]

    def _edges(self, graph: Graph) -> np.ndarray:
        """Each edge of the predicted relation once, from its source."""
        keys = np.unique(graph.column_key[graph.relation_of(graph.column_key) == self._relation(graph)])
        u, v = graph.ends(keys)
        return np.where(np.isin(u, self._ends(graph)[0]), (u, v), (v, u)).T[u != v]
