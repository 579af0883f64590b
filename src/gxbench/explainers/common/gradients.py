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

_EDGES_AT_ONCE, _STEPS_AT_ONCE = 1 << 15, 64


def attribute(
    predictor: Predictor,
    scopes: Scopes,
    labels: Tensor,
    path: list[tuple[float, float]],
    *,
    guided: bool = False,
    origin: Origin = "unit",
) -> Explanations:
    """The sum, over each (weight, share) of `path`, of share x the gradient when every item has that weight."""
    if len(path) > 1 or scopes.items is not scopes.edges:
        scores = _along(predictor, scopes, labels, origin, *np.array(path).T)
    else:
        ((weight, share),), program = path, predictor.compile(scopes.variants, scopes.items)
        weights = torch.full(scopes.items.values.shape, weight, dtype=predictor.dtype, requires_grad=True)
        with torch.enable_grad():
            score = predictor.task.score(program(weights, guided=guided).output, labels).sum()
            scores = share * torch.autograd.grad(score, weights)[0].double().numpy()
    return Explanations(scopes, scores / scopes.directions(predictor.graph), signed=True)


def _along(
    predictor: Predictor,
    scopes: Scopes,
    labels: Tensor,
    origin: Origin,
    weights: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    items, subgraphs, scores = (
        scopes.items,
        predictor.subgraphs(scopes, origin),
        np.zeros(len(scopes.items.values)),
    )
    for run in runs_within(items.sizes.tolist(), _EDGES_AT_ONCE):
        own, readout = (
            scores[items.ptr[run.start] : items.ptr[run.stop]],
            partial(predictor.task.score, labels=labels[run]),
        )
        for start in range(0, len(weights), _STEPS_AT_ONCE):
            steps = slice(start, start + _STEPS_AT_ONCE)
            at_steps = np.broadcast_to(weights[steps], (len(own), len(weights[steps])))
            gradients = subgraphs.gradients(np.arange(len(items))[run], at_steps, readout)
            own += np.einsum("es,s->e", gradients, shares[steps].astype(gradients.dtype))
    return scores
