"""Observations 1 to 4: what one setting of the generator does to GEA and to the attack."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import pandas as pd

from stages.common.statistics import welch_difference

SETTINGS = ["cluster_size", "motif", "connection", "clusters"]  # in the order of the observations
METRICS = ["gea_clean", "delta_gea", "gea_chance", "gea_ceiling"]


def steps(datasets: Mapping[str, Mapping], setting: str) -> Iterator[tuple[str, str]]:
    """Pairs of datasets that differ in this setting alone, from each value to the next."""
    series: dict[tuple, dict] = {}
    for name, block in datasets.items():
        others = tuple(block[key] for key in SETTINGS if key != setting)
        series.setdefault(others, {}).setdefault(block[setting], name)
    for members in series.values():
        yield from pairwise(members[value] for value in sorted(members))


def table(rows: pd.DataFrame, datasets: Mapping[str, Mapping]) -> pd.DataFrame:
    """The change from `before` to `after`, with Welch's interval over seeds."""
    records = []
    for definitions, targets in rows[rows.status == "ok"].groupby("definitions", sort=False):
        means = targets.groupby(["dataset", "seed"])[METRICS].mean()
        for number, setting in enumerate(SETTINGS, 1):
            for before, after in steps(datasets, setting):
                for metric in METRICS:
                    change = welch_difference(means.loc[before][metric], means.loc[after][metric])
                    records.append((definitions, number, before, after, metric, *change))
    keys = ["definitions", "observation", "before", "after", "metric"]
    return pd.DataFrame(records, columns=[*keys, "mean", "low", "high"])
