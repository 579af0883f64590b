"""One row of measures per target."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Graph
from gxbench.graph.truth import Truth
from gxbench.metrics.accuracy import auroc, gea_ceiling, gea_chance, jaccard
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import COSINES, decided_by_ties, destroyed, top_set
from gxbench.support.failures import FAILED

TRUTH_COLUMNS = ["gea_clean", "gea_attacked", "delta_gea", "gea_chance", "gea_ceiling"]


def target_rows(
    predictor: Predictor, clean: CleanResults, after: Explanations, output: Tensor, truth: Truth | None
) -> pd.DataFrame:
    """Compare the clean graph with the attacked one."""
    task, owner = predictor.task, np.arange(len(output))
    predictions = task.compared(clean.output, output, clean.labels)
    measures = {name: measure(clean, after, owner) for name, measure in COSINES.items()}
    measures |= {name: np.full(len(owner), np.nan) for name in TRUTH_COLUMNS}
    if truth is not None:
        measures |= _accuracy(clean, after, truth)
    measures |= {
        "delta_label": ~task.kept(clean.output, output).numpy(),
        **task.change(predictions),
    }
    measures |= {"destroyed": destroyed(after), "decided_by_ties": decided_by_ties(clean)}
    status = np.where(after.failed & (clean.explanations.status == "ok"), FAILED, clean.explanations.status)
    usable = status == "ok"
    return pd.DataFrame(
        {
            "target": clean.targets,
            "status": status,
            **predictions,
            "flips": after.scopes.variants.flips.sizes,
            **{name: np.where(usable, values, np.nan) for name, values in measures.items()},
            "degree": predictor.degree[clean.targets],
            "scope_size": clean.items.sizes,
            "k": clean.k,
        }
    )


def _accuracy(clean: CleanResults, after: Explanations, truth: Truth) -> dict[str, np.ndarray]:
    if (true := clean.explanations.scopes.space.true_items(truth, clean.targets)) is None:
        return {}
    measures = {
        "gea_chance": gea_chance(clean.items, true, clean.k),
        "gea_ceiling": gea_ceiling(clean.items, true, clean.k),
    }
    for when, explanations in (("clean", clean.explanations), ("attacked", after)):
        measures[f"gea_{when}"] = jaccard(top_set(clean, explanations, clean.k), true)
        measures[f"gea_truth_size_{when}"] = jaccard(top_set(clean, explanations, true.sizes), true)
        measures[f"auroc_{when}"] = auroc(explanations, true)
        if truth.nodes is not None:
            measures[f"neighbourhood_gea_{when}"] = jaccard(
                explanations.scopes.nodes, truth.nodes.take(clean.targets)
            )
    measures["delta_gea"] = measures["gea_clean"] - measures["gea_attacked"]
    return {name: np.where(true.sizes > 0, values, np.nan) for name, values in measures.items()}


def flip_rows(graph: Graph, targets: np.ndarray, flips: Ragged) -> pd.DataFrame:
    action = np.where(graph.has(flips.values), "remove", "add")
    return pd.DataFrame({"target": targets[flips.owner], **graph.columns_of(flips.values), "action": action})


def flips_from_rows(graph: Graph, targets: np.ndarray, rows: pd.DataFrame) -> Ragged:
    """The inverse of `flip_rows`."""
    target, u, v = rows[["target", "u", "v"]].to_numpy(np.int64).T
    return Ragged.sets(graph.key(u, v), target, graph.num_nodes).take(targets)


def edge_rows(graph: Graph, clean: CleanResults, explanations: Explanations) -> pd.DataFrame:
    """Every item of the scopes with its score, and whether it is in the top set."""
    ends = explanations.scopes.space.columns_of(graph, explanations.items.values)
    top = top_set(clean, explanations, clean.k).holds(explanations.items)
    targets = explanations.scopes.item_targets
    return pd.DataFrame({"target": targets, **ends, "score": explanations.scores, "top": top})


def stacked(parts: Sequence[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """The parts' tables of each name, one below the other."""
    return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
