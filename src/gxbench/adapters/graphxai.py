"""A GraphXAI explainer as an explainer. GraphXAI is not on PyPI, so only its public methods are relied on."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, Self

import torch
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.adapters.whole_graph import Scored, WholeGraphExplainer, fresh_model
from gxbench.core.errors import InputError
from gxbench.core.seeds import derive, seeded_globals
from gxbench.core.task import Task
from gxbench.engine.predictor import Predictor
from gxbench.engine.private_model import run


class GraphXAIExplainer(WholeGraphExplainer):
    """`build(model)` makes the GraphXAI explainer. Wherever it asks for labels, it gets the model's predictions."""

    build: Callable[[nn.Module], Any] = Field(exclude=True)
    scores_nodes: bool = False  # use `node_imp` even if there is an `edge_imp`
    fit_nodes: int = Field(default=512, ge=1)

    _fitted: tuple[Any, nn.Module, Task] | None = None

    @property
    def name(self) -> str:
        return "GraphXAI" if self._fitted is None else f"GraphXAI {type(self._fitted[0]).__name__}"

    def fit(self, predictor: Predictor, seed: int) -> Self:
        edge_index, edge_data = predictor.edited()
        model = fresh_model(predictor, edge_data)
        with seeded_globals(derive(seed, "graphxai")), torch.enable_grad():
            explainer = self.build(model)
            if hasattr(explainer, "train_explanation_model"):
                sample = torch.randperm(len(predictor.x)) < self.fit_nodes
                explainer.train_explanation_model(
                    Data(predictor.x.clone(), edge_index, y=predictor.clean_labels.clone(), train_mask=sample)
                )
        fitted = self.model_copy()
        fitted._fitted = explainer, model, predictor.task
        return fitted

    def score(self, model: nn.Module, x: Tensor, edge_index: Tensor, target: int, label: int) -> Scored:
        if self._fitted is None:
            raise InputError("a GraphXAI explainer must be fitted before it explains")
        fitted, fitted_model, task = self._fitted
        kept = {
            id(value): value.detach()
            for value in vars(fitted).values()
            if torch.is_tensor(value) and not value.is_leaf
        }
        rebound = dict(zip(map(id, fitted_model.modules()), model.modules(), strict=True))
        method = copy.deepcopy(fitted, kept | rebound).get_explanation_node
        predicted = task.labels(run(model, x, edge_index, {}).detach())
        predicted[target] = label
        # `y` always means every node's label. `label` means that or one class, so it is given only if required.
        wanted = inspect.signature(method).parameters
        labels = {"y": predicted} if "y" in wanted else {}
        if "label" in wanted and wanted["label"].default is inspect.Parameter.empty:
            labels["label"] = predicted
        found = method(node_idx=target, x=x, edge_index=edge_index, **labels)
        if found.edge_imp is not None and not self.scores_nodes:
            return "arcs", _spread(
                found.edge_imp, found.enc_subgraph.edge_mask.nonzero()[:, 0], edge_index.shape[1]
            )
        if found.node_imp is None:
            raise InputError(f"{self.name} gave no node_imp or edge_imp to rank")
        return "nodes", _spread(found.node_imp, found.enc_subgraph.nodes, len(x))


def _spread(scores: Tensor, places: Tensor, count: int) -> Tensor:
    """Scores over the enclosing subgraph as scores over the whole graph, which they may be already."""
    scores = torch.as_tensor(scores).detach().double().flatten()
    return scores.new_zeros(count).index_put((places,), scores) if len(scores) == len(places) else scores
