"""Grad-CAM for graphs: Pope et al., "Explainability Methods for Graph Convolutional Neural Networks", CVPR 2019."""

import torch
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes


class GradCAM(Explainer):
    """A node scores relu(sum_k a_k h_k): h is the last hidden layer, a_k the scope's mean of d score / d h_k."""

    reads = "embeddings"
    placeless = True
    spaces = ("edges", "nodes")

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        nodes = scopes.nodes
        with torch.enable_grad():
            hidden, gradient = predictor.last_hidden(
                scopes, lambda output: predictor.task.score(output, labels).sum()
            )
        channel_weights = nodes.total(gradient) / torch.from_numpy(nodes.sizes)[:, None]
        return Explanations.of_nodes(scopes, (channel_weights[nodes.owner] * hidden).sum(1).relu().numpy())
