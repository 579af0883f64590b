"""The heads of very large explanations: one scope of a dense graph can hold 300,000 edges."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gxbench.report.subgraphs import anchor_names, end_names, on_shortest_paths

HEAD = 1_000  # rows of one explanation
_VALUES = ("target", "score", "top", "graph")  # the other columns say what a row is about


def abridged(
    targets: pd.DataFrame, flips: pd.DataFrame, edges: pd.DataFrame, task: Mapping[str, Any]
) -> pd.DataFrame:
    """The `HEAD` first rows of each explanation: its top set, and then the highest scores.

    What is kept for one graph is kept for the other, so an edge that left the top set still has its new score.
    The edited edges stay too, and the shortest paths from the target to its top sets.
    """
    kept = np.ones(len(edges), bool)
    large = {
        target: places for target, places in edges.groupby("target").indices.items() if len(places) > HEAD
    }
    anchors = dict(zip(targets.target, anchor_names(targets, edges, task), strict=True))
    for target, places in large.items():
        rows = edges.iloc[places].reset_index(drop=True)
        kept[places] = _in_head(rows, flips[flips.target == target], anchors[target])
    return edges if kept.all() else edges[kept].reset_index(drop=True)


def _in_head(rows: pd.DataFrame, flips: pd.DataFrame, anchors: np.ndarray) -> np.ndarray:
    about = [name for name in rows if name not in _VALUES]
    heads = rows.sort_values(["top", "score"], ascending=False, kind="stable").groupby("graph").head(HEAD)
    wanted = [heads[about]]
    if "u" in rows:
        in_top_set = rows.index.isin(heads.index[heads.top])
        paths = on_shortest_paths(end_names(rows), anchors, in_top_set)
        wanted += [rows.loc[paths, about], flips.reindex(columns=about)]
    return pd.MultiIndex.from_frame(rows[about]).isin(pd.MultiIndex.from_frame(pd.concat(wanted)))
