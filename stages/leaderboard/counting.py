"""An explanation's cost in model evaluations, which is the same on every machine.

One evaluation is the model on one version of the target's graph, with or without its gradient.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from torch import Tensor

from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes

# What hands out the model itself, whose calls cannot be followed.
_UNCOUNTED = {"model", "general", "tuned", "incremental", "varied", "on", "over"}


def evaluations(
    explainer: Explainer, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int
) -> np.ndarray:
    """For each scope, of which no two have one target. NaN if the explainer went round the engine."""
    counting = _Counting(predictor)
    explainer.explain(cast(Predictor, counting), scopes, labels, seed)
    counts = np.array([counting.counts[target] for target in scopes.variants.targets.tolist()], float)
    return counts if counting.complete else np.full_like(counts, np.nan)


class _Counting:
    """It stands in front of a predictor, so what the engine asks of itself is not counted again."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self.counts, self.complete = predictor, Counter[int](), True

    def __getattr__(self, name: str) -> Any:
        self.complete &= name not in _UNCOUNTED
        found = getattr(self._predictor, name)

        def counted(where: Scopes | Variants, *arguments: Any, **options: Any) -> Any:
            targets = (where.variants if isinstance(where, Scopes) else where).targets
            if name in ("output", "plain_output", "last_hidden"):
                return self._each_call(found, targets)(where, *arguments, **options)
            made = found(where, *arguments, **options)
            return (
                self._each_call(made, targets)
                if name in ("compile", "masked")
                else _Samples(made, targets, self)
            )

        runs = (
            "output",
            "plain_output",
            "last_hidden",
            "compile",
            "masked",
            "subgraphs",
            "subsets",
            "occluder",
        )
        return counted if name in runs else found

    def add(self, targets: np.ndarray, times: int) -> None:
        for target in targets.tolist():
            self.counts[target] += times

    def _each_call(self, evaluate: Callable, targets: np.ndarray) -> Callable:
        def counted(*arguments: Any, **options: Any) -> Any:
            self.add(targets, 1)
            return evaluate(*arguments, **options)

        return counted


class _Samples:
    """`Subgraphs` or an `Occluder`: each column of a group is one evaluation."""

    def __init__(self, inner: Any, targets: np.ndarray, counting: _Counting) -> None:
        self._inner, self._targets, self._counting = inner, targets, counting

    def __call__(self, owner: np.ndarray, keep: np.ndarray, *others: Any) -> Tensor:
        self._counting.add(self._targets[owner], keep.shape[1])
        return self._inner(owner, keep, *others)

    def gradients(self, owner: np.ndarray, weights: np.ndarray, *others: Any) -> np.ndarray:
        self._counting.add(self._targets[owner], weights.shape[1])
        return self._inner.gradients(owner, weights, *others)

    def shared(self, owner: np.ndarray, keep: np.ndarray, rows: np.ndarray) -> Tensor:
        self._counting.add(self._targets[owner], keep.shape[1])
        return self._inner.shared(owner, keep, rows)

    def summed_gradient(self, owner: np.ndarray, weights: np.ndarray, *others: Any) -> np.ndarray:
        self._counting.add(self._targets[owner], weights.shape[1])
        return self._inner.summed_gradient(owner, weights, *others)

    def integral(self, owner: np.ndarray, edges: int, weights: np.ndarray, *others: Any) -> Any:
        self._counting.add(self._targets[owner], len(weights) + 2)  # with its two ends
        return self._inner.integral(owner, edges, weights, *others)
