"""What the page draws and lists for each target, as flat arrays. The browser lays them out on demand."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gxbench.report.subgraphs import anchor_names, end_names, on_shortest_paths

MAX_EDGES = 250  # in one drawing; more cannot be read
PAGE_EDGES = 400_000  # in all drawings together, which keeps the page to about 10 MB
MAX_DRAWINGS = 5_000

# An edge's state is the sum of these bits. drawing.js reads them.
BEFORE, TOP_BEFORE, AFTER, TOP_AFTER, ADDED, REMOVED, ON_PATH = 1, 2, 4, 8, 16, 32, 64


def drawings(
    targets: pd.DataFrame,
    places: np.ndarray,
    flips: pd.DataFrame,
    edges: pd.DataFrame,
    task: Mapping[str, Any],
) -> dict[str, Any]:
    """Target i has the marked nodes `anchors[i]`, and shows the edges `start[i]:start[i + 1]` of its `total[i]`.

    Nodes are places in `names`. Only targets whose `places` are among the first `MAX_DRAWINGS` are drawn. A scored
    node is a loop here, and a scored feature a loop with its own relation.
    """
    anchors, rows = anchor_names(targets, edges, task), _rows(targets, flips, edges)
    codes, names = pd.factorize(np.concatenate([anchors.ravel(), rows.u, rows.v]))
    anchors = codes[: anchors.size].reshape(anchors.shape)
    rows["u"], rows["v"] = codes[anchors.size :].reshape(2, -1)
    rows = _by_importance(_merged(rows), anchors, len(names))

    total = np.bincount(rows.owner, minlength=len(targets))
    drawn = places < MAX_DRAWINGS
    cap = next(cap for cap in range(MAX_EDGES, 0, -10) if total[drawn].clip(max=cap).sum() <= PAGE_EDGES)
    shown = np.where(drawn, total.clip(max=cap), 0)
    rows = rows[rows.groupby("owner").cumcount() < shown[rows.owner]]

    nodes, ends = np.unique(np.concatenate([anchors.ravel(), rows.u, rows.v]), return_inverse=True)
    u, v = ends[anchors.size :].reshape(2, -1)
    relation, relations = pd.factorize(rows.relation)
    arrays = {"u": u, "v": v, "relation": relation, "state": rows.state, "total": total}
    arrays |= {"anchors": ends[: anchors.size].reshape(anchors.shape), "start": np.append(0, shown.cumsum())}
    listed = rows.state & (TOP_BEFORE | TOP_AFTER | ADDED | REMOVED) > 0
    return {
        "names": [str(name) for name in names[nodes]],
        "relations": relations.tolist(),
        **{key: each.tolist() for key, each in arrays.items()},
        **{when: _short(rows[when].where(listed)) for when in ("before", "after")},
    }


def _rows(targets: pd.DataFrame, flips: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """One for each row of `edges` and of `flips`."""
    clean = edges.graph == "clean"
    scored = edges.assign(
        state=(1 + 2 * edges.top.astype(int)) * np.where(clean, BEFORE, AFTER),
        before=edges.score.where(clean),
        after=edges.score.mask(clean),
    )
    if "feature" in edges:
        scored["relation"] = "feature " + edges.feature.astype(str)
    edited = flips.assign(state=np.where(flips.action == "add", ADDED, REMOVED), before=np.nan, after=np.nan)
    parts = []
    for table in (scored, edited):
        ends = dict(zip("uv", end_names(table).T, strict=True))
        owner = pd.Index(targets.target).get_indexer(table.target)
        parts.append(
            table[["state", "before", "after"]].assign(
                owner=owner, **ends, relation=table.get("relation", "")
            )
        )
    return pd.concat(parts, ignore_index=True).query("owner >= 0")


def _merged(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each edge of a target. Its rows have different bits, so they add up."""
    edges = rows.groupby(["owner", "u", "v", "relation"], as_index=False)
    return edges.agg({"state": "sum", "before": "max", "after": "max"})


def _by_importance(rows: pd.DataFrame, anchors: np.ndarray, nodes: int) -> pd.DataFrame:
    """For each target: the edits, the top sets, the paths from the target to those, and then by score."""
    owner, ends = rows.owner.to_numpy(), rows[["u", "v"]].to_numpy()
    edited, top = (rows.state.to_numpy() & bits > 0 for bits in (ADDED | REMOVED, TOP_BEFORE | TOP_AFTER))
    # All targets at once, each with nodes of its own.
    own_anchors = np.arange(len(anchors))[:, None] * nodes + anchors
    joining = on_shortest_paths(owner[:, None] * nodes + ends, own_anchors, edited | top)
    score = rows[["before", "after"]].max(axis=1).to_numpy()
    rows = rows.assign(state=rows.state + ON_PATH * (joining & ~edited & ~top))
    return rows.iloc[np.lexsort((-score, ~joining, ~top, ~edited, owner))]


def _short(scores: pd.Series) -> list[float | None]:
    return [float(f"{score:.3g}") if np.isfinite(score) else None for score in scores]
