"""Table 1 as a summary for `dvc metrics diff`, as Markdown and as a figure."""

from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from gxbench.report.style import COLOURS, figure
from gxbench.report.tidy import interval
from stages.common.names import ATTACKS

PANELS = {
    "cosine": "Cosine: the share of the explanation that survives",
    "gea_attacked": "Explanation accuracy (GEA) after the attack",
    "flips": "Flips made",
    "delta_label": "ΔLabel: the share of predictions that change",
}
GEA_LEVELS: dict[str, dict] = {
    metric: {"label": label, "linestyle": style, "color": "black", "linewidth": 1.1}
    for metric, label, style in (
        ("gea_clean", "Mean clean GEA", "-"),
        ("gea_chance", "Mean chance GEA", ":"),
        ("gea_ceiling", "Mean ceiling GEA", "--"),
    )
}
SPREAD = "whiskers show the standard deviation over seeds (with one seed, over nodes)"


def summary(table: pd.DataFrame) -> dict:
    """Few enough numbers to read in a diff: GXAttack's cosine per dataset, and each attack's means."""
    means = table.dropna(subset="mean").set_index(["attack", "metric", "dataset"])["mean"].sort_index()
    overall = ("cosine", "delta_gea", "flips", "delta_label")
    return {
        "gxattack_cosine": means["gxattack", "cosine"].round(3).to_dict(),
        **{
            attack: {metric: round(means[attack, metric].mean(), 3) + 0 for metric in overall}
            for attack in ATTACKS
        },
    }


def gradient_gain(rows: pd.DataFrame) -> pd.DataFrame:
    """Per dataset, the cosine of `local` at GXAttack's number of flips minus GXAttack's, paired by target."""
    cosines = rows.pivot(index=["dataset", "seed", "target"], columns="attack", values="cosine")
    gain = (cosines["local_matched"] - cosines["gxattack"]).groupby("dataset", sort=False)
    records = [(name, "cosine_gain", values.std(), *interval(values)) for name, values in gain]
    columns = ["dataset", "metric", "mean", "std", "low", "high"]
    return pd.DataFrame(records, columns=["dataset", "metric", "std", "mean", "low", "high"])[columns]


def markdown(table: pd.DataFrame) -> str:
    means = table.pivot(index=["attack", "metric"], columns="dataset", values="mean")[table.dataset.unique()]
    lines = {
        "Clean GEA": ("gxattack", "gea_clean"),
        "its chance level": ("gxattack", "gea_chance"),
        "its ceiling": ("gxattack", "gea_ceiling"),
        "**GXAttack**: GEA": ("gxattack", "gea_attacked"),
        "cosine": ("gxattack", "cosine"),
        "shared cosine": ("gxattack", "cosine_shared"),
        "flips": ("gxattack", "flips"),
        "ΔLabel": ("gxattack", "delta_label"),
        "ΔProb": ("gxattack", "delta_prob"),
    }
    rows = [(name, *means.loc[key]) for name, key in lines.items()]
    for attack in list(ATTACKS)[1:]:
        rows.append((f"**{ATTACKS[attack]}**: cosine", *means.loc[attack, "cosine"]))
        rows += [("flips", *means.loc[attack, "flips"]), ("ΔLabel", *means.loc[attack, "delta_label"])]
    return tabulate(rows, ["", *means.columns.str.capitalize()], tablefmt="pipe", floatfmt=".2f")


def draw(table: pd.DataFrame, path: Path) -> None:
    datasets = table.dataset.unique()
    cells, places = table.set_index(["attack", "metric", "dataset"]).sort_index(), np.arange(len(datasets))
    with figure(path, 2, 2, (12, 6.6)) as (drawing, axes):
        for axis, (metric, title) in zip(axes.flat, PANELS.items(), strict=True):
            for offset, (attack, name), colour in zip(
                (-0.3, -0.1, 0.1, 0.3), ATTACKS.items(), COLOURS, strict=False
            ):
                bars = cells.loc[attack, metric].loc[datasets]
                errors = {"elinewidth": 0.8, "ecolor": "#333333"}
                axis.bar(
                    places + offset,
                    bars["mean"],
                    0.19,
                    yerr=bars["std"],
                    color=colour,
                    label=name,
                    error_kw=errors,
                )
                # A bar of no height would look like a missing result.
                for place in places[bars["mean"] == 0]:
                    axis.text(place + offset, 0, "0", color=colour, ha="center", va="bottom", weight="bold")
            axis.set(
                title=title,
                xticks=places,
                xticklabels=[name.capitalize() for name in datasets],
                ylim=(0, None),
            )
            axis.grid(axis="y")
        for metric, line in GEA_LEVELS.items():
            heights = cells.loc["gxattack", metric].loc[datasets, "mean"]
            axes[0, 1].hlines(heights, places - 0.42, places + 0.42, **line)
        axes[0, 1].set_ylim(0, 1.1 * heights.max())
        drawing.legend(*axes[0, 1].get_legend_handles_labels(), loc="outside lower center", ncols=7)
        drawing.suptitle(f"Attacks on PGExplainer: means over all nodes; {SPREAD}")
