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


class IntegratedGradients(Explainer):
    """The gradient integrated as all scope edges' weights go from 0 to 1, by Gauss-Legendre quadrature.

    Where the scores do not add up, as when the model has a threshold on a degree, they come from real removals.
    """

    spaces = ("edges", "nodes", "features")
    queries = 512

    steps: int = Field(default=50, ge=1, le=10_000)
    baseline: Literal["zero", "mean"] = "zero"  # where features start: at 0, or at their columns' means

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        if scopes.space.name == "features":
            # No edge comes or goes, so no threshold on a degree is crossed.
            return attribute(predictor, scopes, labels, _paths(self.steps)[0], origin=self.baseline)
        scores, rows, left = np.zeros(len(scopes.items.values)), np.arange(len(scopes)), scopes
        for steps in _paths(self.steps) if predictor.relaxes else ():
            found = attribute(predictor, left, labels[rows], steps)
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
def _paths(steps: int) -> tuple[list[tuple[float, float]], ...]:
    """Sharp attention makes all of its change at tiny weights, so a second try has most of its steps there."""
    graded = [(t**4, 4 * t**3 * share) for t, share in zip(*roots_sh_legendre(2 * steps), strict=True)]
    return list(zip(*roots_sh_legendre(steps), strict=True)), graded
