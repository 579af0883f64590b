"""Effect sizes and 95% intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from gxbench.report.tidy import interval

ESTIMATE = ["mean", "std", "low", "high"]


def cliffs_delta(first: pd.Series, second: pd.Series) -> float:
    """P(first > second) − P(first < second) over all pairs of values; NaN if either side is empty."""
    first, ordered = first.dropna(), np.sort(second.dropna())
    if not len(first) or not len(ordered):
        return np.nan
    smaller = np.searchsorted(ordered, first, "left")
    larger = len(ordered) - np.searchsorted(ordered, first, "right")
    return float((smaller - larger).mean() / len(ordered))


def welch_difference(before: pd.Series, after: pd.Series) -> tuple[float, float, float]:
    """The change in the mean between two independent samples, with Welch's interval."""
    change = after.mean() - before.mean()
    if before.sem() == after.sem() == 0:
        return change, change, change
    low, high = ttest_ind(after.dropna(), before.dropna(), equal_var=False).confidence_interval()
    return change, low, high


def estimates(samples: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """A tidy table with t intervals. Each row of `samples` is one independent draw for its keys."""
    records = []
    for key, group in samples.groupby(list(keys), sort=False):
        for metric in metrics:
            mean, low, high = interval(group[metric])
            records.append((*key, metric, mean, group[metric].std(), low, high))
    return pd.DataFrame(records, columns=[*keys, "metric", *ESTIMATE])
