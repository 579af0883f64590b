"""Grad and IG from real removals, for a model that edge weights cannot describe.

Both are taken of the model's expected score when each edge stays with its weight as the probability. Its gradient
at weights of 1 is the leave-one-out difference, and its integral is the Shapley value (Owen, 1972).
"""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import derive, uniform

_EDGES_AT_ONCE = 1 << 18
_REMOVALS_A_STEP = 8  # about the cost of three gradients


def leave_one_out(predictor: Predictor, scopes: Scopes, labels: Tensor) -> Explanations:
    scores = []
    for row, count in enumerate(scopes.edges.sizes.tolist()):
        # The empty range at 0 keeps every edge.
        stop = np.arange(count + 1)
        found = _without(predictor, scopes, labels, row, scopes.edges[row], (stop - 1).clip(min=0), stop)
        scores.append(found[0] - found[1:])
    return Explanations(scopes, np.concatenate(scores) / scopes.directions(predictor.graph), signed=True)


def incomplete(predictor: Predictor, found: Explanations, labels: Tensor, tolerance: float) -> np.ndarray:
    """Per scope, whether its scores fail to add up to what removing it does, by `tolerance` of their size."""
    scopes, variants = found.scopes, found.scopes.variants
    whole, bare = (
        predictor.task.score(predictor.output(Variants(variants.targets, flips)), labels).double().numpy()
        for flips in (variants.flips, variants.flips.toggled(scopes.edges))
    )
    shares = found.scores * scopes.directions(predictor.graph)
    allowed = tolerance * scopes.edges.sum(np.abs(shares)) + predictor.rounding * (
        np.abs(whole) + np.abs(bare)
    )
    return ~(np.abs(scopes.edges.sum(shares) - (whole - bare)) <= allowed) & (scopes.edges.sizes > 0)


def in_random_orders(
    predictor: Predictor, scopes: Scopes, labels: Tensor, row: int, steps: int
) -> np.ndarray:
    """One scope's scores: what each edge takes with it when they are removed one by one, in a few fixed orders."""
    edges = scopes.edges[row]
    scores, stop = np.zeros(len(edges)), np.arange(len(edges) + 1)
    pairs = int(np.clip(_REMOVALS_A_STEP * steps // (2 * len(edges)), 1, len(edges) ** 2))
    for draw in range(pairs):
        shuffled = uniform(derive(draw, "order of removal"), edges).argsort()
        for order in (shuffled, shuffled[::-1]):
            scores[order] -= np.diff(_without(predictor, scopes, labels, row, edges[order], 0 * stop, stop))
    directions = scopes.directions(predictor.graph)[scopes.edges.ptr[row] : scopes.edges.ptr[row + 1]]
    return scores / (2 * pairs) / directions


def _without(
    predictor: Predictor,
    scopes: Scopes,
    labels: Tensor,
    row: int,
    edges: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """The score of one scope's target with each of these ranges of `edges` really removed."""
    outputs = []
    for run in runs_within([len(edges)] * len(stop), _EDGES_AT_ONCE):
        parts = [np.sort(edges[first:last]) for first, last in zip(start[run], stop[run], strict=True)]
        removed = Ragged(np.concatenate(parts), offsets([len(part) for part in parts]))
        copies = scopes.variants.take(np.full(len(parts), row))
        outputs.append(predictor.output(Variants(copies.targets, copies.flips.toggled(removed))))
    return predictor.task.score(torch.cat(outputs), labels[row].expand(len(stop))).double().numpy()
