"""Occlusion: Zeiler and Fergus, "Visualizing and Understanding Convolutional Networks", ECCV 2014."""

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.metrics.set_weights import TURNS, SetWeights


class Occlusion(Explainer):
    """The fall in the prediction's log-odds when the edge alone is really removed."""

    queries = 512

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        game, edges = SetWeights(predictor, scopes, labels), scopes.edges
        scores = np.zeros(len(edges.values))
        for start in range(0, edges.sizes.max(initial=0), TURNS):
            scores += game.left_out(edges.column - start)
        return Explanations(scopes, scores, signed=True)
