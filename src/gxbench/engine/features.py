"""A graph's node features, read by rows, so that noise on them costs only the rows that are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph

# Nodes -> a new tensor with what is added to their features. A node's row must not depend on the other nodes.
FeatureNoise = Callable[[np.ndarray], Tensor]
_NUMBERS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Features:
    """(`stored` + `noise`) @ `projection`."""

    stored: Tensor
    noise: FeatureNoise | None = None
    projection: Tensor | None = None
    batches: int | None = None  # how many batches will read them, if that is known

    def few(self, rows: int) -> bool:
        """Whether computing this many rows for each batch is less work than one pass over the graph."""
        return self.batches is not None and rows * self.batches < len(self.stored)

    def few_around(self, graph: Graph, probes: Ragged, hops: int) -> bool:
        """The same for the nodes within `hops` of each row of `probes`."""
        if self.batches is None or self.few(graph.walks(hops)[probes.values].sum()):
            return self.batches is not None
        # Walks count a hub's neighbours once for each probe beside it.
        none = Ragged.empty(len(probes))
        return self.few(len(probes.values)) and self.few(len(crop(graph, none, none, probes, hops).hop))

    def rows(self, nodes: np.ndarray) -> Tensor:
        if self.few(len(nodes)):
            return self.computed(nodes)
        return self.whole.index_select(0, torch.from_numpy(nodes))

    @cached_property
    def whole(self) -> Tensor:
        if self.noise is None:
            return self._projected(self.stored)
        return self.computed(np.arange(len(self.stored)))

    @cached_property
    def mean(self) -> Tensor:
        return self.whole.mean(0)

    @cached_property
    def spread(self) -> Tensor:
        return self.whole.max() - self.whole.min()

    def computed(self, nodes: np.ndarray) -> Tensor:
        """These rows, without a pass over the graph."""
        width, step = self.stored.shape[1], max(1, _NUMBERS_AT_ONCE // self.stored.shape[1])
        result = self.stored.new_empty(
            len(nodes), width if self.projection is None else self.projection.shape[1]
        )
        # In parts that stay in the cache.
        for part, place in zip(torch.from_numpy(nodes).split(step), result.split(step), strict=True):
            rows = self.stored.index_select(0, part)
            place.copy_(self._projected(rows if self.noise is None else rows.add_(self.noise(part.numpy()))))
        return result

    def _projected(self, rows: Tensor) -> Tensor:
        return rows if self.projection is None else rows @ self.projection
