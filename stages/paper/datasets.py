"""Table 3: the graphs' sizes, and whether the model needs their edges."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from stages.common.statistics import estimates
from stages.paper.published import beside_table3


def sizes(graphs: Mapping[str, Iterable[Mapping[str, np.ndarray]]]) -> pd.DataFrame:
    """From each dataset's graphs, one for each seed."""
    counts = pd.DataFrame(
        {"dataset": name, "nodes": len(graph["x"]), "arcs": graph["edge_index"].shape[1]}
        for name, drawn in graphs.items()
        for graph in drawn
    )
    counts["degree"] = counts.arcs / counts.nodes
    return beside_table3(estimates(counts, ["dataset"], ["nodes", "arcs", "degree"]))


def accuracy(scores: pd.DataFrame) -> pd.DataFrame:
    """Held-out accuracy, and the feature-only MLP's lead over the GCN, paired by seed."""
    wide = scores.pivot_table("accuracy", ["dataset", "seed"], "model", sort=False).reset_index()
    return estimates(wide.assign(mlp_lead=wide.mlp - wide.gcn), ["dataset"], ["gcn", "mlp", "mlp_lead"])
