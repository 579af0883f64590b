"""Means with intervals that stay honest on few targets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from gxbench.report.tidy import interval

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """NaN stands for what cannot be estimated, so every comparison with it is false."""

    mean: float
    low: float
    high: float
    n: int

    def text(self, digits: int = 2) -> str:
        if not self.n:
            return "–"
        mean, low, high = (rounded(value, digits) for value in self[:3])
        return mean if np.isnan(self.low) else f"{mean} [{low}, {high}]"

    def __str__(self) -> str:
        return self.text()


def rounded(value: float, digits: int = 2) -> str:
    """Never -0.00."""
    return f"{value:z.{digits}f}"


def confidence_of(settings: Mapping[str, Any]) -> float:
    """That of one interval. The looks of a sequential sample share the 5%, so that all hold together."""
    looks = (settings.get("sequential") or {}).get("looks", 1)
    return 1 - (1 - CONFIDENCE) / looks


def estimate(
    values: pd.Series, smallest: float = 0, largest: float = 1, confidence: float = CONFIDENCE
) -> Estimate:
    """The mean of a measure with known limits, leaving out NaN.

    Each end of the interval allows for one unseen target at that limit, so equal values do not give a
    point. On values that are all 0 or 1 this is the Clopper-Pearson interval.
    """
    span, tail, numbers = largest - smallest, (1 - confidence) / 2, np.asarray(values, float)
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return Estimate(np.nan, np.nan, np.nan, 0)
    shares = ((numbers - smallest) / span).clip(0, 1)
    low, high = _lower_bound(shares, tail), 1 - _lower_bound(1 - shares, tail)
    return Estimate(float(numbers.mean()), smallest + span * low, smallest + span * high, len(shares))


def unbounded_estimate(values: pd.Series, confidence: float = CONFIDENCE) -> Estimate:
    """The t interval, for a measure without useful limits. Equal values get none."""
    mean, low, high = interval(values, confidence)
    if values.nunique() < 2:
        low = high = np.nan
    return Estimate(mean, low, high, int(values.count()))


def _lower_bound(shares: np.ndarray, tail: float) -> float:
    # The Bayesian bootstrap's mean of the values and a 0, as the beta law with the same two moments.
    points = np.append(shares, 0)
    mean, variance = points.mean(), points.var() / (len(points) + 1)
    if mean < 1e-9:
        return 0.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, tail))
