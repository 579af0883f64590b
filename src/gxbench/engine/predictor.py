"""The one door to a model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.core.ragged import Ragged
from gxbench.engine.back_ends import BackEnds
from gxbench.engine.calibration import Calibration
from gxbench.engine.calling.admission import check_model
from gxbench.engine.calling.attributes import Attribute
from gxbench.engine.calling.binding import bind, labels_of
from gxbench.engine.calling.call import UserCall
from gxbench.engine.calling.called_model import CalledModel
from gxbench.engine.calling.private_model import frozen, private_copy
from gxbench.engine.crops.features import FeatureSubgraphs, Origin, masked_features
from gxbench.engine.crops.program import NO_FLIPS
from gxbench.engine.devices import CPU, Device, usable_device
from gxbench.engine.features import FeatureNoise, Features
from gxbench.engine.node_subgraphs import NodeSubgraphs
from gxbench.engine.program import Subgraphs
from gxbench.engine.trials import rounding
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.schema import as_columns
from gxbench.graph.scope import Scopes
from gxbench.graph.spaces import EDGES, FeatureSpace, Space, SpaceName, space_of
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.seeds import normal_rows
from gxbench.tasks.joining import joined
from gxbench.tasks.task import Task

_PROFILE = 32  # random directions, which keep distances roughly
_DERIVED = {"node_profiles", "clean_labels", "clean_output", "_latest"} | {
    "_whole",
    "general",
    "_projected",
    "tuned",
    "incremental",
}


class Predictor(BackEnds):
    """A private copy of a model with its graph, evaluated on batches of variants of that graph.

    Its `level` says what a target is. `clean_output` has a row for each, `targets` are those that the user can
    choose, and `population` those that stand for the whole data.

    `call(model, data)` runs the model; by default `forward` gets the graph's attributes by name. Added edges get
    `edge_fill[name]`, by default the commonest category or the mean. Programs run the model on `device`, and
    their results go where their weights or masks are. All else is on the CPU.
    """

    travels_once = True  # to a cluster's workers
    space: Space = EDGES  # of its scopes
    placeless = False  # the same

    def __init__(
        self,
        model: nn.Module,
        data: Data,
        task: Task | None = None,
        *,
        call: UserCall | None = None,
        edge_fill: Mapping[str, float | Tensor] | None = None,
        device: Device = "cpu",
    ) -> None:
        self.device = usable_device(device)
        check_model(model)
        model, task = private_copy(model), task or Task()
        with one_thread():
            self._adopt(Calibration(bind(model, data, Graph.of(data), call, edge_fill or {}, task)))
            if self.device != CPU:
                self._calibration.check_on(self.device)
            self.task = task.resolve(self.clean_output[self.population], labels_of(data), self.level.name)
        fills = {name: values[-1] for name, values in self.edge_data.items()}
        again = partial(Predictor, call=call, edge_fill=fills, device=device)
        self._recipe: tuple = again, (model, _what_is_read(data, self.model, self.attributes), self.task)

    def _adopt(self, calibration: Calibration) -> None:
        whole, self._calibration = calibration.whole, calibration
        self.model, self.graph, self.attributes = whole.model, whole.graph, whole.attributes
        self.level = level = whole.level
        self.targets, self.population = level.targets(whole.graph), level.population(whole.graph)
        vars(self).pop("_column_means", None)
        self.degree = level.degree(whole.graph)  # per target
        self.features = self._given_features = whole.features
        self.nodes, self.depth, self.excerpt = (
            whole.graph.classified,
            calibration.depth,
            calibration.excerpt,
        )
        self._whole, self.tuned = whole, calibration.gcn if self.device == CPU else None
        self.clean_output = calibration.clean_output
        self.dtype, self.rounding = self.clean_output.dtype, rounding(whole)

    def __reduce__(self) -> tuple:
        """Another process makes it anew, so that no cache has to travel or to enter a fingerprint."""
        return self._recipe

    def held_to(self, reported: Variants) -> "Predictor":
        """Itself, if its shortcuts give the plain model's outputs on a sample of these graphs and of their subgraphs.

        Otherwise a predictor that takes a slower route, with which the results must be computed again.
        """
        with one_thread():
            calibration = self._calibration.held_to(reported, self.plain_output)
            if calibration is self._calibration:
                return self
            other = self._copy((Predictor.held_to, (self, reported)))
            other._adopt(calibration)
        vars(other).pop("batching", None)
        return other

    def over(self, name: SpaceName) -> "Predictor":
        """This predictor with scopes whose items, which are explained and removed, are of that space."""
        if name == self.space.name:
            return self
        if name == "features" and self.has_categories:
            raise InputError(
                "over='features' needs floating-point features: integers have no mean to remove them to"
            )
        other = object.__new__(Predictor)
        vars(other).update(vars(self), _recipe=(Predictor.over, (self, name)))
        other.space = space_of(name, self.graph, self.features.stored.shape[1])
        return other

    def on(self, graphs: Iterable[Data], *, placeless: bool = False) -> "Predictor":
        """This graph-level model on other graphs, with the same task and shortcuts, and nothing tried again."""
        if not self.level.apart:
            raise InputError(
                f"only a graph-level model can be put on other graphs, not a {self.level.name}-level one"
            )
        return self._on(joined(graphs), placeless)

    def _on(self, data: Data, placeless: bool) -> "Predictor":
        data.directed, attributes = self.graph.directed, {}
        for key, each in self.attributes.items():
            if (values := (data.by_graph if each.per_graph else data).get(each.name)) is None:
                if (
                    isinstance(self.model, CalledModel)
                    and self.model.convention.call.takes_the_graph
                    and not each.per_arc
                ):
                    continue  # it gets all that a graph holds, and need not read it
                raise InputError(f"the model reads {each.name}, which the other graphs lack")
            values = values.to(each.values).view(len(values), *each.values.shape[1:])
            attributes[key] = each._replace(
                values=torch.cat([values, each.values[-1:]]) if each.per_arc else values
            )
        graph, features = Graph.of(data).with_flow(self.graph.flow), Features(as_columns(data.x))
        other = self._copy((Predictor._on, (self, data, placeless)))
        other.placeless = placeless
        other.travels_once, other.space = False, space_of(self.space.name, graph, features.stored.shape[1])
        vars(other).pop("batching", None)
        with one_thread():
            other._adopt(
                self._calibration.on(
                    replace(self._whole, features=features, graph=graph, attributes=attributes)
                )
            )
        return other

    def _copy(self, recipe: tuple) -> "Predictor":
        other = object.__new__(Predictor)
        vars(other).update({name: value for name, value in vars(self).items() if name not in _DERIVED})
        other._recipe = recipe
        return other

    def varied(
        self,
        model: nn.Module | None = None,
        noise: FeatureNoise | None = None,
        labels: Tensor | None = None,
        batches: int | None = None,
    ) -> "Predictor":
        """This predictor with a copy of `self.model` that has other weights, or with `noise` on the features.

        `labels` stand in for its clean predictions, as the classes that explainers are fitted to. If it will
        serve only so many `batches`, it makes no pass over the graph where their neighbourhoods are less work.
        """
        other = self._copy((Predictor.varied, (self, model, noise, labels, batches)))
        other.travels_once = False
        if model is not None:
            other.model = frozen(model)
        if noise is not None or batches is not None:
            other.features = Features(self.x, noise, batches=batches)
        if labels is not None:
            other.clean_labels = labels
        return other

    @property
    def x(self) -> Tensor:
        return self.features.whole

    @property
    def edge_data(self) -> dict[str, Tensor]:
        """What the model reads of each column of `edge_index`, with the fill for added arcs as a last row."""
        return {key: each.values for key, each in self.attributes.items() if each.per_arc}

    @property
    def relaxes(self) -> bool:
        """Whether programs are exact at weights of 0 and 1. If not, they may guide a search but give no result."""
        return self._calibration.relaxes

    @property
    def has_categories(self) -> bool:
        """Whether some features are integers, which cannot be averaged or take noise."""
        constants = self.model.convention.constants if isinstance(self.model, CalledModel) else {}
        examples = [value for (_, name), value in constants.items() if name == "x"]
        return not all(x.is_floating_point() for x in examples or [self.features.stored])

    @cached_property
    def clean_labels(self) -> Tensor:
        return self.task.labels(self.clean_output)

    @property
    def mean_features(self) -> Tensor:
        """Without any noise, whose mean is 0. For integer features, category 0."""
        features = self._given_features
        return torch.zeros_like(features.stored[0]) if self.has_categories else features.mean

    @cached_property
    def node_profiles(self) -> Tensor:
        """A short row per node, in which nodes that are alike are close: its output if it has one, or its features."""
        if not self.level.argument:
            return self.clean_output
        if (width := self.x.shape[1]) <= _PROFILE:
            return self.x
        return self.x.float() @ normal_rows(0, np.arange(width), _PROFILE)

    def on_device(self, values: np.ndarray | Tensor) -> Tensor:
        """For a loop around a program, whose results stay where its weights or masks are."""
        return torch.as_tensor(values, device=self.device)

    def scopes(self, variants: Variants, free: Ragged | None = None, *, beyond: int = 0) -> Scopes:
        """`beyond` adds hops."""
        scopes = self.level.scopes(self.graph, variants, self.depth + beyond, free)
        return replace(scopes, space=self.space, placeless=self.placeless)

    def batches(self, targets: np.ndarray, times: float = 1) -> list[slice]:
        """`batching.batches`, with fewer targets where a node holds many items."""
        return self.batching.batches(targets, times / max(1, self.space.width / 4))

    def masked(self, scopes: Scopes) -> Callable[[Tensor], Tensor]:
        """The targets' outputs as a function of masks: [edges, 2] on messages, or else [items, 1] on features."""
        if scopes.space.name == "edges":
            program = self.compile(scopes.variants, scopes.edges)
            return lambda masks: program(masks=masks).output
        if self.has_categories:
            raise InputError("a node's mask scales its features, so they cannot be integers")
        return masked_features(self.general, scopes)

    @cached_property
    def _column_means(self) -> Tensor:
        """[node types, features]. Like `mean_features`, without any noise."""
        starts = self.graph.schema.first_node[1:-1].tolist() if self.graph.schema else []
        return torch.stack([rows.mean(0) for rows in self._given_features.stored.tensor_split(starts)])

    def subgraphs(self, scopes: Scopes, origin: Origin = "mean") -> Subgraphs:
        """The model at the targets, with some of their scopes' items removed or weighted. `origin` is for features."""
        if isinstance(scopes.space, FeatureSpace):
            return FeatureSubgraphs(self.general, scopes, self._column_means, origin)
        of_edges = self._edge_subgraphs(scopes)
        return of_edges if scopes.space.name == "edges" else NodeSubgraphs(of_edges, scopes)

    def edited(self, flips: np.ndarray = NO_FLIPS) -> tuple[Tensor, dict[str, Tensor]]:
        """The whole graph's `edge_index`, and the model's further arguments, after `flips`."""
        return self._whole.edited(flips)


def _what_is_read(data: Data, model: nn.Module, attributes: Mapping[str, Attribute]) -> Data:
    """The graph without what cannot change a result, such as its ground truth."""
    names = {"x", "edge_index", "directed", "schema", "relation", "by_type"} | set(attributes)
    names |= {"readout", "graph_starts", "by_graph"}
    if isinstance(model, CalledModel):
        names |= {"y", *(name for _, name in model.convention.constants)}
    return (
        Data.from_dict({name: value for name, value in data.to_dict().items() if name in names})
        .detach()
        .cpu()
    )
