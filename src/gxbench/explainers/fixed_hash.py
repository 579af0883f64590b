"""A control that ignores the model: perfectly stable, and useless."""

from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import derive, uniform


class FixedHash(Explainer):
    """A hash of the edge's two ends, the same for every model, target and seed."""

    reads = "output"
    spaces = ("edges", "nodes", "features")

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return Explanations(scopes, uniform(derive(0, "fixed hash"), scopes.items.values))
