"""The nodes that a report's tables name, and the paths between them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

_ANCHOR_COLUMNS = {"node": ["target"], "link": ["source", "destination"], "graph": []}


def end_names(table: pd.DataFrame) -> np.ndarray:
    """[rows, 2]: an edge's ends, or twice the node that a row is about."""

    def names(end: str) -> np.ndarray:
        if f"{end}_type" not in table:
            return table[end].to_numpy(object)
        # In a heterogeneous graph an id is unique only within its type, so nodes go by both.
        return (table[f"{end}_type"].astype(str) + " " + table[end].astype(str)).to_numpy(object)

    return np.column_stack([names(end) for end in (("u", "v") if "u" in table else ("node", "node"))])


def anchor_names(targets: pd.DataFrame, edges: pd.DataFrame, task: Mapping[str, Any]) -> np.ndarray:
    """A row of each target's own nodes: one for a node, two for a link, and none for a whole graph."""
    ids = targets[_ANCHOR_COLUMNS[task.get("level") or "node"]]
    if edge_type := task.get("edge_type"):
        types = edge_type[::2]
    elif "u_type" in edges and len(edges):
        # The tables do not name the targets' type. It is the one whose ends keep having their target's id.
        types = pd.concat([edges[f"{end}_type"][edges[end] == edges.target] for end in "uv"]).mode()[:1]
    else:
        return ids.to_numpy(object)
    return np.array([f"{name} " for name in types], object) + ids.astype(str).to_numpy(object)


def on_shortest_paths(ends: np.ndarray, anchors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Which edges lie on one shortest path from the `anchors` to each end of the `wanted` ones."""
    if not anchors.size or not wanted.any():
        return np.zeros(len(ends), bool)
    codes, names = pd.factorize(np.concatenate([ends.ravel(), anchors.ravel()]))
    u, v = codes[: ends.size].reshape(-1, 2).T
    graph = coo_array((np.ones(len(u)), (u, v)), shape=(len(names),) * 2)
    _, previous, _ = dijkstra(
        graph, False, codes[ends.size :], return_predecessors=True, unweighted=True, min_only=True
    )
    passed, nodes = np.zeros(len(names), bool), np.append(u[wanted], v[wanted])
    while len(nodes):
        passed[nodes] = True
        nodes = previous[nodes][previous[nodes] >= 0]
    return (passed[u] & (previous[u] == v)) | (passed[v] & (previous[v] == u))
