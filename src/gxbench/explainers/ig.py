"""Integrated Gradients: Sundararajan et al., "Axiomatic Attribution for Deep Networks", ICML 2017."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import roots_sh_legendre
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.differences import in_random_orders, incomplete
from gxbench.explainers.common.gradients import attribute
from gxbench.graph.scope import Scopes

# Times the steps, and the power that crowds them near 0. Deep ReLU networks have many kinks along the path, and sharp
# attention makes all of its change at tiny weights.
_TRIES, _MOST_STEPS = ((1, 1), (5, 1), (2, 4), (20, 1)), 10_000


class IntegratedGradients(Explainer):
    """The gradient integrated as all scope edges' weights go from 0 to 1, by Gauss-Legendre quadrature.

    Where the scores do not add up, it takes more steps. If they never do, as when the model has a threshold on a
    degree, they come from real removals.
    """

    spaces = ("edges", "nodes", "features")
    queries = 512

    steps: int = Field(default=50, ge=1, le=_MOST_STEPS)
    baseline: Literal["zero", "mean"] = "zero"  # where features start: at 0, or at their columns' means

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        if scopes.space.name == "features":
            # No edge comes or goes, so no threshold on a degree is crossed.
            return attribute(predictor, scopes, labels, _path(self.steps, 1), origin=self.baseline)
        scores, rows, left = np.zeros(len(scopes.items.values)), np.arange(len(scopes)), scopes
        for times, power in _TRIES if predictor.relaxes else ():
            found = attribute(predictor, left, labels[rows], _path(times * self.steps, power))
            scores[scopes.items.positions(rows).values] = found.scores
            rows = rows[incomplete(predictor, found, labels[rows], 1 / self.steps)]
            if not len(rows):
                break
            left = predictor.scopes(scopes.variants.take(rows))
        for row in rows[scopes.items.sizes[rows] > 0].tolist():
            place = slice(*scopes.items.ptr[row : row + 2])
            scores[place] = in_random_orders(predictor, scopes, labels, row, self.steps)
        return Explanations(scopes, scores, signed=True)


@cache
def _path(steps: int, power: int) -> list[tuple[float, float]]:
    nodes = zip(*roots_sh_legendre(min(steps, _MOST_STEPS)), strict=True)
    return [(t**power, power * t ** (power - 1) * share) for t, share in nodes]
