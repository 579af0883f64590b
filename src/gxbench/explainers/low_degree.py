"""A baseline that ignores the model: the edges between nodes of low degree."""

from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes


class LowDegree(Explainer):
    """1 over the sum of the degrees of an edge's two ends. In a directed graph, incoming arcs count."""

    reads = "degrees"
    placeless = True
    spaces = ("edges", "nodes", "features")

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return Explanations(scopes, 1 / scopes.degree(predictor.graph)[scopes.item_ends].sum(0).clip(min=1))
