"""The edges that an explanation scores."""

from dataclasses import dataclass

import numpy as np

from gxbench.core.ragged import Ragged, distinct, offsets
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph, Variants


@dataclass(frozen=True, eq=False)
class Scopes:
    """For each variant, the subgraph induced by the nodes within L hops of its target."""

    variants: Variants
    free: Ragged  # edges that count as present, with weights still to be given
    nodes: Ragged  # global ids in breadth-first order, so the target is first
    hop: np.ndarray  # per node
    edges: Ragged  # sorted keys
    ends: np.ndarray  # [2, edges]: the positions of u and v in `nodes.values`
    slot: np.ndarray  # per edge: its position in `free`, or -1
    outer_degree: np.ndarray  # per node: its arcs from outside the scope

    @classmethod
    def of(cls, graph: Graph, variants: Variants, hops: int, free: Ragged | None = None) -> "Scopes":
        free = Ragged.empty(len(variants)) if free is None else free
        cut = crop(graph, variants.flips, free, Ragged.singletons(variants.targets), hops, induced=True)
        u, v = cut.nodes.values[cut.edge_index]
        arcs = np.arange(len(u)) if graph.directed else np.flatnonzero(u <= v)
        owner = cut.nodes.owner[cut.incoming.values]
        arcs = arcs[distinct(cut.key[arcs], owner[arcs])]
        edges = Ragged(cut.key[arcs], offsets(np.bincount(owner[arcs], minlength=len(variants))))
        ends = np.ascontiguousarray(cut.edge_index[:, arcs])
        outer_degree = cut.fixed_degree - cut.incoming.count(cut.slot < 0)
        return cls(variants, free, cut.nodes, cut.hop, edges, ends, cut.slot[arcs] // 2, outer_degree)

    def __len__(self) -> int:
        return len(self.variants)

    @property
    def edge_targets(self) -> np.ndarray:
        return self.variants.targets[self.edges.owner]

    def directions(self, graph: Graph) -> np.ndarray:
        """Per edge, the number of directions that its score is averaged over."""
        return np.where(graph.directed | (self.ends[0] == self.ends[1]), 1, 2)
