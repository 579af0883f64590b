"""Ground-truth explanations, looked up by target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Truth:
    """One sorted row per node of the graph. An empty row means that the node has no known explanation."""

    edges: Ragged
    nodes: Ragged | None

    @classmethod
    def of(cls, data: Any, graph: Graph, explained: np.ndarray | None = None) -> "Truth | None":
        """From `truth_edges` rows (target, u, v) and `truth_nodes` rows (target, node), if `data` has them.

        In a multi-label task, only the edges whose `truth_label` is the node's `explained` label count.
        """
        if data.get("truth_edges") is None:
            return None
        target, u, v = data.truth_edges.cpu().numpy().T
        keys = graph.key(u, v, 0 if graph.schema is None else data.truth_relation.numpy())
        if explained is not None and "truth_label" in data:
            counted = data.truth_label.numpy() == explained[target]
            keys, target = keys[counted], target[counted]
        nodes = None
        if data.get("truth_nodes") is not None:
            owner, node = data.truth_nodes.cpu().numpy().T
            nodes = Ragged.sets(node, owner, graph.num_nodes)
        return cls(Ragged.sets(keys, target, graph.num_nodes), nodes)
