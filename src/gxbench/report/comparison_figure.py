"""A comparison's figure: each audit's figures, and their paired differences from the first audit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gxbench.report.measures import MEASURES, figure_columns
from gxbench.report.style import COLOURS, MARKERS, figure
from gxbench.report.verdict import marks

_LABEL_LENGTH = 28


def draw_comparison(
    means: pd.DataFrame, differences: pd.DataFrame, settings: Mapping[str, Any], title: str, path: Path
) -> None:
    names, columns = means.audit.unique().tolist(), figure_columns(settings)
    gaps = differences[(differences["first"] == names[0]) & differences.comparable]
    gaps = gaps.assign(audit=gaps.second, mean=-gaps["mean"], low=-gaps.high, high=-gaps.low)
    with figure(path, 1, 2, size=(8, 1.8 + 0.7 * len(names)), sharey=True) as (drawing, ((left, right),)):
        _intervals(left, means, names, columns, set(marks(settings).values()))
        _intervals(right, gaps, names, columns, {0})
        left.set(
            xlim=(min(0, means.low[means.metric.isin(columns.values())].min()) - 0.03, 1.03),
            ylim=(len(names) - 0.5, -0.5),
        )
        left.set_xlabel("Mean, with the pass marks dashed")
        left.set_yticks(range(len(names)), map(_short, names), parse_math=False)
        right.set_xlabel(f"Paired difference from {_short(names[0])}", parse_math=False)
        drawing.suptitle(f"Means with 95% intervals: {title}", parse_math=False)
        drawing.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _intervals(
    axes: Axes, table: pd.DataFrame, names: list[str], columns: dict[str, str], marks: set[float]
) -> None:
    for mark in sorted(marks):
        axes.axvline(mark, color="#777777", linestyle="--", linewidth=0.8)
    for boundary in np.arange(1, len(names)) - 0.5:
        axes.axhline(boundary, color="#e4e4e4", linewidth=0.8)
    for place, column in enumerate(columns.values()):
        rows = table[table.metric == column]
        heights = pd.Index(names).get_indexer(rows.audit) + 0.2 * (place - (len(columns) - 1) / 2)
        axes.hlines(heights, rows.low, rows.high, color=COLOURS[place])
        axes.plot(
            rows["mean"],
            heights,
            MARKERS[place],
            color=COLOURS[place],
            markersize=4,
            label=MEASURES[column].label,
        )


def _short(name: str) -> str:
    # Folders differ at their ends.
    return name if len(name) <= _LABEL_LENGTH else f"…{name[1 - _LABEL_LENGTH :]}"
