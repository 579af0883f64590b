"""The study's runs as a tidy table, and its headline numbers."""

import pandas as pd

from stages.synhin.published import METRICS, paper_figure

NUMERIC_SWEEPS = ("in_cluster", "out_cluster", "motifs", "centre_distance")


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of (keys, seed, metric, value) as (keys, metric, mean, std)."""
    keys = [column for column in rows if column not in ("seed", "value")]
    return rows.groupby(keys, sort=False)["value"].agg(["mean", "std"]).reset_index()


def tabulate(plan: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The plan's columns, then metric, mean, std and the paper's figure."""
    scores = runs.melt([column for column in runs if column not in METRICS], var_name="metric")
    table = plan.sort_values("sweep", kind="stable").merge(over_seeds(scores))
    return table.assign(paper=table.apply(paper_figure, axis=1).astype(float))


def summarise(table: pd.DataFrame) -> dict[str, dict]:
    """Agreement with Table 1, and how each model's fidelity changes from the start of a sweep to its end."""
    grid = table[(table.sweep == "grid") & table.paper.notna()]
    summary: dict[str, dict] = {"table1": {"cells": len(grid)}, "fidelity_change": {}}
    if grid["mean"].nunique() > 1:
        summary["table1"]["rank_correlation"] = round(grid["mean"].corr(grid.paper, method="spearman"), 4)
        summary["table1"]["mean_absolute_gap"] = round((grid["mean"] - grid.paper).abs().mean(), 4)
    for sweep in NUMERIC_SWEEPS:
        rows = table.query("sweep == @sweep and metric == 'fidelity' and model != 'features-only'")
        means = rows.sort_values(sweep).groupby("model")["mean"]
        summary["fidelity_change"][sweep] = (means.last() - means.first()).round(4).to_dict()
    return summary
