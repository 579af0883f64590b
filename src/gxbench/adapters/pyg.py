"""A `torch_geometric.explain.Explainer` as an explainer."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, InstanceOf
from torch import nn
from torch_geometric import explain
from torch_geometric.explain.config import ExplanationType, MaskType, ModelMode, ModelTaskLevel

from gxbench.adapters.by_type import ByType
from gxbench.adapters.classes import has_sides, show_as_classes
from gxbench.adapters.whole_graph import Scored, WholeGraphExplainer, fresh_inputs, rebound
from gxbench.engine.general import NO_FLIPS
from gxbench.engine.predictor import Predictor
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive, seeded_globals


class _Call(NamedTuple):
    """What PyG's explainers take. For a heterogeneous graph, `x` and `edge_index` are dicts."""

    model: nn.Module
    x: Any
    edge_index: Any
    classes: torch.Tensor  # of the nodes that have a prediction


class PyGExplainer(WholeGraphExplainer):
    """A copy of `explainer`, rebound to the model under test. Its edge mask counts, or else its node mask.

    In `phenomenon` mode it gets the model's predictions. A `PGExplainer` that is not trained yet is trained
    on those of `fit_nodes` nodes.
    """

    explainer: InstanceOf[explain.Explainer] = Field(exclude=True)
    signed: bool = True  # Captum's attributions have signs; masks lose nothing by it
    fit_nodes: int = Field(default=64, ge=1)

    @property
    def name(self) -> str:
        return f"PyG {type(self.explainer.algorithm).__name__}"

    def fit(self, predictor: Predictor, seed: int) -> Self:
        given, algorithm = self.explainer, self.explainer.algorithm
        if (
            given.model_config.mode == ModelMode.regression
            or given.model_config.task_level != ModelTaskLevel.node
        ):
            raise InputError("the PyG explainer's model_config must describe node-level classification")
        if self._binary and not has_sides(predictor):
            raise InputError(
                "the PyG explainer's model_config says binary_classification, "
                f"but the model gives {predictor.clean_output.shape[1]} classes"
            )
        if given.edge_mask_type is None and given.node_mask_type == MaskType.common_attributes:
            raise InputError(
                "node_mask_type='common_attributes' scores neither edges nor nodes; set edge_mask_type"
            )
        if isinstance(algorithm, explain.PGExplainer) and algorithm._curr_epoch < algorithm.epochs - 1:
            return self.model_copy(update={"explainer": self._trained(predictor, seed)})
        return self

    def score(self, predictor: Predictor, flips: np.ndarray, target: int, label: int) -> Scored:
        model, x, edge_index, classes = self._call(predictor, flips, label)
        explainer, index = rebound(self.explainer, model), target - int(predictor.nodes[0])
        classes[index] = self._classes(predictor, torch.tensor(label))
        # PyG would take its own argmax, or a threshold of 0.5, for the class to explain.
        explainer.get_target = lambda prediction: classes
        phenomenon = explainer.explanation_type == ExplanationType.phenomenon
        found = explainer(x, edge_index, target=classes if phenomenon else None, index=index)
        if not isinstance(model, ByType):
            return ("arcs", found.edge_mask) if "edge_mask" in found else ("nodes", found.node_mask.sum(1))
        if edge_masks := found.collect("edge_mask", allow_empty=True):
            return "arcs", model.joined(edge_masks)
        return "nodes", model.joined({name: mask.sum(1) for name, mask in found.collect("node_mask").items()})

    @property
    def _binary(self) -> bool:
        return self.explainer.model_config.mode == ModelMode.binary_classification

    def _classes(self, predictor: Predictor, labels: torch.Tensor) -> torch.Tensor:
        return torch.ones_like(labels) if self._binary else predictor.task.column(labels)

    def _call(self, predictor: Predictor, flips: np.ndarray, label: int | None) -> _Call:
        model, x, edge_index = fresh_inputs(predictor, flips)
        graph, inputs = predictor.graph, (x, edge_index)
        if graph.schema:
            relation = graph.relation_of(graph.edited(flips)[1])
            model = ByType(model, graph.schema, graph.schema.edge_type_of(relation, edge_index[0].numpy()))
            inputs = model.eval().split(x, edge_index)  # type: ignore[assignment]
        return_type = self.explainer.model_config.return_type.value
        show_as_classes(model, predictor, label, return_type, binary=self._binary)
        return _Call(model, *inputs, self._classes(predictor, predictor.clean_labels[predictor.nodes]))

    def _trained(self, predictor: Predictor, seed: int) -> explain.Explainer:
        if predictor.graph.schema:
            raise InputError(
                "PyG's PGExplainer is not trained, and on HeteroData it looks its target up in the wrong node "
                "type; use the built-in pgexplainer"
            )
        with seeded_globals(derive(seed, "pyg")), torch.enable_grad():
            model, x, edge_index, classes = self._call(predictor, NO_FLIPS, None)
            explainer = rebound(self.explainer, model)
            # Without edges, PyG's entropy term is the mean of nothing.
            nodes = torch.from_numpy(np.flatnonzero(predictor.graph.degree[predictor.nodes]))
            sample = nodes[torch.randperm(len(nodes))[: self.fit_nodes]].tolist()
            for epoch in range(explainer.algorithm._curr_epoch + 1, explainer.algorithm.epochs):
                for index in sample:
                    explainer.algorithm.train(epoch, model, x, edge_index, target=classes, index=index)
        explainer.model = nn.Identity()  # each call brings its own
        return explainer
