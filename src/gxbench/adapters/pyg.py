"""A `torch_geometric.explain.Explainer` as an explainer."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, InstanceOf
from torch import nn
from torch_geometric import explain
from torch_geometric.explain.config import ExplanationType, MaskType, ModelMode, ModelTaskLevel

from gxbench.adapters.by_type import ByType
from gxbench.adapters.classes import has_sides, show_as_classes
from gxbench.adapters.outside import OutsideExplainer, Scored
from gxbench.adapters.pyg_masks import fit_each_by_itself, start_as_on_whole_graph
from gxbench.adapters.views import Question, View, rebound
from gxbench.core.ragged import offsets
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.support.errors import InputError
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import derive, seeded_globals

_USUAL_EPOCHS, _TRIAL_EPOCHS = 100, 8


class _Call(NamedTuple):
    """What PyG's explainers take. For a heterogeneous graph, `x` and `edge_index` are dicts."""

    model: nn.Module
    x: Any
    edge_index: Any
    classes: torch.Tensor  # of the nodes that have a prediction
    predictor: Predictor


class PyGExplainer(OutsideExplainer):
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

    def prepared(self, predictor: Predictor, seed: int) -> Self:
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

    def for_trials(self) -> Self:
        """GNNExplainer's epochs are all alike, and on the whole graph they are what a crop is to spare."""
        if type(self.explainer.algorithm) is not explain.GNNExplainer:
            return self
        brief = rebound(self.explainer, self.explainer.model)
        brief.algorithm.epochs = min(brief.algorithm.epochs, _TRIAL_EPOCHS)
        return self.model_copy(update={"explainer": brief})

    def passes(self, predictor: Predictor, trial: Variants) -> float:
        """Our GNNExplainer's queries do not grow as its epochs shrink."""
        if self._fits_masks:
            return max(self.explainer.algorithm.epochs, _USUAL_EPOCHS)
        return super().passes(predictor, trial)

    @property
    def batched(self) -> bool:  # type: ignore[override]
        return self._fits_masks and self._hops is not None

    def answers(self, questions: Iterator[Question], cropped: bool) -> Iterator[Scored]:
        if cropped and self._fits_masks and (asked := list(questions)):
            return self._on_crops(asked)
        return super().answers(questions, cropped)

    def score(self, view: View, target: int, label: int) -> Scored:
        call = self._call(view, label)
        return self._scored(
            call.model, self._run(rebound(self.explainer, call.model), call, [target], [label])
        )

    def _on_crops(self, questions: list[Question]) -> Iterator[Scored]:
        predictor, shared = questions[0].view.predictor, MaskType.common_attributes
        alone = predictor.graph.schema or self.explainer.node_mask_type == shared
        sizes = [len(each.view.nodes) + len(each.view.keys) for each in questions]
        for run in runs_within(sizes, 0 if alone else predictor.general.union_size):
            views, targets, labels, _ = zip(*questions[run], strict=True)
            nodes, arcs = ([len(getattr(view, name)) for view in views] for name in ("nodes", "keys"))
            call = self._call(
                View.joined(views), torch.tensor(np.repeat(labels, nodes)[: 1 if alone else None])
            )
            explainer = rebound(self.explainer, call.model)
            start_as_on_whole_graph(explainer.algorithm, questions[run])
            if len(views) == 1:
                yield self._scored(call.model, self._run(explainer, call, targets, labels))
                continue
            fit_each_by_itself(explainer.algorithm, views)
            explainer.threshold_config = None  # a top k is each graph's own
            found = self._run(explainer, call, offsets(nodes)[:-1] + targets, labels)
            sizes_of = {"node_mask": nodes, "edge_mask": arcs}
            parts = {name: found[name].split(each) for name, each in sizes_of.items() if name in found}
            for masks in zip(*parts.values(), strict=True):
                own = explain.Explanation(**dict(zip(parts, masks, strict=True)))
                yield self._scored(call.model, own.threshold(self.explainer.threshold_config))

    def _run(self, explainer: explain.Explainer, call: _Call, targets: Any, labels: Sequence[int]) -> Any:
        model, x, edge_index, classes, predictor = call
        index = torch.as_tensor(targets) - (model.labelled.start if isinstance(model, ByType) else 0)
        classes[index] = self._classes(predictor, torch.tensor(labels))
        # PyG would take its own argmax, or a threshold of 0.5, for the class to explain.
        explainer.get_target = lambda prediction: classes
        if self._fits_masks:
            model.requires_grad_(False)  # only the masks' gradients are read
        phenomenon = explainer.explanation_type == ExplanationType.phenomenon
        return explainer(x, edge_index, target=classes if phenomenon else None, index=index)

    def _scored(self, model: nn.Module, found: Any) -> Scored:
        if not isinstance(model, ByType):
            return ("arcs", found.edge_mask) if "edge_mask" in found else ("nodes", found.node_mask.sum(1))
        if edge_masks := found.collect("edge_mask", allow_empty=True):
            return "arcs", model.joined(edge_masks)
        return "nodes", model.joined({name: mask.sum(1) for name, mask in found.collect("node_mask").items()})

    @property
    def _fits_masks(self) -> bool:
        return isinstance(self.explainer.algorithm, explain.GNNExplainer)

    @property
    def _binary(self) -> bool:
        return self.explainer.model_config.mode == ModelMode.binary_classification

    def _classes(self, predictor: Predictor, labels: torch.Tensor) -> torch.Tensor:
        return torch.ones_like(labels) if self._binary else predictor.task.column(labels)

    def _call(self, view: View, label: int | torch.Tensor | None) -> _Call:
        predictor, (model, x, edge_index) = view.predictor, view.inputs()
        inputs, classified = (x, edge_index), view.nodes
        if schema := predictor.graph.schema:
            model = ByType(model, schema, view).eval()
            inputs, classified = model.split(x, edge_index), view.nodes[model.labelled]  # type: ignore[assignment]
        return_type = self.explainer.model_config.return_type.value
        show_as_classes(model, predictor, label, return_type, binary=self._binary)
        return _Call(model, *inputs, self._classes(predictor, predictor.clean_labels[classified]), predictor)

    def _trained(self, predictor: Predictor, seed: int) -> explain.Explainer:
        if predictor.graph.schema:
            raise InputError(
                "PyG's PGExplainer is not trained, and on HeteroData it looks its target up in the wrong node "
                "type; use the built-in pgexplainer"
            )
        with seeded_globals(derive(seed, "pyg")), torch.enable_grad():
            model, x, edge_index, classes, _ = self._call(View.whole(predictor), None)
            explainer = rebound(self.explainer, model)
            # Without edges, PyG's entropy term is the mean of nothing.
            nodes = torch.from_numpy(np.flatnonzero(predictor.graph.degree[predictor.nodes]))
            sample = nodes[torch.randperm(len(nodes))[: self.fit_nodes]].tolist()
            for epoch in range(explainer.algorithm._curr_epoch + 1, explainer.algorithm.epochs):
                for index in sample:
                    explainer.algorithm.train(epoch, model, x, edge_index, target=classes, index=index)
        explainer.model = nn.Identity()  # each call brings its own
        return explainer
