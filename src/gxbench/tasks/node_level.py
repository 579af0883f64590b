"""Targets that are nodes."""

from dataclasses import dataclass

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph
from gxbench.graph.scope import Scopes
from gxbench.tasks.level import Level


@dataclass(frozen=True)
class NodeLevel(Level):
    name = "node"
    centres = 1

    def count(self, graph: Graph) -> int:
        return graph.num_nodes

    def anchors(self, graph: Graph, targets: np.ndarray) -> Ragged:
        return Ragged.singletons(targets)

    def touching(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        return nodes[np.isin(nodes, graph.classified)]

    def targets(self, graph: Graph) -> np.ndarray:
        return graph.classified

    def output_rows(self, probes: Ragged) -> np.ndarray:
        return probes.values

    def speaks_for_target(self, scopes: Scopes) -> np.ndarray:
        return scopes.central

    def degree(self, graph: Graph) -> np.ndarray:
        return graph.degree

    def walks(self, graph: Graph, hops: int) -> np.ndarray:
        return graph.walks(hops)


NODES = NodeLevel()
