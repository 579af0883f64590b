"""How many targets are worked on at once. It depends on nothing but the graph, the model and the targets."""

import numpy as np

from gxbench.graph.graph import Graph, Variants
from gxbench.support.parallel import runs_within
from gxbench.tasks.level import Level
from gxbench.tasks.node_level import NODES

# An ordinary batch: enough to hide Python's overhead, little enough to stay in the cache.
BATCH_EDGES, BATCH_TARGETS = 1 << 14, 64
# The arcs that the crops of a batch may hold, at about 150 bytes each. A larger target is a batch by itself.
MOST_ARCS = 1 << 21
_RANDOM_NODES = 64  # about as many as an attack's candidates bring into a scope


class Batching:
    """For a back end that computes on `hops` around a target, or on the whole graph if that is None."""

    def __init__(
        self, graph: Graph, depth: int, hops: int | None, factor: int = 1, level: Level = NODES
    ) -> None:
        self._factor = factor
        if level.apart:
            self._arcs = level.walks(graph, 0)
            edges = self._arcs.mean() / 3  # it counts each edge twice, and the nodes
        elif hops is None:
            edges = float(len(graph.source) + graph.num_nodes)
            self._arcs = np.broadcast_to(int(edges), level.count(graph))
        else:
            self._arcs, population = level.walks(graph, hops + 1), level.population(graph)
            sample = population[np.linspace(0, len(population) - 1, 32).astype(np.int64)]
            # A hub in the sample would cost much and say nothing about the usual target.
            sample = sample[level.walks(graph, hops)[sample] <= MOST_ARCS // 8]
            edges = (
                level.scopes(graph, Variants.clean(sample), hops).edges.sizes.mean()
                if len(sample)
                else np.inf
            )
        self._usual = factor * int(np.clip(BATCH_EDGES // max(edges, 1), 1, BATCH_TARGETS))
        self._attacked = int(_RANDOM_NODES * graph.walks(depth).mean())

    def batches(self, targets: np.ndarray, times: float = 1) -> list[slice]:
        """Runs of the usual number of targets, or `times` as many for light or heavy work; fewer around hubs."""
        size, most = max(1, int(self._usual * times)), MOST_ARCS * self._factor
        costs = np.maximum((self._arcs[targets] + self._attacked) * size, most)
        return list(runs_within(costs.tolist(), most * size))

    def runs(self, targets: np.ndarray, scope_sizes: np.ndarray, edges: int) -> list[slice]:
        """Runs of edited graphs with up to `edges` scope edges. A small scope next to a hub counts for more."""
        costs = np.maximum(scope_sizes, self._arcs[targets] // (MOST_ARCS // BATCH_EDGES))
        return list(runs_within(costs.tolist(), edges * self._factor)) if len(targets) else []
