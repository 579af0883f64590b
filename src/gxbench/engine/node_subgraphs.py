"""`Subgraphs` over nodes, on any back end."""

import numpy as np
from torch import Tensor

from gxbench.engine.program import Readout, Subgraphs
from gxbench.graph.scope import Scopes


class NodeSubgraphs(Subgraphs):
    """An edge stays if both its ends do, and its weight is the product of theirs."""

    def __init__(self, of_edges: Subgraphs, scopes: Scopes) -> None:
        self._of_edges, self._scopes = of_edges, scopes
        # Per edge: its ends' places among its scope's items.
        self._ends = scopes.items.column[scopes.item_ends[0].argsort()][scopes.ends]

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        u, v = self._rows(owner)
        return self._of_edges(owner, keep[u] & keep[v])

    def gradients(self, owner: np.ndarray, weights: np.ndarray, readout: Readout) -> np.ndarray:
        (u, v), gradients = self._rows(owner), np.zeros(weights.shape)
        of_edges = self._of_edges.gradients(owner, weights[u] * weights[v], readout)
        np.add.at(gradients, u, of_edges * weights[v])
        np.add.at(gradients, v, of_edges * weights[u])
        return gradients

    def _rows(self, owner: np.ndarray) -> np.ndarray:
        """[2, the edges of each group's scope in turn]: the rows of their ends."""
        edges, sizes = self._scopes.edges.positions(owner), self._scopes.items.sizes[owner]
        return self._ends[:, edges.values] + (sizes.cumsum() - sizes)[edges.owner]
