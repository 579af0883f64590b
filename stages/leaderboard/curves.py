"""Robustness curves: what is left of each explanation as the budget grows."""

from pathlib import Path

import pandas as pd

from gxbench.report.style import COLOURS, MARKERS, figure
from stages.leaderboard.settings import Leaderboard

AIMS = {"strict": ("cosine_shared", "Shared cosine under strict"), "paper": ("cosine", "Cosine under paper")}


def draw_curves(table: pd.DataFrame, settings: Leaderboard, path: Path) -> None:
    size = (2.1 * len(settings.datasets) + 1, 6)
    with figure(path, len(AIMS), len(settings.datasets), size, sharex=True, sharey=True) as (drawing, axes):
        lines = {}
        for row, (threat, (metric, label)) in zip(axes, AIMS.items(), strict=True):
            shown = table[table.threat.isin([threat, "none"]) & (table.metric == metric)].sort_values(
                "budget"
            )
            for axis, dataset in zip(row, settings.datasets, strict=True):
                for index, entry in enumerate(settings.entries):
                    curve = shown[(shown.dataset == dataset) & (shown.explainer == entry)]
                    style = {
                        "color": COLOURS[index % 8],
                        "marker": MARKERS[index % 8],
                        "linestyle": "--" if index > 7 else "-",
                    }
                    (lines[entry],) = axis.plot(
                        curve.budget, curve["mean"], markersize=3.5, linewidth=1.2, **style
                    )
                axis.set(title=dataset, xticks=[0, *settings.budgets], ylim=(-0.03, 1.03))
                axis.grid()
            row[0].set_ylabel(label)
        for axis in axes[-1]:
            axis.set_xlabel("Budget (flips)")
        drawing.legend(lines.values(), lines, loc="outside lower center", ncols=6, handlelength=3)
        drawing.suptitle(
            "The share of the explanation that survives the strongest attack; budget 0 is the noise floor"
        )
