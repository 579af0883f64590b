"""95% intervals that allow for the draw of the models and of the targets, which are crossed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return self.high - self.mean


def estimate(tasks: Sequence[np.ndarray]) -> Estimate:
    """The mean of the means of [models, targets] arrays. A target with a NaN is left out; the tasks are fixed.

    A task's mean has the variance (models' + targets' - residual mean square) / size. Few models make their part
    uncertain, and one Satterthwaite interval for the sum then covers too seldom. So each part gets its own t
    quantile, as in Banerjee's interval, with Satterthwaite's degrees of freedom across the tasks.
    """
    tasks = [each for task in tasks if (each := task[:, ~np.isnan(task).any(0)]).size]
    if not tasks:
        return Estimate(np.nan, np.nan, np.nan)
    mean = float(np.mean([each.mean() for each in tasks]))
    if any(min(each.shape) < 2 for each in tasks):
        return Estimate(mean, np.nan, np.nan)
    models, targets = np.array([each.shape for each in tasks]).T
    of_models, of_targets, residual = np.array([_variances(each) for each in tasks]).T
    squared = max(
        _squared_margin(of_models, models - 1) - _squared_margin(residual, (models - 1) * (targets - 1)), 0
    )
    margin = float(np.sqrt(squared + _squared_margin(of_targets, targets - 1))) / len(tasks)
    return Estimate(mean, mean - margin, mean + margin)


def _variances(values: np.ndarray) -> tuple[float, float, float]:
    """The three mean squares of a two-way layout, each over its size."""
    (models, targets), by_model, by_target = values.shape, values.mean(1), values.mean(0)
    left = values - by_model[:, None] - by_target + values.mean()
    residual = np.square(left).sum() / ((models - 1) * (targets - 1))
    return by_model.var(ddof=1) / models, by_target.var(ddof=1) / targets, residual / values.size


def _squared_margin(variances: np.ndarray, freedom: np.ndarray) -> float:
    if (total := variances.sum()) < 1e-20:
        return 0
    return total * stdtrit(total**2 / (variances**2 / freedom).sum(), 0.975) ** 2
