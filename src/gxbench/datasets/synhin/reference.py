"""All that the generator needs to know of a real graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gxbench.graph.schema import EdgeType

Histogram = Mapping[int, int]  # degree -> nodes that have it
REVERSE_PREFIX = "rev_"


def reverse_of(edge_type: EdgeType) -> EdgeType:
    source, name, destination = edge_type
    return destination, REVERSE_PREFIX + name, source


def histogram(degrees: np.ndarray) -> dict[int, int]:
    values, counts = np.unique(degrees, return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def ks_distance(first: Histogram, second: Histogram) -> float:
    """The largest gap between two cumulative distributions (Kolmogorov-Smirnov)."""
    degrees = sorted({*first, *second})
    one, other = (np.cumsum([counts.get(degree, 0) for degree in degrees]) for counts in (first, second))
    return float(np.abs(one / one[-1] - other / other[-1]).max())


@dataclass(frozen=True)
class Relation:
    """One edge type. Its near end is the one fewer relations away from the labelled type."""

    edge_type: EdgeType
    near_degrees: Histogram
    far_degrees: Histogram
    near_row: int = 0  # of `edge_index`

    @property
    def near(self) -> str:
        return self.edge_type[2 * self.near_row]

    @property
    def far(self) -> str:
        return self.edge_type[2 - 2 * self.near_row]

    @property
    def limit(self) -> int:
        """The most edges that a node at the near end has."""
        return max(self.near_degrees)

    @property
    def mean_degree(self) -> float:
        return float(np.average(list(self.near_degrees), weights=list(self.near_degrees.values())))

    def draw_degrees(self, nodes: int, rng: np.random.Generator) -> np.ndarray:
        degrees, counts = np.array(sorted(self.near_degrees.items())).T
        return rng.choice(degrees, nodes, p=counts / counts.sum())


@dataclass(frozen=True)
class Reference:
    """A schema with its degree distributions. `relations` run outward from the labelled type."""

    labelled: str
    classes: int
    multi_label: bool
    relations: tuple[Relation, ...]
    features: int = 64

    @property
    def node_types(self) -> list[str]:
        return list(dict.fromkeys([self.labelled, *(relation.far for relation in self.relations)]))

    @property
    def motif_relations(self) -> list[Relation]:
        """Those that can join two labelled nodes through a node of another type."""
        return [
            relation
            for relation in self.relations
            if relation.near == self.labelled != relation.far and relation.limit > 0
        ]
