"""Gradients of the predicted class's score with respect to the weights of edges, or of other items."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.crops.features import Origin
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.parallel import runs_within

_EDGES_AT_ONCE = 1 << 15


def gradient(predictor: Predictor, scopes: Scopes, labels: Tensor, *, guided: bool = False) -> Explanations:
    """At the graph as it is."""
    if scopes.items is not scopes.edges:
        ones, readout = np.ones((len(scopes.items.values), 1)), partial(predictor.task.score, labels=labels)
        scores = predictor.subgraphs(scopes, "unit").gradients(np.arange(len(scopes)), ones, readout)[:, 0]
    else:
        program = predictor.compile(scopes.variants, scopes.items)
        weights = torch.ones(scopes.items.values.shape, dtype=predictor.dtype, requires_grad=True)
        with torch.enable_grad():
            score = predictor.task.score(program(weights, guided=guided).output, labels).sum()
            scores = torch.autograd.grad(score, weights)[0].double().numpy()
    return Explanations(scopes, scores / scopes.directions(predictor.graph), signed=True)


def integrated(
    predictor: Predictor, scopes: Scopes, labels: Tensor, path: np.ndarray, origin: Origin = "mean"
) -> tuple[np.ndarray, np.ndarray]:
    """Per item, the sum of share x the gradient when every item has the weight, over the [weights, shares] of `path`.

    And each scope's score with all of its items and with none, as [2, scopes].
    """
    items, subgraphs = scopes.items, predictor.subgraphs(scopes, origin)
    scores, ends = np.empty(len(items.values)), np.empty((2, len(items)))
    for run in runs_within(items.sizes.tolist(), _EDGES_AT_ONCE):
        own, readout = (
            scores[items.ptr[run.start] : items.ptr[run.stop]],
            partial(predictor.task.score, labels=labels[run]),
        )
        own[:], outputs = subgraphs.integral(np.arange(len(items))[run], len(own), path[0], path[1], readout)
        ends[:, run] = readout(outputs).numpy().T
    return scores, ends
