"""A GraphXAI explainer as an explainer. GraphXAI is not on PyPI, so it is never imported."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import torch
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.adapters.classes import has_sides, show_as_classes
from gxbench.adapters.outside import OutsideExplainer, Scored
from gxbench.adapters.views import View, rebound
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive, seeded_globals

# These return gradients of the loss, where a positive score speaks against the prediction.
_OF_THE_LOSS = {"GradExplainer", "IntegratedGradExplainer"}


class GraphXAIExplainer(OutsideExplainer):
    """`build(model)` makes the GraphXAI explainer. Wherever it asks for labels, it gets the model's predictions."""

    levels = ("node", "graph")
    regresses = False
    spaces = ("edges", "nodes")

    build: Callable[[nn.Module], Any] = Field(exclude=True)
    scores_nodes: bool = False  # use `node_imp` even if there is an `edge_imp`
    fit_nodes: int = Field(default=512, ge=1)

    _fitted: tuple[Any, nn.Module] | None = None

    @property
    def name(self) -> str:
        return "GraphXAI" if self._fitted is None else f"GraphXAI {type(self._fitted[0]).__name__}"

    def prepared(self, predictor: Predictor, seed: int) -> Self:
        self.require_one_node_type(predictor)
        model, x, edge_index = View.of(predictor, Variants.clean(predictor.targets[:1])).inputs()
        show_as_classes(model, predictor, None)
        with seeded_globals(derive(seed, "graphxai")), torch.enable_grad():
            explainer = self.build(model)
            if has_sides(predictor) and hasattr(explainer, "criterion"):
                # On the classes that it is shown, this is the explained score's binary cross-entropy.
                explainer.criterion = nn.functional.cross_entropy
            if hasattr(explainer, "train_explanation_model"):
                if predictor.level.apart:
                    raise InputError(
                        f"GraphXAI's {type(explainer).__name__} cannot be trained for a graph-level model; "
                        "use the built-in pgexplainer or PyG's"
                    )
                sample, y = (
                    torch.randperm(len(x)) < self.fit_nodes,
                    predictor.task.column(predictor.clean_labels),
                )
                explainer.train_explanation_model(Data(x, edge_index, y=y.clone(), train_mask=sample))
        fitted = self.model_copy(update={"signed": self.signed or bool(_names(explainer) & _OF_THE_LOSS)})
        fitted._fitted = explainer, model
        return fitted

    def score(self, view: View, label: Tensor) -> Scored:
        if self._fitted is None:
            raise InputError("a GraphXAI explainer must be fitted before it explains")
        (fitted, fitted_model), predictor = self._fitted, view.predictor
        if (
            "CAM" in _names(fitted)
            and has_sides(predictor)
            and not (predictor.task.multi_label and label % 2)
        ):
            raise InputError(
                "GraphXAI's CAM needs a row of the last layer's weights that speaks for the prediction"
            )
        model, x, edge_index = view.inputs()
        show_as_classes(model, predictor, label)
        explainer, target, apart = (
            rebound(fitted, model, fitted_model),
            int(view.rows[0]),
            predictor.level.apart,
        )
        method = (
            explainer.get_explanation_graph
            if apart
            else partial(explainer.get_explanation_node, node_idx=target)
        )
        with torch.no_grad():
            predicted = model(x, edge_index).argmax(1)
        predicted[target] = predictor.task.column(label)
        labels = {"y": predicted, "label": predicted[[target]].as_subclass(_TargetsClass)}
        wanted = inspect.signature(method).parameters
        found = method(
            x=x, edge_index=edge_index, **{name: labels[name] for name in labels if name in wanted}
        )
        sign = -1 if _names(fitted) & _OF_THE_LOSS else 1
        if found.edge_imp is not None and not self.scores_nodes and predictor.space.name == "edges":
            places = None if apart else found.enc_subgraph.edge_mask.nonzero()[:, 0]
            return "arcs", sign * _spread(found.edge_imp, places, edge_index.shape[1])
        if found.node_imp is None:
            raise InputError(f"{self.name} gave no node_imp to rank")
        return "nodes", sign * _spread(found.node_imp, None if apart else found.enc_subgraph.nodes, len(x))


class _TargetsClass(Tensor):
    """One class, which every index finds.

    Most of GraphXAI reads `label` as the target's class. `GradExplainer` reads it as all nodes' classes, but looks
    the target up by its place in the subgraph, and so would explain another node's.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __getitem__(self, index: Any) -> Tensor:
        return self.as_subclass(Tensor)[0].expand(torch.as_tensor(index).shape).clone()


def _names(explainer: Any) -> set[str]:
    return {kind.__name__ for kind in type(explainer).__mro__}


def _spread(scores: Tensor, places: Tensor | None, count: int) -> Tensor:
    """Scores over the enclosing subgraph as scores over the whole graph, which they may be already."""
    scores = torch.as_tensor(scores).detach().double().flatten()
    if places is None or len(scores) != len(places):
        return scores
    return scores.new_zeros(count).index_put((places,), scores)
