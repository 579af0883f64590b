"""Guided backpropagation: Springenberg et al., 2015; on graphs, Baldassarre and Azizpour, 2019."""

from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.calling.private_model import layer_names
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.gradients import gradient
from gxbench.graph.scope import Scopes
from gxbench.support.errors import InputError


class GuidedBP(Explainer):
    """Grad, with only positive gradients let back through each ReLU. For a model without ReLUs it equals Grad."""

    reads = "output"
    placeless = True

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        if not predictor.relaxes:
            raise InputError(
                f"guidedbp needs edge weights, which cannot describe this model of {layer_names(predictor.model)}; "
                "grad and ig do without them"
            )
        return gradient(predictor, scopes, labels, guided=True)
