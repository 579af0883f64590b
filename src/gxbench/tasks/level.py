"""What a target is: which nodes anchor it, and how the model is asked about it."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.scope import Scopes

LevelName = Literal["node", "link", "graph"]


class Level(ABC):
    """Targets are numbered from 0 to `count` - 1, and the model gives a row of scores for each."""

    name: ClassVar[LevelName]
    centres: ClassVar[int]  # how many of its first anchors are the target itself; a graph singles none out
    # What tells the model its targets; None if it answers for every node.
    argument: ClassVar[str | None] = None
    apart: ClassVar[bool] = False  # is each target a graph of its own, which the model may be given alone?

    @abstractmethod
    def count(self, graph: Graph) -> int: ...

    @abstractmethod
    def anchors(self, graph: Graph, targets: np.ndarray) -> Ragged:
        """The nodes that each target's readout reads."""

    @abstractmethod
    def touching(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """The targets that have an anchor among these distinct nodes."""

    def targets(self, graph: Graph) -> np.ndarray:
        """Those that the user chooses from."""
        return np.arange(self.count(graph))

    def population(self, graph: Graph) -> np.ndarray:
        """Those that stand for the whole data, whichever are chosen."""
        return self.targets(graph)

    def moved_to(self, graph: Graph, nodes: np.ndarray) -> Self:
        """This level with targets at these nodes, on which to try a model."""
        return self

    def readout(self, places: Ragged) -> dict[str, Tensor]:
        """The model's `argument`, for targets whose anchors are at these rows of x."""
        return {}

    def output_rows(self, probes: Ragged) -> np.ndarray:
        """The rows of the output that answer for `probes`, which are rows of x, listed by target."""
        return probes.owner

    def speaks_for_target(self, scopes: Scopes) -> np.ndarray:
        """Per scope node: is the output that is read there the target's?"""
        return np.ones(len(scopes.hop), bool)

    def forbids(self, graph: Graph, targets: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Whether each pair may not be flipped for its target: the link itself, or a pair outside the graph."""
        return np.zeros(len(targets), bool)

    def degree(self, graph: Graph) -> np.ndarray:
        """Per target, the mean degree of its anchors."""
        anchors = self.anchors(graph, np.arange(self.count(graph)))
        return anchors.sum(graph.degree[anchors.values]) / anchors.sizes

    @abstractmethod
    def walks(self, graph: Graph, hops: int) -> np.ndarray:
        """Per target, a bound on the arcs within `hops`."""

    def first_anchors(self, graph: Graph, targets: np.ndarray) -> np.ndarray:
        anchors = self.anchors(graph, targets)
        return anchors.values[anchors.ptr[:-1]]

    def scopes(self, graph: Graph, variants: Variants, hops: int, free: Ragged | None = None) -> Scopes:
        return Scopes.of(graph, variants, hops, free, self.anchors(graph, variants.targets), self.centres)
