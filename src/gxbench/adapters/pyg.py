"""A `torch_geometric.explain.Explainer` as an explainer."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import torch
from pydantic import Field, InstanceOf
from torch import Tensor, nn
from torch_geometric import explain
from torch_geometric.explain.config import ExplanationType, MaskType, ModelMode

from gxbench.adapters.by_type import ByType
from gxbench.adapters.classes import has_sides, show_as_classes
from gxbench.adapters.outside import OutsideExplainer, Scored
from gxbench.adapters.pyg_masks import each_graphs, fit_each_by_itself, start_as_on_whole_graph
from gxbench.adapters.views import Question, View, rebound
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.graph.spaces import SpaceName
from gxbench.support.errors import InputError
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import derive, seeded_globals

_USUAL_EPOCHS, _TRIAL_EPOCHS = 100, 8
# Its own space, and those that follow from it: a node gets the sum of its row, and an edge the mean of its ends.
_SPACES_OF_NODE_MASKS: dict[MaskType | None, tuple[SpaceName, ...]] = {
    None: (),
    MaskType.object: ("nodes", "edges"),
    MaskType.attributes: ("features", "nodes", "edges"),
    MaskType.common_attributes: ("features",),
}
_TASK_LEVELS = {"node": "node", "link": "edge", "graph": "graph"}


class _Call(NamedTuple):
    """What PyG's explainers take. For a heterogeneous graph, `x` and `edge_index` are dicts."""

    model: nn.Module
    x: Any
    edge_index: Any
    classes: Tensor  # per row of the output: the class, or the value of a regression
    rows: Tensor  # those of the targets


