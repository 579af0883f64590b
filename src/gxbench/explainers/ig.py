"""Integrated Gradients: Sundararajan et al., "Axiomatic Attribution for Deep Networks", ICML 2017."""

from pydantic import Field
from scipy.special import roots_sh_legendre
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.scope import Scopes
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.gradients import attribute


class IntegratedGradients(Explainer):
    """The gradient integrated as all scope edges' weights go from 0 to 1, by Gauss-Legendre quadrature."""

    queries = 512

    steps: int = Field(default=50, ge=1, le=10_000)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return attribute(predictor, scopes, labels, list(zip(*roots_sh_legendre(self.steps), strict=True)))
