"""Does an explainer read the model's weights at all?"""

import copy

import numpy as np
import pandas as pd
import torch

from gxbench.auditing.bench import Bench
from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.explainers.common.base import Explainer
from gxbench.metrics.clean_results import CleanResults
from gxbench.randomisation.layers import trainable
from gxbench.report.verdict import MIN_TARGETS
from gxbench.support.seeds import derive, uniform

MOST_TARGETS = 32
# Of the scores' spread. It keeps a faint trace of the model from passing for reading it.
_LEAST_CHANGE = 0.2


def with_other_weights(predictor: Predictor, seed: int) -> Predictor:
    """Each parameter drawn afresh at its own scale, which needs no `reset_parameters`. The labels stay."""
    model, generator = (
        copy.deepcopy(predictor.model),
        torch.Generator().manual_seed(derive(seed, "other weights")),
    )
    with torch.no_grad():
        for parameter in trainable(model).values():
            parameter.copy_(torch.randn(parameter.shape, generator=generator) * parameter.abs().mean())
    return predictor.varied(model, labels=predictor.clean_labels)


def same_scores(first: Explanations, second: Explanations) -> np.ndarray:
    items, scores = first.items, first.scores.astype(float)
    spread = items.sum((scores - (items.sum(scores) / items.sizes.clip(min=1))[items.owner]) ** 2)
    return items.sum((scores - second.scores) ** 2) <= _LEAST_CHANGE**2 * spread


def ignores_weights(bench: Bench, unfitted: Explainer, status: np.ndarray) -> np.ndarray:
    """For a seeded sample of the usable targets, 1 if other weights give the same scores and 0 if not; else NaN.

    Where those are few, constant explanations join them: a rule on degrees ranks nothing on a regular graph.
    """
    usable = status == "ok"
    asked = np.flatnonzero(usable | ((status == "constant explanation") & (usable.sum() < MIN_TARGETS)))
    asked = asked[uniform(derive(bench.seed, "other weights"), bench.targets[asked]).argsort()[:MOST_TARGETS]]
    chosen, other = np.isin(np.arange(len(usable)), asked), with_other_weights(bench.predictor, bench.seed)
    fitted = unfitted.fit(other, bench.seed)

    def work(batch: slice, clean: CleanResults) -> Tables:
        rows, same = np.flatnonzero(chosen[batch]), np.full(len(clean.targets), np.nan)
        if len(rows):
            scopes = other.scopes(clean.explanations.scopes.variants.take(rows))
            first = Explanations(scopes, clean.explanations.scores[clean.items.positions(rows).values])
            same[rows] = same_scores(first, fitted.ranked(other, scopes, clean.labels[rows], bench.seed))
        return {"rows": pd.DataFrame({"same": same})}

    return bench.map(work, "other weights")["rows"].same.to_numpy()
