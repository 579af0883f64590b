"""Figures 2 to 5: which targets have accurate explanations, and which lose most."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gxbench.report.style import COLOURS, figure
from stages.common.names import DEFINITIONS, title
from stages.paper.confidence import BOUNDS, GROUPS, group_of
from stages.paper.table1 import GEA_LEVELS

_SMALLEST_BIN = 10
_GEA = {"text": "GEA of the top edges", "as_published": "neighbourhood GEA"}


def draw_correctness(rows: pd.DataFrame, path: Path) -> None:
    datasets = rows.dataset.unique()
    places = np.arange(len(datasets))
    with figure(path, 2, 1, (11, 7)) as (drawing, axes):
        for (axis,), label, targets in _by_definitions(axes, rows):
            right = targets.label_clean == targets.label_true
            for chosen, name, offset, colour in (
                (right, "Predicted correctly", -0.2, COLOURS[5]),
                (~right, "Predicted wrongly", 0.2, COLOURS[3]),
            ):
                samples = [targets.gea_clean[chosen & (targets.dataset == each)] for each in datasets]
                axis.boxplot(
                    samples,
                    positions=places + offset,
                    widths=0.32,
                    label=name,
                    patch_artist=True,
                    showmeans=True,
                    boxprops={"facecolor": colour},
                    medianprops={"color": "black"},
                    meanprops={"marker": "D", "mfc": "white", "mec": "black", "ms": 4},
                    flierprops={"marker": ".", "ms": 2},
                )
                for place, sample in zip(places + offset, samples, strict=True):
                    axis.text(place, 1.06, f"n={len(sample)}", ha="center", size=8)
            axis.set(ylabel=label, ylim=(-0.03, 1.13), xticks=places, xticklabels=map(title, datasets))
            axis.grid(axis="y")
        levels = rows[rows.definitions == "text"].groupby("dataset", sort=False)
        for metric in ("gea_chance", "gea_ceiling"):
            heights = levels[metric].mean()
            axes[0, 0].hlines(heights, places - 0.46, places + 0.46, **GEA_LEVELS[metric])
        drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        drawing.suptitle(
            "PGExplainer's accuracy on the clean graph, by whether the prediction is correct\n"
            "All nodes of all seeds; boxes show quartiles, diamonds the mean"
        )


def draw_changes(rows: pd.DataFrame, dataset: str, path: Path) -> None:
    rows = rows[(rows.dataset == dataset) & (rows.seed == rows.seed.iloc[0])]
    with figure(path, 2, len(GROUPS), (14, 7), sharey="row", width_ratios=[1, 1, 1, 1, 2]) as (drawing, axes):
        for panels, label, targets in _by_definitions(axes, rows):
            panels[0].set_ylabel(label)
            for axis, group, low, high in zip(panels, GROUPS, BOUNDS, BOUNDS[1:], strict=False):
                members = targets[group_of(targets.prob_clean) == group].sort_values(
                    ["gea_clean", "gea_attacked"]
                )
                _arrows(axis, members)
                axis.set(title=f"{group}: confidence {low} to {high:g}", xticks=[])
                axis.set(xlabel=f"{len(members)} targets, by clean GEA", xlim=(-1, len(members)))
        drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        drawing.suptitle(f"Each target's GEA before and after GXAttack ({title(dataset)}, first seed)")


def draw_by_confidence(rows: pd.DataFrame, dataset: str, path: Path) -> None:
    rows = rows.assign(x=rows.prob_clean, bin=group_of(rows.prob_clean))
    _draw_against(rows, dataset, "Confidence of the clean prediction", "Mean of the confidence group", path)


def draw_by_degree(rows: pd.DataFrame, dataset: str, path: Path) -> None:
    rows = rows.assign(x=rows.degree, bin=rows.degree)
    _draw_against(rows, dataset, "Degree of the target", "Mean at that degree", path)


def _draw_against(rows: pd.DataFrame, dataset: str, x_label: str, mean_label: str, path: Path) -> None:
    metrics = ["gea_clean", "delta_gea", "delta_prob"]
    mean_label += f" (of {_SMALLEST_BIN} targets or more)"
    with figure(path, 2, 3, (12, 7), sharex=True) as (drawing, axes):
        for panels, label, targets in _by_definitions(axes, rows[rows.dataset == dataset]):
            bins = targets.groupby("bin")
            means = bins[["x", *metrics, "gea_chance", "gea_ceiling"]].mean()[bins.size() >= _SMALLEST_BIN]
            panels[0].set_ylabel(label)
            for axis, metric in zip(panels, metrics, strict=True):
                axis.scatter(targets.x, targets[metric], 9, COLOURS[5], alpha=0.4, lw=0, label="One target")
                axis.plot(means.x, means[metric], "o-", color=COLOURS[1], ms=4, label=mean_label)
                axis.set_title(title(metric))
                axis.grid()
            if panels[0] is axes[0, 0]:
                for metric in ("gea_chance", "gea_ceiling"):
                    panels[0].plot(means.x, means[metric], **GEA_LEVELS[metric])
        for axis in axes[-1]:
            axis.set_xlabel(x_label)
        axes[0, 0].xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        drawing.suptitle(
            f"PGExplainer's accuracy, and what GXAttack changes ({title(dataset)}, all nodes of all seeds)"
        )


def _arrows(axis: Axes, targets: pd.DataFrame) -> None:
    places = np.arange(len(targets))
    for moved, marker, colour, label in (
        (targets.delta_gea > 0, "v", COLOURS[0], "Attacked GEA, lower"),
        (targets.delta_gea < 0, "^", COLOURS[1], "Attacked GEA, higher"),
    ):
        axis.vlines(places[moved], targets.gea_clean[moved], targets.gea_attacked[moved], colour, lw=0.5)
        axis.plot(places[moved], targets.gea_attacked[moved], marker, color=colour, ms=3, label=label)
    axis.plot(places, targets.gea_clean, ".", color="black", ms=3, label="Clean GEA")


def _by_definitions(axes: np.ndarray, rows: pd.DataFrame) -> Iterator[tuple[np.ndarray, str, pd.DataFrame]]:
    """For each set of definitions: its row of axes, that row's label, and its targets."""
    for panels, (name, heading) in zip(axes, DEFINITIONS.items(), strict=True):
        yield panels, f"{heading}\n({_GEA[name]})", rows[(rows.definitions == name) & (rows.status == "ok")]
