"""An explainer made worse on purpose. A sound test must not prefer it to the original."""

from typing import Self

import numpy as np
from scipy.special import ndtri
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.randomisation.vectors import mean
from gxbench.support.seeds import derive, uniform


class Noisy(Explainer):
    """`inner`'s scores plus Gaussian noise of `level` times their standard deviation in the scope."""

    stochastic = True

    inner: Explainer
    level: float

    @property
    def name(self) -> str:
        return self.inner.name

    def fit(self, predictor: Predictor, seed: int) -> Self:
        return self.model_copy(update={"inner": self.inner.fit(predictor, seed)})

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        found, edges = self.inner.explain(predictor, scopes, labels, seed), scopes.edges
        spread = np.sqrt(mean(edges, (found.scores - mean(edges, found.scores)[edges.owner]) ** 2))
        noise = ndtri(uniform(derive(seed, "added noise"), scopes.edge_targets, edges.values))
        return Explanations(scopes, found.scores + self.level * spread[edges.owner] * noise, found.signed)
