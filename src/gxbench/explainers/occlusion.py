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

    reads = "output"
    placeless = True
    spaces = ("edges", "nodes", "features")
    queries = 512

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        game, items = SetWeights(predictor, scopes, labels), scopes.items
        scores = np.zeros(len(items.values))
        for start in range(0, items.sizes.max(initial=0), TURNS):
            scores += game.left_out(items.column - start)
        return Explanations(scopes, scores, signed=True)
