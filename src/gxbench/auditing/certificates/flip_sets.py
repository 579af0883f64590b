"""Every set of flips that changes a target's crop, listed lazily and once.

A flip's *home* is the end at which it enters the crop: the sink of an arc, or else the end that comes first by hop
and id. Flips at hop h move no node into or out of hop h or less. So if a set is applied in the order of its homes,
each flip's home already has its final hop, and it is enough to extend each set by the flips that come after its last
one in the crop of the graph edited so far. That finds the flips which are in reach only through others, and leaves out
only sets with a flip outside the final crop, which is then the crop of a smaller set.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.engine.crops.program import Reach
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph

Flips = tuple[int, ...]  # keys
_Place = tuple[int, int, int]  # a flip's home, by hop and id, and its place among the flips there
_OUTSIDE = np.iinfo(np.int64).max
_MOST_KEPT = 1 << 22  # keys


@dataclass(eq=False)
class FlipSets:
    graph: Graph
    anchors: np.ndarray
    reach: Reach | None  # None: every flip counts
    permits: Callable[[np.ndarray], np.ndarray]  # of keys
    _at_home: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)
    _kept: int = field(default=0, init=False)

    def up_to(self, budget: int) -> Iterator[Flips]:
        """By size, and then the nearest first. It holds no more sets than it has yielded."""
        level: list[tuple[Flips, _Place]] = [((), (-1, -1, -1))]
        for size in range(1, budget + 1):
            shorter, level = level, []
            for flips, last in shorter:
                for key, place in self._after(flips, last):
                    yield (longer := (*flips, key))
                    if size < budget:
                        level.append((longer, place))

    def _after(self, flips: Flips, last: _Place) -> Iterator[tuple[int, _Place]]:
        nodes, hops = self._crop(flips)
        reach = self.reach
        rim = _OUTSIDE if reach is None else reach.hops
        homes = (hops > last[0]) | ((hops == last[0]) & (nodes >= last[1]))
        homes = np.flatnonzero(homes & ((hops < rim) | (reach is not None and reach.induced)))
        homes = homes[hops[homes].argsort(kind="stable")]
        for hop, home in zip(hops[homes].tolist(), nodes[homes].tolist(), strict=True):
            keys, others = self._flips_at(home)
            if not len(keys):
                continue
            place = np.searchsorted(nodes, others).clip(max=len(nodes) - 1)
            their_hop = np.where(nodes[place] == others, hops[place], _OUTSIDE)
            counts = (their_hop <= rim) | (hop < rim)
            if not self._by_sink:
                counts &= (their_hop > hop) | ((their_hop == hop) & (others > home))
            if (hop, home) == last[:2]:
                counts[: last[2] + 1] = False
            for number in np.flatnonzero(counts):
                yield int(keys[number]), (hop, home, int(number))

    @property
    def _by_sink(self) -> bool:
        return self.graph.directed and not (self.reach and self.reach.both_ways)

    def _crop(self, flips: Flips) -> tuple[np.ndarray, np.ndarray]:
        """Its sorted nodes, and their hops. Without a reach, hops only put the target's neighbours first."""
        if self.reach is None:
            nodes = self.graph.partners(self.anchors[:1]).values
            near, hop = self._within((), 2)
            hops = np.full(len(nodes), 3)
            hops[near - nodes[0]] = hop
            return nodes, hops
        nodes, hops = self._within(flips, self.reach.hops)
        order = nodes.argsort()
        return nodes[order], hops[order]

    def _within(self, flips: Flips, hops: int) -> tuple[np.ndarray, np.ndarray]:
        graph = self.graph.with_flow("forward" if self._by_sink else "both")
        cut = crop(graph, _row(np.array(sorted(flips), np.int64)), Ragged.empty(1), _row(self.anchors), hops)
        return cut.nodes.values, cut.hop

    def _flips_at(self, home: int) -> tuple[np.ndarray, np.ndarray]:
        """The permitted keys that could have this home, removals first, and their other ends."""
        if (known := self._at_home.get(home)) is not None:
            return known
        graph, partners = self.graph, self.graph.partners(np.array([home])).values
        ends = [(partners, np.full(len(partners), home))]
        if graph.directed and not self._by_sink:
            ends.append(ends[0][::-1])
        keys = np.concatenate([_keys_between(graph, *each) for each in ends])
        keys = keys[self.permits(keys)]
        keys = keys[np.argsort(~graph.has(keys), kind="stable")]
        if self._kept > _MOST_KEPT:
            self._at_home, self._kept = {}, 0
        self._kept += len(keys)
        self._at_home[home] = keys, np.add(*graph.ends(keys)) - home
        return self._at_home[home]


def _keys_between(graph: Graph, source: np.ndarray, sink: np.ndarray) -> np.ndarray:
    """With one key for each relation that can carry an arc."""
    if graph.schema is None:
        return graph.key(source, sink)
    arc, relation = np.nonzero(graph.schema.carries(source, sink))
    return graph.key(source[arc], sink[arc], relation)


def _row(values: np.ndarray) -> Ragged:
    return Ragged(values, np.array([0, len(values)]))