class PyGExplainer(OutsideExplainer):
    """A copy of `explainer`, rebound to the model under test. Each of its masks explains its own space.

    In `phenomenon` mode it gets the model's predictions. A `PGExplainer` that is not trained yet is trained
    on those of `fit_nodes` nodes or graphs.
    """

    explainer: InstanceOf[explain.Explainer] = Field(exclude=True)
    signed: bool = True  # Captum's attributions have signs; masks lose nothing by it
    fit_nodes: int = Field(default=64, ge=1)

    @property
    def name(self) -> str:
        return f"PyG {type(self.explainer.algorithm).__name__}"

    @property
    def spaces(self) -> tuple[SpaceName, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(self.masks + _SPACES_OF_NODE_MASKS[self.explainer.node_mask_type]))

    @property
    def masks(self) -> tuple[SpaceName, ...]:
        """The spaces for which it has a mask of its own."""
        edges: tuple[SpaceName, ...] = () if self.explainer.edge_mask_type is None else ("edges",)
        return edges + _SPACES_OF_NODE_MASKS[self.explainer.node_mask_type][:1]

    def prepared(self, predictor: Predictor, seed: int) -> Self:
        given, algorithm = self.explainer, self.explainer.algorithm
        config, level = given.model_config, _TASK_LEVELS[predictor.level.name]
        if config.task_level.value != level:
            raise InputError(
                f"the PyG explainer's model_config says task_level={config.task_level.value!r}, "
                f"but this is a {predictor.level.name}-level model, which PyG calls {level!r}"
            )
        if (config.mode == ModelMode.regression) != predictor.task.regression:
            raise InputError(
                f"the PyG explainer's model_config says {config.mode.value}, but the task is "
                f"{'regression' if predictor.task.regression else 'classification'}; change it, or give a Task"
            )
        if given.node_mask_type is not None and predictor.has_categories:
            raise InputError("a PyG node mask cannot scale integer features; set node_mask_type=None")
        if self._binary and not has_sides(predictor):
            raise InputError(
                "the PyG explainer's model_config says binary_classification, "
                f"but the model gives {predictor.clean_output.shape[1]} classes"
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

    def crops(self, predictor: Predictor) -> list[int]:
        """Graphs that are targets lose nothing, but GNNExplainer gains from having them side by side."""
        joins = self._fits_masks and predictor.level.apart and predictor.general.reach is not None
        return [0] if joins else super().crops(predictor)

    def score(self, view: View, label: Tensor) -> Scored:
        call = self._call(view, label[None])
        return self._scored(view, call.model, self._run(rebound(self.explainer, call.model), call))

    def _on_crops(self, questions: list[Question]) -> Iterator[Scored]:
        predictor, shared = questions[0].view.predictor, MaskType.common_attributes
        alone = predictor.graph.schema or self.explainer.node_mask_type == shared
        sizes = [len(each.view.nodes) + len(each.view.keys) for each in questions]
        for run in runs_within(sizes, 0 if alone else predictor.general.union_size):
            views, labels, _ = zip(*questions[run], strict=True)
            call = self._call(View.joined(views), torch.stack(labels))
            explainer = rebound(self.explainer, call.model)
            start_as_on_whole_graph(explainer.algorithm, questions[run])
            if len(views) == 1:
                yield self._scored(views[0], call.model, self._run(explainer, call))
                continue
            fit_each_by_itself(explainer.algorithm, views)
            explainer.threshold_config = None  # a top k is each graph's own
            for view, own in zip(views, each_graphs(self._run(explainer, call), views), strict=True):
                yield self._scored(view, call.model, own.threshold(self.explainer.threshold_config))

    def _run(self, explainer: explain.Explainer, call: _Call) -> Any:
        model, x, edge_index, classes, rows = call
        # PyG would take its own argmax, or a threshold of 0.5, for the class to explain.
        explainer.get_target = lambda prediction: classes
        if self._fits_masks:
            model.requires_grad_(False)  # only the masks' gradients are read
        phenomenon = explainer.explanation_type == ExplanationType.phenomenon
        return explainer(x, edge_index, target=classes if phenomenon else None, index=rows)

    def _scored(self, view: View, model: nn.Module, found: Any) -> Scored:
        of_edges = view.predictor.space.name == "edges" and self.explainer.edge_mask_type is not None
        name = "edge_mask" if of_edges else "node_mask"
        mask = model.joined(found.collect(name)) if isinstance(model, ByType) else found[name]
        if of_edges:
            return "arcs", mask
        if self.explainer.node_mask_type == MaskType.object:
            return "nodes", mask[:, 0]
        return "features", mask.expand(len(view.nodes), -1)

    @property
    def _fits_masks(self) -> bool:
        return isinstance(self.explainer.algorithm, explain.GNNExplainer)

    @property
    def _binary(self) -> bool:
        return self.explainer.model_config.mode == ModelMode.binary_classification

    def _call(self, view: View, labels: Tensor | None = None) -> _Call:
        """With these `labels` for its targets, and for all other rows the clean predictions."""
        predictor, (model, x, edge_index) = view.predictor, view.inputs()
        inputs, outputs, rows = (x, edge_index), view.outputs, torch.from_numpy(view.rows)
        if schema := predictor.graph.schema:
            model = ByType(model, schema, view).eval()
            inputs = model.split(x, edge_index)  # type: ignore[assignment]
            outputs, rows = outputs[model.labelled], rows - model.labelled.start
        every = predictor.clean_labels[outputs]
        if labels is not None:
            every[rows] = labels
        show_as_classes(
            model, predictor, every, self.explainer.model_config.return_type.value, binary=self._binary
        )
        if predictor.task.regression:
            return _Call(model, *inputs, every[:, None], rows)
        return _Call(
            model, *inputs, torch.ones_like(every) if self._binary else predictor.task.column(every), rows
        )

    def _trained(self, predictor: Predictor, seed: int) -> explain.Explainer:
        if predictor.graph.schema:
            raise InputError(
                "PyG's PGExplainer is not trained, and on HeteroData it looks its target up in the wrong node "
                "type; use the built-in pgexplainer"
            )
        with seeded_globals(derive(seed, "pyg")), torch.enable_grad():
            # Without edges, PyG's entropy term is the mean of nothing.
            targets = predictor.population[predictor.degree[predictor.population] > 0]
            sample = targets[torch.randperm(len(targets))[: self.fit_nodes].numpy()]
            if predictor.level.apart:
                calls = [self._call(View.of(predictor, Variants.clean(each))) for each in sample[:, None]]
            else:
                whole = self._call(View.of(predictor, Variants.clean(predictor.targets[:1])))
                calls = [whole._replace(rows=each) for each in torch.from_numpy(sample[:, None])]
            explainer = rebound(self.explainer, nn.Identity())  # each call brings its own model
            for epoch in range(explainer.algorithm._curr_epoch + 1, explainer.algorithm.epochs):
                for model, x, edge_index, classes, rows in calls:
                    explainer.algorithm.train(epoch, model, x, edge_index, target=classes, index=rows)
        return explainer
