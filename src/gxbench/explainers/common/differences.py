"""Grad and IG from real removals, for a model that edge weights cannot describe.

Both are taken of the model's expected score when each edge stays with its weight as the probability. Its gradient
at weights of 1 is the leave-one-out difference, and its integral is the Shapley value (Owen, 1972).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import derive, uniform

_SAMPLES_AT_ONCE = 256
_REMOVALS_A_STEP = 8  # about the cost of three gradients


def leave_one_out(predictor: Predictor, scopes: Scopes, labels: Tensor) -> Explanations:
    scores = []
    for row, count in enumerate(scopes.items.sizes.tolist()):
        # Sample 0 keeps every edge.
        found = _scores(
            predictor, scopes, labels, row, partial(np.not_equal, np.arange(1, count + 1)[:, None])
        )
        scores.append(found[0] - found[1:])
    return Explanations(scopes, np.concatenate(scores) / scopes.directions(predictor.graph), signed=True)


def in_random_orders(
    predictor: Predictor, scopes: Scopes, labels: Tensor, row: int, steps: int
) -> np.ndarray:
    """One scope's scores: what each edge takes with it when they are removed one by one, in a few fixed orders."""
    items = scopes.draw_keys[scopes.items.ptr[row] : scopes.items.ptr[row + 1]]
    scores = np.zeros(len(items))
    pairs = int(np.clip(_REMOVALS_A_STEP * steps // (2 * len(items)), 1, len(items) ** 2))
    for draw in range(pairs):
        shuffled = uniform(derive(draw, "order of removal"), items).argsort()
        for order in (shuffled, shuffled[::-1]):
            stays = partial(np.greater_equal, order.argsort()[:, None])
            scores[order] -= np.diff(_scores(predictor, scopes, labels, row, stays))
    directions = scopes.directions(predictor.graph)[scopes.items.ptr[row] : scopes.items.ptr[row + 1]]
    return scores / (2 * pairs) / directions


def _scores(predictor: Predictor, scopes: Scopes, labels: Tensor, row: int, stays: Callable) -> np.ndarray:
    """One target's score in one more sample than it has edges. `stays(samples)` says which edges each keeps."""
    samples, subgraphs = np.arange(scopes.items.sizes[row] + 1), predictor.subgraphs(scopes)
    parts = np.split(samples, samples[_SAMPLES_AT_ONCE::_SAMPLES_AT_ONCE])
    output = torch.cat([subgraphs(np.array([row]), stays(part)) for part in parts], 2)
    return predictor.task.score(output, labels[row : row + 1])[0].double().numpy()
