"""The edited graphs behind an audit's figures, on which the engine's shortcuts are checked at the end."""

import numpy as np
import pandas as pd

from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Graph, Variants


def reported_graphs(graph: Graph, targets: np.ndarray, flips: pd.DataFrame, edges: pd.DataFrame) -> Variants:
    """Each target's attacked graph, and its clean graph without the top set and without the rest of the scope."""
    clean = edges[edges.graph == "clean"]

    def edits(rows: pd.DataFrame) -> Ragged:
        keys = graph.key(
            rows.u.to_numpy(), rows.v.to_numpy(), rows.relation.to_numpy() if graph.schema else 0
        )
        return Ragged.sets(keys, rows.target.to_numpy(), targets.max() + 1).take(targets)

    tables = (flips, clean[clean.top], clean[~clean.top]) if "u" in clean else (flips,)
    return Variants(np.tile(targets, len(tables)), Ragged.stack([edits(rows) for rows in tables]))
