"""Targets that are whole graphs: the parts of one disjoint union."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph
from gxbench.tasks.level import Level


@dataclass(frozen=True)
class GraphLevel(Level):
    name = "graph"
    centres = 0
    argument = "batch"
    apart = True

    def count(self, graph: Graph) -> int:
        return len(graph.parts) - 1

    def anchors(self, graph: Graph, targets: np.ndarray) -> Ragged:
        return Ragged(graph.parts[:0], graph.parts).positions(targets)

    def touching(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        return np.unique(graph.part_of(nodes))

    def readout(self, places: Ragged) -> dict[str, Tensor]:
        return {self.argument: torch.from_numpy(places.owner)}

    def forbids(self, graph: Graph, targets: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return (graph.part_of(u) != targets) | (graph.part_of(v) != targets)

    def walks(self, graph: Graph, hops: int) -> np.ndarray:
        return np.diff(graph.indptr[graph.parts] + graph.parts)

    def first_anchors(self, graph: Graph, targets: np.ndarray) -> np.ndarray:
        return graph.parts[targets]
