"""An exception in an explainer costs only the scope that caused it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.failures import Failure, current_log, logging_to, one_line

Explain = TypeVar("Explain", bound=Callable[..., Explanations])


def tolerant(explain: Explain) -> Explain:
    """While failures are logged, a scope on which `explain` raises is logged, marked as failed and scored NaN."""

    @wraps(explain)
    def guarded(self: Any, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return _attempt(explain, self, predictor, scopes, labels, seed)

    return guarded  # type: ignore[return-value]


def _attempt(
    explain: Callable, explainer: Any, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int
) -> Explanations:
    if (log := current_log()) is None:
        return explain(explainer, predictor, scopes, labels, seed)
    # An explainer that this one calls must raise, or its failure would pass for scores.
    with logging_to(None):
        if explainer.batched and len(scopes) > 1:
            with suppress(Exception):
                return explain(explainer, predictor, scopes, labels, seed)
        scores, node_scores = np.full(len(scopes.items.values), np.nan), np.full(len(scopes.hop), np.nan)
        failed, found = np.zeros(len(scopes), bool), None
        for row in np.flatnonzero(scopes.items.sizes).tolist():
            variant = scopes.variants.take(slice(row, row + 1))
            alone = predictor.scopes(variant)
            try:
                found = explain(explainer, predictor, alone, labels[row : row + 1], seed)
                scores[scopes.items.ptr[row] : scopes.items.ptr[row + 1]] = found.scores
            except Exception as error:
                failed[row] = True
                log.append(
                    Failure(int(variant.targets[0]), tuple(variant.flips[0].tolist()), one_line(error))
                )
            else:
                if found.node_scores is not None:
                    node_scores[scopes.nodes.ptr[row] : scopes.nodes.ptr[row + 1]] = found.node_scores
    if found is None:
        return Explanations(scopes, scores, failed=failed)
    node_scores[(scopes.items.sizes == 0)[scopes.nodes.owner]] = 0
    return replace(
        found,
        scopes=scopes,
        scores=scores,
        failed=failed,
        node_scores=None if found.node_scores is None else node_scores,
    )
