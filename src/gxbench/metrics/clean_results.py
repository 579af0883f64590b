"""What holds on the clean graph, against which every attack is judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.top_sets import TopSets


@dataclass(frozen=True, eq=False)
class CleanResults:
    """The clean predictions and explanations of a batch of targets."""

    explanations: Explanations
    output: Tensor
    labels: Tensor
    top_sets: TopSets
    seed: int  # breaks ties
    faithfulness: Faithfulness | None = None

    @property
    def targets(self) -> np.ndarray:
        return self.explanations.scopes.variants.targets

    @property
    def edges(self) -> Ragged:
        return self.explanations.edges

    @property
    def items(self) -> Ragged:
        """What `ranks` and `top` are about."""
        return self.explanations.items

    @cached_property
    def k(self) -> np.ndarray:
        """The size of the top set. It also serves after an attack, so growing the scope earns nothing."""
        return self.top_sets.size(self.explanations)

    @cached_property
    def ranks(self) -> np.ndarray:
        return self.explanations.ranks(self.seed)

    @cached_property
    def top(self) -> Ragged:
        return self.items.where(self.ranks < self.k[self.items.owner])

    @cached_property
    def top_edges(self) -> Ragged:
        """The top set or, where that holds no edges, the edges between the nodes that it lies at."""
        scopes = self.explanations.scopes
        if self.items is self.edges:
            return self.top
        marked = np.zeros(len(scopes.hop), bool)
        marked[scopes.item_ends[0, self.top.holds(self.items)]] = True
        return self.edges.where(marked[scopes.ends].all(0))
