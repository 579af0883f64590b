"""Occlusion: Zeiler and Fergus, "Visualizing and Understanding Convolutional Networks", ECCV 2014."""

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.scope import Scopes
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.metrics.set_weights import GROUP, SetWeights


class Occlusion(Explainer):
    """The fall in the prediction's log-odds when the edge alone is really removed."""

    queries = 512

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        game, edges, step = SetWeights(predictor, scopes, labels), scopes.edges, 2 * GROUP - 1
        scores = np.zeros(len(edges.values))
        for start in range(0, edges.sizes.max(initial=0), step):
            owner = np.flatnonzero(edges.sizes > start)
            places = edges.positions(owner)
            # The first sample keeps every edge.
            sample = places.column - start + 1
            removed = np.flatnonzero((sample > 0) & (sample <= step))
            keep = np.ones((len(sample), step + 1), bool)
            keep[removed, sample[removed]] = False
            support, group = game.support(owner, keep), places.owner[removed]
            scores[places.values[removed]] = support[group, 0] - support[group, sample[removed]]
        return Explanations(scopes, scores, signed=True)
