"""What all adapters share: one call per target, on a fresh model and the really edited graph."""

import copy
from abc import abstractmethod
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.tolerance import tolerant
from gxbench.graph.scope import Scopes
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive, seeded_globals

Scored = tuple[Literal["arcs", "nodes"], Any]


class WholeGraphExplainer(Explainer):
    """Foreign code may change its arguments and use the global generators, so it gets copies and a seed."""

    stochastic = True
    queries = 32
    batched = False

    signed: bool = False  # a negative score speaks against the prediction

    @property
    def thread_safe(self) -> bool:
        return False

    @abstractmethod
    def score(self, predictor: Predictor, flips: np.ndarray, target: int, label: int) -> Scored:
        """One score per column of the edited `edge_index`, or one per node. A positive one supports `label`."""

    def require_one_node_type(self, predictor: Predictor) -> None:
        if predictor.graph.schema:
            raise InputError(
                f"explainer {self.name} takes one x and one edge_index, so it cannot explain HeteroData"
            )

    @tolerant
    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        scores, node_scores = np.zeros(len(scopes.edges.values)), None
        for row in np.flatnonzero(scopes.edges.sizes).tolist():
            target, flips = int(scopes.variants.targets[row]), scopes.variants.flips[row]
            with seeded_globals(derive(seed, "adapter", target)), torch.enable_grad():
                unit, found = self.score(predictor, flips, target, int(labels[row]))
            if unit == "nodes":
                node_scores = np.zeros(len(scopes.hop)) if node_scores is None else node_scores
                found = self._numbers(found, len(predictor.x), "node")
                node_scores[scopes.nodes.ptr[row] : scopes.nodes.ptr[row + 1]] = found[scopes.nodes[row]]
            else:
                _, keys, _ = predictor.graph.edited(flips)
                found = self._numbers(found, len(keys), "column of edge_index")
                place = scopes.edges.find(np.full(len(found), row), keys)
                np.add.at(scores, place[place >= 0], found[place >= 0])
        if node_scores is not None:
            return Explanations.of_nodes(scopes, node_scores, signed=self.signed)
        return Explanations(scopes, scores / scopes.directions(predictor.graph), self.signed)

    def _numbers(self, found: Any, count: int, unit: str) -> np.ndarray:
        if not isinstance(found, Tensor | np.ndarray | list | tuple):
            raise InputError(
                f"explainer {self.name} must return one score per {unit}, not a {type(found).__name__}"
            )
        numbers = (
            found.detach().cpu().double().numpy() if isinstance(found, Tensor) else np.asarray(found, float)
        )
        if numbers.shape not in ((count,), (count, 1)):
            raise InputError(
                f"explainer {self.name} must return one score per {unit} ({count}), got shape {list(numbers.shape)}"
            )
        return numbers.reshape(count)


def fresh_inputs(predictor: Predictor, flips: np.ndarray) -> tuple[nn.Module, Tensor, Tensor]:
    """Copies of the model, x and the edited `edge_index`. The model takes just those two, whatever else it reads."""
    edge_index, edge_data = predictor.edited(flips)
    model = copy.deepcopy(predictor.model).requires_grad_()
    if edge_data:
        model.register_forward_pre_hook(
            lambda _, args, kwargs: (args, (edge_data if len(args) <= 2 else {}) | kwargs), with_kwargs=True
        )
    return model, predictor.x.clone(), edge_index.clone()


def rebound(explainer: Any, model: nn.Module, built_on: nn.Module | None = None) -> Any:
    """A copy of a foreign explainer that holds `model`, and its layers where it held those of `built_on`."""
    # deepcopy refuses activations that were kept from an earlier call.
    memo: dict[int, Any] = {
        id(value): value.detach()
        for holder in (explainer, getattr(explainer, "algorithm", explainer))
        for value in vars(holder).values()
        if torch.is_tensor(value) and not value.is_leaf
    }
    if built_on is None:
        memo[id(explainer.model)] = model
    else:
        memo.update(zip(map(id, built_on.modules()), model.modules(), strict=True))
    return copy.deepcopy(explainer, memo)
