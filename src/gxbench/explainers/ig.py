"""Integrated Gradients: Sundararajan et al., "Axiomatic Attribution for Deep Networks", ICML 2017."""

from functools import cache, partial
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import roots_sh_legendre
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.differences import in_random_orders
from gxbench.explainers.common.gradients import integrated
from gxbench.graph.scope import Scopes

_MOST_STEPS = 10_000


@cache
def _gauss(steps: int, power: int = 1) -> np.ndarray:
    """[weights, shares]. A higher `power` crowds the weights near 0."""
    t, shares = roots_sh_legendre(steps)
    return np.stack([t**power, power * t ** (power - 1) * shares])


def _even(steps: int) -> np.ndarray:
    return np.stack([np.arange(steps) + 0.5, np.ones(steps)]) / steps


# Rules, with so many times the steps. Deep ReLU networks have many kinks along the path, which even steps meet best,
# and sharp attention makes all of its change at tiny weights.
_TRIES = (_gauss, 1), (_even, 2.5), (partial(_gauss, power=4), 2), (_gauss, 5), (_gauss, 20)


class IntegratedGradients(Explainer):
    """The gradient integrated as all scope edges' weights go from 0 to 1, by Gauss-Legendre quadrature.

    Where the scores do not add up, it takes more steps. If they never do, as when the model has a threshold on a
    degree, they come from real removals.
    """

    reads = "output"
    placeless = True
    spaces = ("edges", "nodes", "features")
    queries = 512

    steps: int = Field(default=50, ge=1, le=_MOST_STEPS)
    baseline: Literal["zero", "mean"] = "zero"  # where features start: at 0, or at their columns' means

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        items, directions = scopes.items, scopes.directions(predictor.graph)
        if scopes.space.name == "features":
            # No edge comes or goes, so no threshold on a degree is crossed.
            shares, _ = integrated(predictor, scopes, labels, _gauss(self.steps), self.baseline)
            return Explanations(scopes, shares / directions, signed=True)
        scores, rows, left = np.zeros(len(items.values)), np.arange(len(scopes)), scopes
        for rule, times in _TRIES if predictor.relaxes else ():
            path = rule(min(int(times * self.steps), _MOST_STEPS))
            shares, ends = integrated(predictor, left, labels[rows], path)
            scores[slice(None) if left is scopes else items.positions(rows).values] = shares
            short = self._incomplete(Ragged(shares, left.items.ptr), ends, predictor.rounding)
            if not len(rows := rows[short]):
                break
            left = left if short.all() else predictor.scopes(scopes.variants.take(rows))
        scores /= directions
        for row in rows[items.sizes[rows] > 0].tolist():
            scores[slice(*items.ptr[row : row + 2])] = in_random_orders(
                predictor, scopes, labels, row, self.steps
            )
        return Explanations(scopes, scores, signed=True)

    def _incomplete(self, shares: Ragged, ends: np.ndarray, rounding: float) -> np.ndarray:
        """Per scope, whether its shares fail to add up to what removing it does, by 1 / `steps` of their size."""
        allowed = shares.sum(np.abs(shares.values)) / self.steps + rounding * np.abs(ends).sum(0)
        return ~(np.abs(shares.sum(shares.values) - (ends[0] - ends[1])) <= allowed) & (shares.sizes > 0)
