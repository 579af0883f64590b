"""The structure of a graph, and batches of slightly edited copies of it."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from gxbench.core.ragged import Ragged, offsets
from gxbench.graph.schema import Schema

# Which way a model passes messages over a directed graph's arcs.
Flow = Literal["forward", "backward", "both"]


class Graph:
    """Arcs sorted by destination, each with the key of the edge that it belongs to.

    An *edge* is what a flip adds or removes and what an explanation scores: an unordered pair in an
    undirected graph, an ordered one otherwise. Parallel arcs belong to one edge. Its key encodes
    (relation, u, v). A graph is undirected if every arc has its reverse and `directed` is not set.
    Hops are counted against the `flow`. The graph may consist of `parts`, which no edge can join.
    """

    flow: Flow = "forward"

    def __init__(
        self,
        edge_index: np.ndarray,
        num_nodes: int,
        *,
        directed: bool = False,
        schema: Schema | None = None,
        relation: np.ndarray | int = 0,
        parts: np.ndarray | None = None,
    ) -> None:
        source, sink = edge_index
        # Each part's first node, followed by the number of nodes.
        self.parts = np.array([0, num_nodes]) if parts is None else parts
        self.edge_index, self.num_nodes, self.schema = edge_index, num_nodes, schema
        by_sink = sink * num_nodes + source
        self.column = np.argsort(by_sink, kind="stable")
        self.directed = directed or not np.array_equal(
            by_sink[self.column], np.sort(source * num_nodes + sink)
        )
        self.degree = np.bincount(sink, minlength=num_nodes)
        self.indptr = offsets(self.degree)
        self.source = source[self.column]
        self.column_key = self.key(source, sink, relation)
        self.arc_key = self.column_key[self.column]
        # The keys with a row for each relation and u, so that a search stays within one node's edges.
        keys, relations = np.sort(self.arc_key), 1 if schema is None else len(schema.relations)
        self._keys = Ragged(keys, offsets(np.bincount(keys // num_nodes, minlength=relations * num_nodes)))
        self._walks: dict[tuple[Flow, int], np.ndarray] = {}
        self._senders = {"forward": (self.indptr, self.source, self.arc_key, self.column)}

    @classmethod
    def of(cls, data: Any) -> "Graph":
        """The structure of a PyG `Data`."""
        schema = data.get("schema") if isinstance(data.get("schema"), Schema) else None
        return cls(
            np.ascontiguousarray(data.edge_index.cpu().numpy(), np.int64),
            len(data.x),
            directed=bool(data.get("directed", False)),
            schema=schema,
            relation=0 if schema is None else data.relation.cpu().numpy(),
            parts=data.get("graph_starts"),
        )

    @property
    def classified(self) -> np.ndarray:
        """The nodes that have a prediction to explain."""
        return (
            np.arange(self.num_nodes) if self.schema is None else self.schema.nodes_of(self.schema.labelled)
        )

    @property
    def one_way(self) -> bool:
        """Whether messages only follow the direction of an edge."""
        return self.directed and self.flow == "forward"

    @property
    def orders(self) -> int:
        """How many orders of two nodes name one edge."""
        return 1 if self.directed else 2

    @property
    def draws_a_pair(self) -> int:
        """About how many random pairs it takes to find a possible one: most pairs of types have no relation."""
        return 1 if self.schema is None else 4

    def part_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.parts, nodes, side="right") - 1

    def part_size(self, nodes: np.ndarray) -> np.ndarray:
        part = self.part_of(nodes)
        return self.parts[part + 1] - self.parts[part]

    def partners(self, nodes: np.ndarray) -> Ragged:
        """For each of these nodes, all nodes of its part."""
        return Ragged(self.parts[:0], self.parts).positions(self.part_of(nodes))

    def any_partner(self, nodes: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """For each of these nodes, one of its part, picked by a U(0, 1) draw."""
        return self.parts[self.part_of(nodes)] + (draws * self.part_size(nodes)).astype(np.int64)

    def has_few_pairs(self, nodes: np.ndarray, most: int) -> np.ndarray:
        """Whether `pairs_beside` would list at most so many for each node. Between types they are never listed."""
        return (self.part_size(nodes) ** 2 <= most) & (self.schema is None)

    def pairs_beside(self, nodes: np.ndarray) -> Ragged:
        """For each of these nodes, the sorted keys of all pairs in its part."""
        size, first = self.part_size(nodes), self.parts[self.part_of(nodes)]
        pairs = Ragged.counting(size**2)
        u, v = np.divmod(pairs.values, size[pairs.owner]) + first[pairs.owner]
        return Ragged(self.key(u, v), pairs.ptr).where((u <= v) | self.directed)

    def drawn_ends(
        self, near: np.ndarray, far: np.ndarray, draws: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs as (u, v): in a directed graph mostly arcs into `near`, as messages flow, by U(0, 1) `draws`."""
        outward = (draws < 0.25) | (not self.directed)
        return np.where(outward, near, far), np.where(outward, far, near)

    @cached_property
    def reversed(self) -> "Graph":
        """The graph whose incoming arcs are this one's outgoing arcs."""
        return Graph(self.edge_index[::-1], self.num_nodes, directed=True) if self.directed else self

    @cached_property
    def without_loops(self) -> "Graph":
        proper = self.edge_index[0] != self.edge_index[1]
        if proper.all():
            return self
        return Graph(self.edge_index[:, proper], self.num_nodes, directed=self.directed)

    def with_flow(self, flow: Flow) -> "Graph":
        if flow == self.flow or not self.directed:
            return self
        other = copy.copy(self)
        other.flow = flow
        return other

    @property
    def senders(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """`indptr`, `source`, `arc_key` and `column` of the arcs that bring each node messages."""
        if self.flow not in self._senders:
            backward = self.edge_index[::-1]
            source, sink = backward if self.flow == "backward" else np.hstack([self.edge_index, backward])
            order = np.argsort(sink, kind="stable")
            indptr, column = (
                offsets(np.bincount(sink, minlength=self.num_nodes)),
                order % max(len(self.source), 1),
            )
            self._senders[self.flow] = indptr, source[order], self.column_key[column], column
        return self._senders[self.flow]

    def walks(self, hops: int) -> np.ndarray:
        """Per node, a bound on the arcs within `hops`, found without a search: the walks that end there."""
        if (self.flow, hops) not in self._walks:
            indptr, source, *_ = self.senders
            walks = np.diff(indptr) * (hops > 0)
            if hops > 1:
                arcs = sparse.csr_array((np.ones_like(source), source, indptr), (self.num_nodes,) * 2)
                walks = np.minimum(walks + arcs @ self.walks(hops - 1), len(source))
            self._walks[self.flow, hops] = walks
        return self._walks[self.flow, hops]

    def key(self, u: np.ndarray, v: np.ndarray, relation: np.ndarray | int = 0) -> np.ndarray:
        if not self.directed:
            u, v = np.minimum(u, v), np.maximum(u, v)
        return (relation * self.num_nodes + u) * self.num_nodes + v

    def possible_key(self, u: np.ndarray, v: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """`key`, negative where no such edge can be. U(0, 1) `draws` choose between relations."""
        keys = self.key(u, v, 0 if self.schema is None else self.schema.relation_between(u, v, draws))
        return np.where(self.part_of(u) == self.part_of(v), keys, -1) if len(self.parts) > 2 else keys

    def ends(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rest, v = np.divmod(keys, self.num_nodes)
        return rest % self.num_nodes, v

    def relation_of(self, keys: np.ndarray) -> np.ndarray:
        return keys // self.num_nodes**2

    def columns_of(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        """Edges as the columns of a table: u, v and, if there is a schema, relation."""
        u, v = self.ends(keys)
        return {"u": u, "v": v} | ({} if self.schema is None else {"relation": self.relation_of(keys)})

    def has(self, keys: np.ndarray) -> np.ndarray:
        return self._keys.find((keys // self.num_nodes).clip(0, len(self._keys) - 1), keys) >= 0

    def copies(self, keys: np.ndarray) -> np.ndarray:
        """How many parallel arcs each of these edges has in one direction; 1 for a new edge."""
        repeated, counts = self._parallel
        place = np.searchsorted(repeated, keys)
        return np.where(repeated[place] == keys, counts[place], 1)

    @property
    def has_parallel_arcs(self) -> bool:
        return len(self._parallel[0]) > 1

    @cached_property
    def _parallel(self) -> tuple[np.ndarray, np.ndarray]:
        one_way = self.directed | (self.edge_index[0] <= self.edge_index[1])
        keys, counts = np.unique(self.column_key[one_way], return_counts=True)
        return np.append(keys[counts > 1], np.iinfo(np.int64).max), np.append(counts[counts > 1], 1)

    def arcs_of(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An `edge_index` of these edges, and each arc's key."""
        arcs = np.stack(self.ends(keys))
        return (arcs, keys) if self.directed else (np.hstack([arcs, arcs[::-1]]), np.tile(keys, 2))

    def edited(self, flips: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The whole `edge_index` after `flips`, with each arc's key and original column (-1 if it is new)."""
        kept = np.flatnonzero(~np.isin(self.column_key, flips))
        added, keys = self.arcs_of(flips[~self.has(flips)])
        return (
            np.hstack([self.edge_index[:, kept], added]),
            np.concatenate([self.column_key[kept], keys]),
            np.concatenate([kept, np.full(len(keys), -1)]),
        )


@dataclass(frozen=True, eq=False)
class Variants:
    """Copies of one graph: copy `i` is about `targets[i]` and has the edges `flips[i]` (sorted keys) flipped."""

    targets: np.ndarray
    flips: Ragged

    @classmethod
    def clean(cls, targets: np.ndarray) -> "Variants":
        return cls(targets, Ragged.empty(len(targets)))

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray | slice) -> "Variants":
        return Variants(self.targets[rows], self.flips.take(rows))
