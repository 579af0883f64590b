"""The leaderboard's figure: what the attack leaves overall, and on each task."""

from pathlib import Path
from typing import Any

import numpy as np

from gxbench.report.style import COLOURS, figure
from stages.leaderboard.results import CLEAN, ROBUST, Results
from stages.leaderboard.tables import number


def draw(results: Results, path: Path) -> None:
    entries = list(results.ranks())
    size = 12, 1.9 + 0.3 * len(entries)
    with figure(path, 1, 2, size, sharey=True, width_ratios=(2, 3)) as (drawing, ((overall, by_task),)):
        _draw_overall(overall, results, entries)
        _draw_tasks(by_task, results, entries)
        overall.set_yticks(range(len(entries)), entries)
        drawing.legend(loc="outside lower left", ncols=4)


def _draw_overall(axis: Any, results: Results, entries: list[str]) -> None:
    clean, robust = (
        np.array([results.figure(entry, metric) for entry in entries]).T for metric in (CLEAN, ROBUST)
    )
    rows, bound = np.arange(len(entries)), np.array([results.is_bound(entry) for entry in entries])
    axis.hlines(rows, robust[0], clean[0], "#d5d5d5", linewidth=3, zorder=1)
    axis.plot(clean[0], rows, "o", color=COLOURS[0], markerfacecolor="white", label="Clean")
    for chosen, marker, label in ((~bound, "o", "Attacked, with 95% interval"), (bound, "<", "Upper bound")):
        margins = (robust[2] - robust[0])[chosen]
        axis.errorbar(
            robust[0, chosen], rows[chosen], xerr=margins, fmt=marker, color=COLOURS[1], label=label
        )
    axis.axvline(
        results.settings.effort.pass_mark, color="black", linestyle=":", linewidth=1, label="Pass mark"
    )
    axis.set(xlim=(-1.05, 1.05), xlabel="Faithfulness (0 is chance, 1 the best found)", title="All tasks")
    axis.grid(axis="x")


def _draw_tasks(axis: Any, results: Results, entries: list[str]) -> None:
    tasks = list(results.settings.tasks)
    means = np.full((len(entries), len(tasks)), np.nan)
    for row, column in np.ndindex(means.shape):
        entry, task, text = entries[row], tasks[column], "n/a"
        if (entry, task) in results.cells:
            means[row, column] = results.figure(entry, ROBUST, task).mean
            text = "≤" * results.is_bound(entry, task) + number(float(means[row, column]))
        colour = "white" if abs(means[row, column]) > 0.65 else "black"
        axis.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    axis.imshow(means, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    axis.set_xticks(range(len(tasks)), tasks, rotation=30, ha="right", rotation_mode="anchor")
    axis.set_title("Robust faithfulness on each task")
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)
