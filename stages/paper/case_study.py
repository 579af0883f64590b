"""Figures 8 and 9: one target's neighbourhood and explanation, before and after the attack."""

from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gxbench.report.style import COLOURS, figure
from stages.common.names import title

Pair = tuple[int, int]
_GRAPHS = {"clean": "Before", "attacked": "After"}
_LINES: dict[str, dict] = {
    "Ground truth": {"color": "#f5d990", "linewidth": 10},
    "Edge in the neighbourhood": {"color": "#777777", "linewidth": 1},
    "Explanation (top edges)": {"color": COLOURS[5], "linewidth": 5},
    "Added": {"color": "black", "linewidth": 1.8, "linestyle": "--"},
    "Removed": {"color": COLOURS[1], "linewidth": 1.8, "linestyle": ":"},
}


def typical_target(rows: pd.DataFrame) -> int:
    """The attacked target of median ΔGEA; ties go by cosine, then by id. Any target, if none was attacked."""
    attacked = rows[rows.flips > 0] if rows.flips.any() else rows
    return int(attacked.sort_values(["delta_gea", "cosine", "target"]).target.iloc[len(attacked) // 2])


@dataclass(frozen=True, eq=False)
class Case:
    """One target's measures and its rows of edges, flips and ground truth, each with columns u and v."""

    dataset: str
    measures: pd.Series
    edges: pd.DataFrame
    flips: pd.DataFrame
    truth: pd.DataFrame

    @property
    def name(self) -> str:
        return f"Node {self.measures.target} of {title(self.dataset)}"

    def scope(self, graph: str) -> pd.DataFrame:
        return self.edges[self.edges.graph == graph]


def draw_graphs(case: Case, path: Path) -> None:
    measures, whole = case.measures, nx.Graph()
    whole.add_node(measures.target)
    whole.add_edges_from(_pairs(pd.concat([case.edges, case.flips, case.truth])))
    places = _layout(whole, measures.target)
    with figure(path, 1, 2, (12, 6.6), sharex=True, sharey=True) as (drawing, axes):
        for axis, (graph, heading) in zip(axes.flat, _GRAPHS.items(), strict=True):
            scope, flips = case.scope(graph), case.flips if graph == "attacked" else case.flips[:0]
            layers = (
                case.truth,
                scope,
                scope[scope.top],
                *(flips[flips.action == a] for a in ("add", "remove")),
            )
            for edges, style in zip(layers, _LINES.values(), strict=True):
                for u, v in _pairs(edges):
                    axis.plot(*np.transpose([places[u], places[v]]), **style)
            _draw_nodes(axis, places, {*scope.u, *scope.v}, measures.target)
            axis.set_title(
                f"{heading}: GEA {measures[f'gea_{graph}']:.2f}, class {measures[f'label_{graph}']}; "
                f"probability of class {measures.label_clean} is {measures[f'prob_{graph}']:.3f}"
            )
            axis.set_axis_off()
        handles = [Line2D([], [], label=label, **style) for label, style in _LINES.items()]
        drawing.legend(handles=handles, loc="outside lower center", ncols=len(handles))
        drawing.suptitle(
            f"{case.name} (black) under GXAttack: {measures.flips} flips, cosine {measures.cosine:.2f}; "
            f"chance GEA {measures.gea_chance:.2f}, ceiling {measures.gea_ceiling:.2f}\n"
            "Pale nodes lie outside its neighbourhood"
        )


def draw_matrices(case: Case, path: Path) -> None:
    nodes = np.unique(case.edges[["u", "v"]])
    before, after = (_matrix(case.scope(graph), nodes, "score") for graph in _GRAPHS)
    change = before - after
    reach = np.nanmax(np.abs(change), initial=1e-9)
    scale = {"vmin": case.edges.score.min(), "vmax": case.edges.score.max()}
    with figure(path, 1, 3, (14, 5.1)) as (drawing, axes):
        for axis, scores, (graph, heading) in zip(axes.flat, (before, after), _GRAPHS.items(), strict=False):
            image = axis.imshow(scores, **scale)
            top = np.nonzero(_matrix(case.scope(graph), nodes, "top") == 1)
            axis.plot(*top, "o", mfc="white", mec="black", ms=5, label="In the explanation (top edges)")
            axis.set_title(heading)
        drawing.colorbar(image, ax=axes[0, :2], label="PGExplainer's score (logit)", shrink=0.7)
        difference = axes[0, 2]
        image = difference.imshow(change, colormaps["PuOr"], vmin=-reach, vmax=reach)
        drawing.colorbar(image, ax=difference, label="Score before minus score after", shrink=0.7)
        for gone, there, marker, label in ((after, before, "x", "Left"), (before, after, "+", "Entered")):
            cells = np.nonzero(np.isnan(gone) & ~np.isnan(there))
            difference.plot(*cells, marker, color="black", ms=5, label=f"{label} the neighbourhood")
        difference.set_title("Difference")
        for axis in axes.flat:
            axis.set_xticks(range(len(nodes)), nodes, rotation=90, size=8)
            axis.set_yticks(range(len(nodes)), nodes, size=8)
            axis.set(xlabel="Node", ylabel="Node", facecolor="#e4e4e4")
        handles = [axes[0, 0].lines[0], *difference.lines]
        drawing.legend(handles=handles, loc="outside lower center", ncols=3)
        drawing.suptitle(f"{case.name}: each edge's score under GXAttack. Pale grey cells have no score")


def _pairs(edges: pd.DataFrame) -> list[Pair]:
    return list(zip(edges.u.tolist(), edges.v.tolist(), strict=True))


def _layout(graph: nx.Graph, target: int) -> dict[int, np.ndarray]:
    # Flips far from the target form components of their own, which would otherwise drift out of sight.
    tied = graph.copy()
    tied.add_edges_from((target, min(part)) for part in nx.connected_components(graph) if target not in part)
    return nx.spring_layout(tied, pos=nx.kamada_kawai_layout(tied), iterations=200, seed=0)


def _draw_nodes(axis: Axes, places: dict[int, np.ndarray], inside: set[int], target: int) -> None:
    for node, (x, y) in places.items():
        ink = "black" if node in inside else "#aaaaaa"
        face, text = ("black", "white") if node == target else ("white", ink)
        axis.scatter(x, y, 290, face, edgecolors=ink, zorder=3)
        axis.annotate(str(node), (x, y), color=text, ha="center", va="center", size=8, zorder=4)


def _matrix(edges: pd.DataFrame, nodes: np.ndarray, column: str) -> np.ndarray:
    matrix = np.full((len(nodes), len(nodes)), np.nan)
    u, v = np.searchsorted(nodes, edges.u), np.searchsorted(nodes, edges.v)
    matrix[u, v] = matrix[v, u] = edges[column].to_numpy(float)
    return matrix
