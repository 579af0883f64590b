"""A baseline that ignores the model: the edges nearest the target."""

from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes


class Nearest(Explainer):
    """1 over the sum of the hops from the target to an edge's two ends, plus 1."""

    reads = "output"
    spaces = ("edges", "nodes", "features")
    levels = ("node", "link")

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return Explanations(scopes, 1 / (scopes.hop[scopes.item_ends].sum(0) + 1))
