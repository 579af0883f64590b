"""Integrated Gradients: Sundararajan et al., "Axiomatic Attribution for Deep Networks", ICML 2017."""

from functools import partial

import numpy as np
from pydantic import Field
from scipy.special import roots_sh_legendre
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.parallel import runs_within
from gxbench.core.scope import Scopes
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer

_EDGES_AT_ONCE, _STEPS_AT_ONCE = 1 << 15, 64


class IntegratedGradients(Explainer):
    """The gradient integrated as all scope edges' weights go from 0 to 1, by Gauss-Legendre quadrature."""

    queries = 512

    steps: int = Field(default=50, ge=1, le=10_000)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        edges, subgraphs, (weights, shares) = (
            scopes.edges,
            predictor.subgraphs(scopes),
            roots_sh_legendre(self.steps),
        )
        scores = np.zeros(len(edges.values))
        for run in runs_within(edges.sizes.tolist(), _EDGES_AT_ONCE):
            own = scores[edges.ptr[run.start] : edges.ptr[run.stop]]
            for start in range(0, self.steps, _STEPS_AT_ONCE):
                steps = slice(start, start + _STEPS_AT_ONCE)
                path = np.broadcast_to(weights[steps], (len(own), len(weights[steps])))
                readout = partial(predictor.task.score, labels=labels[run])
                gradients = subgraphs.gradients(np.arange(len(edges))[run], path, readout)
                own += np.einsum("es,s->e", gradients, shares[steps].astype(gradients.dtype))
        return Explanations(scopes, scores / scopes.directions(predictor.graph), signed=True)
