"""The `as_published` run beside the paper's Table 1."""

import pandas as pd

from gxbench.report.tidy import TABLE1_METRICS, tidy
from stages.paper.published import beside_table1

TOLERANCES = {"gea_attacked": 0.07, "flips": 1.5, "delta_prob": 0.04}


def with_neighbourhood_gea(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows under the released code's GEA. It ignores the ranking, so it is its own chance and ceiling."""
    clean, attacked = rows.neighbourhood_gea_clean, rows.neighbourhood_gea_attacked
    return rows.assign(
        gea_clean=clean,
        gea_attacked=attacked,
        delta_gea=clean - attacked,
        gea_chance=clean,
        gea_ceiling=clean,
    )


def table(rows: pd.DataFrame) -> pd.DataFrame:
    return beside_table1(tidy(rows, ["dataset", "attack"], TABLE1_METRICS))


def gaps(published: pd.DataFrame) -> pd.DataFrame:
    """GXAttack's figures minus the paper's, for each dataset that the paper has."""
    ours = published[published.attack == "gxattack"].dropna(subset="paper")
    gap = ours.assign(gap=(ours["mean"] - ours.paper).round(4))
    wide = gap.pivot(index="dataset", columns="metric", values="gap")
    return wide.reindex(index=ours.dataset.unique(), columns=TABLE1_METRICS)


def misses(gap: pd.Series) -> list[str]:
    return [metric for metric, tolerance in TOLERANCES.items() if not abs(gap[metric]) <= tolerance]


def excess_loss(ours: pd.Series, paper: pd.Series) -> tuple[float, float]:
    """Our ΔGEA minus the paper's, in two parts: from making more flips, and from losing more with each."""
    from_count = (ours.flips - paper.flips) * paper.delta_gea / paper.flips
    return from_count, ours.delta_gea - paper.delta_gea - from_count
