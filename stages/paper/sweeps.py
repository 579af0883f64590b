"""Figures 6 and 7, and the β figure: GXAttack as one of its parameters varies."""

from pathlib import Path

import numpy as np
import pandas as pd

from gxbench.report.style import COLOURS, MARKERS, figure
from gxbench.report.tidy import TABLE1_METRICS, tidy
from stages.common.names import title
from stages.paper.table1 import GEA_LEVELS, SPREAD

PARAMETERS = {"budget": "Budget (most flips allowed)", "steps": "Gradient steps", "beta": "β"}
_PANELS = {
    "ΔGEA: accuracy lost": ["delta_gea"],
    "Explanation accuracy (GEA)": ["gea_attacked"],
    "Share of the explanation that survives": ["cosine", "cosine_shared"],
    "Flips made": ["flips"],
    "ΔProb: shift of the predicted class's probability": ["delta_prob"],
    "ΔLabel: share of predictions that change": ["delta_label"],
}


def table(rows: pd.DataFrame) -> pd.DataFrame:
    return tidy(rows, ["parameter", "value"], TABLE1_METRICS)


def draw(sweeps: pd.DataFrame, parameter: str, dataset: str, path: Path) -> None:
    cells = sweeps[sweeps.parameter == parameter].drop_duplicates(["value", "metric"]).sort_values("value")
    values = cells.value.unique()
    # β spans many decades and includes 0, which no log axis holds.
    places = np.arange(len(values)) if parameter == "beta" else values
    with figure(path, 2, 3, (12, 6.4)) as (drawing, axes):
        for metric, style in GEA_LEVELS.items():
            level = cells[cells.metric == metric]["mean"]
            axes[0, 1].plot(places, level, **style)
        for axis, (heading, metrics) in zip(axes.flat, _PANELS.items(), strict=True):
            for metric, colour, marker in zip(metrics, COLOURS, MARKERS, strict=False):
                line = cells[cells.metric == metric]
                axis.errorbar(
                    places, line["mean"], line["std"], color=colour, marker=marker, ms=4, label=title(metric)
                )
            axis.set(title=heading, xlabel=PARAMETERS[parameter], ylim=(min(0, axis.dataLim.y0), None))
            if parameter == "beta":
                axis.set_xticks(places, [f"{value:g}" for value in values])
                axis.set_xlabel("β (values evenly spaced)")
            elif parameter == "budget":
                axis.set_xticks(values)
            axis.grid()
        for axis in axes[0, 1:]:
            axis.set_ylim(0, 1.3 * axis.get_ylim()[1])
            axis.legend(loc="upper center", ncols=2)
        axes[1, 2].set_ylim(-0.05, 1)
        drawing.suptitle(f"GXAttack on {title(dataset)}: means over all nodes; {SPREAD}")
