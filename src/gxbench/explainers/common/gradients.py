"""Gradients of the predicted class's score with respect to edge weights."""

import torch
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.scope import Scopes
from gxbench.engine.predictor import Predictor


def attribute(
    predictor: Predictor,
    scopes: Scopes,
    labels: Tensor,
    path: list[tuple[float, float]],
    *,
    guided: bool = False,
) -> Explanations:
    """The sum, over each (weight, share) of `path`, of share x the gradient when every scope edge has that weight."""
    program = predictor.compile(scopes.variants, scopes.edges)
    scores = torch.zeros(len(scopes.edges.values), dtype=torch.float64)
    for weight, share in path:
        weights = torch.full(scores.shape, weight, dtype=predictor.dtype, requires_grad=True)
        with torch.enable_grad():
            score = predictor.task.score(program(weights, guided=guided).output, labels).sum()
            scores.add_(torch.autograd.grad(score, weights)[0], alpha=share)
    return Explanations(scopes, scores.numpy() / scopes.directions(predictor.graph), signed=True)
