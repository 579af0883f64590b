"""Tables 2 and 12: the flips found against PGExplainer, replayed against every explainer."""

from pathlib import Path

import numpy as np
import pandas as pd

from gxbench.report.style import COLOURS, figure
from gxbench.report.tidy import TABLE1_METRICS
from stages.common.names import title
from stages.common.statistics import estimates
from stages.paper.counts import tidy_with_counts
from stages.paper.table1 import GEA_LEVELS

CONTROLS = ["none", "flip"]
_MARKS = {
    "none": {"label": "Reseeding only (noise floor)", "marker": "o", "mec": "black", "mfc": "none", "ms": 8},
    "flip": {"label": "Random flipping", "marker": "^", "color": COLOURS[2], "ms": 5},
    "gxattack": {"label": "GXAttack's flips", "marker": "s", "color": COLOURS[0], "ms": 5},
}
_ROWS = {"gea_attacked": "GEA afterwards", "cosine": "Cosine", "cosine_shared": "Shared cosine"}


def table(rows: pd.DataFrame) -> pd.DataFrame:
    return tidy_with_counts(rows, ["dataset", "explainer", "attack"], TABLE1_METRICS)


def margins(rows: pd.DataFrame) -> pd.DataFrame:
    """GXAttack's result minus each control's, paired by target."""
    metrics = ["gea_attacked", "cosine", "cosine_shared"]
    values = rows.set_index(["dataset", "explainer", "target"])
    attacked = values[values.attack == "gxattack"][metrics]
    differences = [
        (attacked - values[values.attack == control][metrics].reindex(attacked.index)).assign(control=control)
        for control in CONTROLS
    ]
    return estimates(pd.concat(differences).reset_index(), ["dataset", "explainer", "control"], metrics)


def draw(transfer: pd.DataFrame, path: Path) -> None:
    datasets, explainers = transfer.dataset.unique(), transfer.explainer.unique()
    means = transfer.pivot(index="explainer", columns=["dataset", "attack", "metric"], values="mean")
    means, places = means.reindex(explainers), np.arange(len(explainers))
    size = (max(9, 1.2 + 1.8 * len(datasets)), 3 + 0.65 * len(explainers))
    with figure(path, len(_ROWS), len(datasets), size, sharey=True, sharex="row") as (drawing, axes):
        for column, dataset in enumerate(datasets):
            axes[0, column].set_title(title(dataset))
            for axis, (metric, label) in zip(axes[:, column], _ROWS.items(), strict=True):
                for attack, mark in _MARKS.items():
                    axis.plot(means[dataset, attack, metric], places, linestyle="", **mark)
                axis.set(xlabel=label, yticks=places, yticklabels=[title(name) for name in explainers])
                axis.grid()
            for metric in ("gea_chance", "gea_ceiling"):
                level = means[dataset, "none", metric].mean()
                axes[0, column].axvline(level, **GEA_LEVELS[metric])
        axes[0, 0].set(ylim=(len(explainers) - 0.4, -0.6), xlim=(0, None))
        for axis in axes[1:, 0]:
            axis.set_xlim(-0.06, 1.08)
        drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
        drawing.suptitle(
            "Flips found against PGExplainer, replayed against each explainer (all nodes, one seed)\n"
            "Further left is more damage. The shared cosine counts only edges that are in both neighbourhoods"
        )
