"""Random scores: the chance level of every metric."""

from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import derive, uniform


class RandomScores(Explainer):
    """U(0, 1) for each edge."""

    reads = "output"
    spaces = ("edges", "nodes", "features")
    stochastic = True

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return Explanations(scopes, uniform(derive(seed, "random"), scopes.item_targets, scopes.items.values))
