"""Figures 5 to 8 of the SynHIN paper, from the study's tidy table."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gxbench.report.style import COLOURS, MARKERS, figure

_MODELS = {"hgt": "HGT", "simple-hgn": "Simple-HGN", "treexgnn": "TreeXGNN", "features-only": "Features only"}
_AXES = {
    "in_cluster": "In-cluster threshold",
    "out_cluster": "Out-cluster threshold",
    "motifs": "Motifs",
    "centre_distance": "Distance between feature centres",
    "macro_f1": "Macro-F1",
    "fidelity": "Fidelity (lower: the motif explains more)",
}


def plot_all(table: pd.DataFrame, folder: Path) -> None:
    _plot_grid(table, folder / "figure5.png")
    with figure(folder / "figure6.png", 1, 2, (9, 3.8), sharey=True) as (drawing, axes):
        for panel, sweep, fixed in zip(
            axes[0], ("in_cluster", "out_cluster"), ("out_cluster", "in_cluster"), strict=True
        ):
            _plot_sweep(panel, table, sweep, "fidelity")
            panel.set_title(f"At {_AXES[fixed].lower()} {table[table.sweep == sweep][fixed].iloc[0]}")
        drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    for name, sweep in (("figure7.png", "motifs"), ("figure8.png", "centre_distance")):
        with figure(folder / name, 1, 2, (9, 3.8)) as (drawing, axes):
            for panel, metric in zip(axes[0], ("macro_f1", "fidelity"), strict=True):
                _plot_sweep(panel, table, sweep, metric)
            drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _plot_sweep(axes: Axes, table: pd.DataFrame, sweep: str, metric: str) -> None:
    rows = table[(table.sweep == sweep) & (table.metric == metric)].sort_values(sweep)
    for (model, label), colour, marker in zip(_MODELS.items(), COLOURS, MARKERS, strict=False):
        # A model that ignores edges has a fidelity of 0 by construction.
        if (model, metric) != ("features-only", "fidelity"):
            line = rows[rows.model == model]
            axes.plot(line[sweep], line["mean"], color=colour, marker=marker, markersize=4, label=label)
            low, high = line["mean"] - line["std"], line["mean"] + line["std"]
            axes.fill_between(line[sweep], low, high, color=colour, alpha=0.15, linewidth=0)
    top = 1 if metric == "macro_f1" else 1.15 * table[table.metric == metric]["mean"].max()
    axes.set(xlabel=_AXES[sweep], ylabel=_AXES[metric], ylim=(0, top))
    axes.grid(axis="y")


def _plot_grid(table: pd.DataFrame, path: Path) -> None:
    cells = table.query("sweep == 'grid' and model == 'hgt' and metric == 'macro_f1'")
    low, high = 100 * cells[["mean", "paper"]].stack().agg(["min", "max"])
    with figure(path, 1, 2, (9, 4.4)) as (drawing, axes):
        drawing.suptitle("HGT's macro-F1 (%)")
        for panel, column, title in zip(axes[0], ("mean", "paper"), ("gxbench", "Paper"), strict=True):
            grid = 100 * cells.pivot(index="in_cluster", columns="out_cluster", values=column)
            panel.imshow(grid, vmin=low, vmax=high, aspect="auto")
            for (row, place), value in np.ndenumerate(grid.to_numpy()):
                if not np.isnan(value):
                    colour = "black" if value > (low + high) / 2 else "white"
                    panel.text(place, row, f"{value:.1f}", ha="center", va="center", color=colour)
            panel.set_xticks(range(grid.shape[1]), grid.columns)
            panel.set_yticks(range(grid.shape[0]), grid.index)
            panel.set(title=title, xlabel=_AXES["out_cluster"], ylabel=_AXES["in_cluster"])
