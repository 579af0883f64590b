"""Tidy tables that also say how many targets stand behind each mean."""

from collections.abc import Sequence

import pandas as pd

from gxbench.report.tidy import tidy


def tidy_with_counts(rows: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """`tidy`, plus the metrics `targets` and `without_result`: totals over seeds, with no `std`."""
    keys = list(keys)
    totals = rows.assign(targets=1, without_result=rows.status != "ok").groupby(keys, sort=False)
    counts = totals[["targets", "without_result"]].sum()
    tidy_counts = counts.rename_axis(columns="metric").stack().rename("mean").reset_index()
    table = pd.concat([tidy(rows, keys, metrics), tidy_counts])
    # A left merge brings each group's lines together, in the order of the rows.
    return counts.index.to_frame(index=False).merge(table, how="left", on=keys)
