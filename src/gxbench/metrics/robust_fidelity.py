"""Robust Fidelity: Zheng et al., "Towards Robust Fidelity for Evaluating Explainability of GNNs", ICLR 2024."""

import numpy as np
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import derive, uniform_streams

SAMPLES, DROPPED = 50, 0.1


def robust_fidelity(
    predictor: Predictor, scopes: Scopes, labels: Tensor, top: Ragged, seed: int
) -> np.ndarray:
    """[plus and minus, scopes]: the label's mean fall in probability as edges drop from `top`, or from the rest.

    The draws depend on the target and the edge alone, so every explainer faces the same.
    """
    items = scopes.items
    draws = uniform_streams(derive(seed, "robust fidelity"), scopes.item_targets, items.values, 0, SAMPLES)
    stays, in_top = draws >= DROPPED, top.holds(items)[:, None]
    keep = np.hstack([np.ones_like(in_top), stays | ~in_top, stays | in_top])
    output = predictor.subgraphs(scopes)(np.arange(len(scopes)), keep)
    probability = predictor.task.probability(output, labels).double().numpy()
    return (probability[:, :1] - probability[:, 1:]).reshape(-1, 2, SAMPLES).mean(2).T
