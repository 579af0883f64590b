"""The part of a graph that an explanation is about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gxbench.core.ragged import Ragged, distinct
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.spaces import EDGES, Space
from gxbench.support.jit import kernel


@dataclass(frozen=True, eq=False)
class Scopes:
    """For each variant, the subgraph induced by the nodes within L hops of its target's anchors."""

    variants: Variants
    free: Ragged  # edges that count as present, with weights still to be given
    nodes: Ragged  # global ids in breadth-first order, so the anchors are first
    hop: np.ndarray  # per node
    edges: Ragged  # sorted keys
    ends: np.ndarray  # [2, edges]: the positions of u and v in `nodes.values`
    slot: np.ndarray  # per edge: its position in `free`, or -1
    outer_degree: np.ndarray  # per node: its arcs from outside the scope
    # How many of the first nodes are the target itself: a node, a link's ends, or none of a graph.
    centres: int = 1
    space: Space = EDGES
    placeless: bool = False  # whole graphs whose random draws must not depend on their places in a list

    @classmethod
    def of(
        cls,
        graph: Graph,
        variants: Variants,
        hops: int,
        free: Ragged | None = None,
        anchors: Ragged | None = None,
        centres: int = 1,
    ) -> "Scopes":
        """Without `anchors`, the targets are nodes."""
        anchors = Ragged.singletons(variants.targets) if anchors is None else anchors
        free = Ragged.empty(len(variants)) if free is None else free
        cut = crop(graph, variants.flips, free, anchors, hops, induced=True, as_edges=True)
        nodes, incoming = cut.nodes, cut.incoming
        # From the lowest node on, a plain undirected graph's keys come sorted.
        by_id = distinct(nodes.values, nodes.owner)
        keys, ends, slot = _gathered(by_id, incoming.ptr, incoming.values, cut.key, cut.slot, graph.directed)
        edges = Ragged(keys, incoming.ptr[nodes.ptr])
        if not _rising(edges.ptr, keys):
            order = distinct(keys, edges.owner, first=not graph.directed)
            ends, slot = np.ascontiguousarray(ends[:, order]), slot[order]
            edges = Ragged(keys[order], np.searchsorted(edges.owner[order], np.arange(len(variants) + 1)))
        return cls(variants, free, nodes, cut.hop, edges, ends, slot, cut.fixed_degree, centres)

    def __len__(self) -> int:
        return len(self.variants)

    @property
    def edge_targets(self) -> np.ndarray:
        return self.variants.targets[self.edges.owner]

    @property
    def items(self) -> Ragged:
        """The sorted keys of what an explanation scores: `edges`, unless the `space` is another."""
        return self._items[0]

    @property
    def item_ends(self) -> np.ndarray:
        """[2, items]: the positions in `nodes.values` of an edge's ends, or twice of the node that holds the item."""
        return self._items[1]

    @property
    def item_targets(self) -> np.ndarray:
        return self.variants.targets[self.items.owner]

    @property
    def draw_targets(self) -> np.ndarray:
        """Per variant, what random draws go by in place of its target."""
        return self.variants.targets * (not self.placeless)

    @property
    def draw_keys(self) -> np.ndarray:
        """The same per item. In a `placeless` scope, an edge has the key that it would have in its graph alone."""
        if not self.placeless:
            return self.items.values
        (u, v), size = self.nodes.column[self.item_ends], self.nodes.sizes[self.items.owner]
        return (u * size + v) * self.space.width + self.space.feature_of(self.items.values)

    @cached_property
    def _items(self) -> tuple[Ragged, np.ndarray]:
        return self.space.items(self)

    @property
    def central(self) -> np.ndarray:
        """Per node: is it one of the target's `centres`?"""
        return self.nodes.column < self.centres

    def degree(self, graph: Graph) -> np.ndarray:
        """Per node, in the edited graph. In a directed one, incoming arcs count."""
        sinks = self.ends[1] if graph.directed else self.ends.ravel()
        return self.outer_degree + np.bincount(sinks, minlength=len(self.hop))

    def directions(self, graph: Graph) -> np.ndarray:
        """Per item, the number of directions that its score is averaged over."""
        return np.where(np.equal(*self.item_ends), 1, graph.orders)


@kernel
def _gathered(
    order: np.ndarray,
    indptr: np.ndarray,
    source: np.ndarray,
    key: np.ndarray,
    slot: np.ndarray,
    directed: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys, ends and slots of the edges whose arcs lead into the nodes `order`."""
    keys, ends, slots, count = np.empty_like(key), np.empty((2, len(key)), np.int64), np.empty_like(slot), 0
    sources, sinks = (ends[0], ends[1]) if directed else (ends[1], ends[0])
    for node in order:
        for arc in range(indptr[node], indptr[node + 1]):
            keys[count], sources[count], sinks[count], slots[count] = (
                key[arc],
                source[arc],
                node,
                slot[arc] >> 1,
            )
            count += 1
    return keys, ends, slots


@kernel
def _rising(ptr: np.ndarray, keys: np.ndarray) -> bool:
    for row in range(len(ptr) - 1):
        for place in range(ptr[row] + 1, ptr[row + 1]):
            if keys[place] <= keys[place - 1]:
                return False
    return True
