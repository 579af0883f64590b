"""A check of any explainer against the contract in docs/extending.md."""

import random
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from gxbench.auditing.inputs import Graphs, open_inputs
from gxbench.auditing.methods import AnyExplainer, as_explainer
from gxbench.core.explanation import Explanations
from gxbench.datasets.loading import load
from gxbench.engine.calling.call import UserCall
from gxbench.engine.calling.private_model import widened
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.graph import Variants
from gxbench.graph.spaces import SpaceName
from gxbench.models.classifier import Training
from gxbench.randomisation.other_weights import with_other_weights
from gxbench.support.errors import InputError
from gxbench.tasks.task import Task

TARGETS = 4


def check_explainer(
    explainer: AnyExplainer,
    model: nn.Module | None = None,
    data: Graphs | None = None,
    *,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
) -> None:
    """Raise an `InputError` that names every part of the contract that `explainer` breaks.

    It is tried on a few targets of `data` under `model`; by default, of Syn1 under a GCN trained on it.
    """
    if model is not None and data is None:
        raise InputError("check_explainer needs the model's graph as well")
    data = load("syn1") if data is None else data
    model, method = Training().gcn(data, 0) if model is None else model, as_explainer(explainer)
    predictor = open_inputs(model, data, task, call=call).explained_by(method, over).predictor
    if broken := list(_breaches(method, predictor)):
        raise InputError(f"explainer {method.name} breaks the contract: {'; '.join(broken)}")


def _breaches(method: Explainer, predictor: Predictor) -> Iterator[str]:
    targets = predictor.targets[np.argsort(-predictor.degree[predictor.targets], kind="stable")[:TARGETS]]
    clean = Variants.clean(targets)

    def explain(variants: Variants, seed: int = 0, on: Predictor = predictor) -> Explanations:
        labels = predictor.clean_labels[variants.targets]
        return method.fit(on, 0).explain(on, on.scopes(variants), labels, seed)

    before = _shared_state(predictor)
    first = explain(clean)
    if before != _shared_state(predictor):
        yield "it changes the model, the features or a global random generator"
    if np.shape(first.scores) != first.items.values.shape:
        yield f"it gives {np.shape(first.scores)} scores for {len(first.items.values)} scope {predictor.space.name}"
        return
    if not (first.status == "ok").any() or not np.isfinite(first.scores).all():
        yield "its scores are constant or not finite"
        return
    if not _same(explain(clean).scores, first.scores):
        yield "one seed gives two different explanations"
    elif not _same(explain(clean.take(slice(-1, None))).scores, first.scores[first.items.ptr[-2] :]):
        yield "a target's scores depend on the other targets"
    elif not method.stochastic and not _same(explain(clean, seed=1).scores, first.scores):
        yield "its scores depend on the seed, but `stochastic` is not set"
    if first.node_scores is not None and not _same(
        first.node_scores[first.scopes.item_ends].mean(0), first.scores
    ):
        yield "an edge's score is not the mean of its ends' scores"

    cut = first.edges.where(first.edges.column == first.edges.sizes[first.edges.owner] - 1)
    edited = explain(Variants(targets, cut))
    if len(edited.scores) != len(edited.items.values) or edited.edges.holds(cut).any():
        yield "on an edited graph it scores the clean graph's edges"
    if _same(explain(clean, on=with_other_weights(predictor, 0)).scores, first.scores):
        yield "it gives the same scores for a model with other weights"


def _same(found: np.ndarray, expected: np.ndarray) -> bool:
    return found.shape == expected.shape and np.allclose(found, expected, 1e-3, 1e-4 * np.abs(expected).max())


def _shared_state(predictor: Predictor) -> tuple:
    tensors = [predictor.x, torch.get_rng_state(), *predictor.model.state_dict().values()]
    _, numpy_key, numpy_position, *_ = np.random.get_state()  # noqa: NPY002
    return (
        [
            widened(tensor).numpy().tobytes()
            for tensor in tensors
            if torch.is_tensor(tensor) and not nn.parameter.is_lazy(tensor)
        ],
        random.getstate(),
        list(numpy_key),
        numpy_position,
    )
