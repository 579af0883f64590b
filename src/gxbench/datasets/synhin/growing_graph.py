"""The graph while it is being built."""

from dataclasses import dataclass

import numpy as np

from gxbench.graph.schema import EdgeType


@dataclass
class GrowingGraph:
    """Ids count from 0 within each node type."""

    labelled: str
    labels: np.ndarray  # rows (labelled node, label)
    cluster: dict[str, np.ndarray]  # by node: the label whose distribution its features come from
    edges: dict[EdgeType, np.ndarray]  # [2, E]
    truth: dict[EdgeType, np.ndarray]  # rows (target, label, source, destination)

    def merge(self, node_type: str, into: np.ndarray) -> None:
        """Node `i` hands its edges and labels to node `into[i]`. The nodes that stay are their own `into`."""
        stays = into == np.arange(len(into))
        self._renumber(node_type, stays, (np.cumsum(stays) - 1)[into])

    def drop(self, node_type: str, unused: np.ndarray) -> None:
        """Remove the nodes of a mask. They must have no edges."""
        self._renumber(node_type, ~unused, np.cumsum(~unused) - 1)

    def reorder(self, node_type: str, order: np.ndarray) -> None:
        """Node `order[i]` becomes node `i`."""
        self._renumber(node_type, order, np.argsort(order))

    def keys(self, edge_type: EdgeType, edges: np.ndarray) -> np.ndarray:
        """One integer for each column of `edges`, rising with (source, destination)."""
        return edges[0] * len(self.cluster[edge_type[2]]) + edges[1]

    def _renumber(self, node_type: str, stays: np.ndarray, new_id: np.ndarray) -> None:
        self.cluster[node_type] = self.cluster[node_type][stays]
        columns = []
        for edge_type, edges in self.edges.items():
            for row in (0, 1):
                if edge_type[2 * row] == node_type:
                    columns += [edges[row], self.truth[edge_type][:, 2 + row]]
        if node_type == self.labelled:
            columns += [self.labels[:, 0], *(truth[:, 0] for truth in self.truth.values())]
        for ids in columns:
            ids[:] = new_id[ids]
