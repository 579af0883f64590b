"""The one door to a model."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.core.ragged import Ragged
from gxbench.engine.batching import Batching
from gxbench.engine.calibration import Calibration
from gxbench.engine.calling.admission import check_model
from gxbench.engine.calling.attributes import Attribute
from gxbench.engine.calling.binding import bind, labels_of
from gxbench.engine.calling.call import UserCall
from gxbench.engine.calling.called_model import CalledModel
from gxbench.engine.calling.private_model import frozen, private_copy
from gxbench.engine.devices import CPU, Device, batch_factor, usable_device
from gxbench.engine.feature_programs import FeatureSubgraphs, Origin, masked_features
from gxbench.engine.features import FeatureNoise, Features
from gxbench.engine.gcn.occluder import GCNOccluder
from gxbench.engine.gcn.program import GCNProgram, TunedGCN
from gxbench.engine.gcn.subgraphs import GCNSubgraphs
from gxbench.engine.general import NO_FLIPS, GeneralModel, GeneralProgram
from gxbench.engine.general_occluder import GeneralOccluder
from gxbench.engine.general_subgraphs import GeneralSubgraphs
from gxbench.engine.incremental.program import IncrementalModel
from gxbench.engine.incremental.shadows import Untraceable
from gxbench.engine.node_subgraphs import NodeSubgraphs
from gxbench.engine.program import Activations, Occluder, Program, Subgraphs
from gxbench.engine.projection import projected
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
_DERIVED = (
    "node_profiles",
    "_whole",
    "_exact",
    "_general",
    "tuned",
    "incremental",
    "_latest",
    "clean_output",
    "clean_labels",
)


class Instance(NamedTuple):
    """One target's whole edited graph: `model(x, edge_index, **arguments)[row]` is its output."""

    x: Tensor
    edge_index: Tensor
    arguments: dict[str, Tensor]  # with `batch` or `edge_label_index`, where the level has one
    row: int
    nodes: np.ndarray  # per row of x: its global id, rising
    keys: np.ndarray  # per column of edge_index: its edge


class Predictor:
    """A private copy of a model with its graph, evaluated on batches of variants of that graph.

    Its `level` says what a target is. `clean_output` has a row for each, `targets` are those that the user can
    choose, and `population` those that stand for the whole data.

    `call(model, data)` runs the model; by default `forward` gets the graph's attributes by name. Added edges get
    `edge_fill[name]`, by default the commonest category or the mean. Programs run the model on `device`, and
    their results go where their weights or masks are. All else is on the CPU.
    """

    travels_once = True  # to a cluster's workers
    space: Space = EDGES  # of its scopes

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

    def on(self, graphs: Iterable[Data]) -> "Predictor":
        """This graph-level model on other graphs, with the same task and shortcuts, and nothing tried again."""
        if not self.level.apart:
            raise InputError(
                f"only a graph-level model can be put on other graphs, not a {self.level.name}-level one"
            )
        return self._on(joined(graphs))

    def _on(self, data: Data) -> "Predictor":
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
        other = self._copy((Predictor._on, (self, data)))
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
    def tuned(self) -> TunedGCN | None:
        return self._calibration.tuned(self._whole) if self.device == CPU else None

    @cached_property
    def incremental(self) -> IncrementalModel | None:
        if (checked := self._calibration.incremental) is not None:
            with suppress(Untraceable), one_thread():
                return checked.on(replace(self._whole, device=self.device))
        return None

    @cached_property
    def clean_output(self) -> Tensor:
        with one_thread():
            if self.tuned is None and self.incremental is not None:
                return self.incremental.output()
            if self.tuned is None:
                return (self._exact if self.level.apart else self._whole).output()
            return self.tuned.finish(self.tuned.clean.logits)

    @cached_property
    def clean_labels(self) -> Tensor:
        return self.task.labels(self.clean_output)

    @cached_property
    def _whole(self) -> GeneralModel:
        return GeneralModel(self.model, self.features, self.graph, self.attributes, None, level=self.level)

    @cached_property
    def _exact(self) -> GeneralModel:
        return replace(self._whole, reach=self._calibration.reach, device=self.device)

    @property
    def general(self) -> GeneralModel:
        """The plain model on crops. It knows how far the model reaches, and what it reads."""
        return self._exact

    @cached_property
    def _general(self) -> GeneralModel:
        return projected(self._exact) if self._calibration.projects else self._exact

    @property
    def mean_features(self) -> Tensor:
        """Without any noise, whose mean is 0. For integer features, category 0."""
        features = self._given_features
        return torch.zeros_like(features.stored[0]) if self.has_categories else features.mean

    @cached_property
    def batching(self) -> Batching:
        if self.tuned or self.incremental:
            return Batching(self.graph, self.depth, self.depth, batch_factor(self.device), self.level)
        # The general back end holds all that the scope's embeddings need, which is twice as deep.
        reach = self._exact.reach
        hops = None if reach is None else max(2 * self.depth, reach.hops - 1)
        return Batching(self._exact.cropped_graph, self.depth, hops, batch_factor(self.device), self.level)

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
        return replace(self.level.scopes(self.graph, variants, self.depth + beyond, free), space=self.space)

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
        return masked_features(self._exact, scopes)

    @cached_property
    def _column_means(self) -> Tensor:
        """[node types, features]. Like `mean_features`, without any noise."""
        starts = self.graph.schema.first_node[1:-1].tolist() if self.graph.schema else []
        return torch.stack([rows.mean(0) for rows in self._given_features.stored.tensor_split(starts)])

    def compile(
        self,
        variants: Variants,
        free: Ragged | None = None,
        probes: Ragged | None = None,
        *,
        layer: int = -1,
        twice: bool = False,
    ) -> Program:
        """The model as a function of the `free` edges, read at the targets or at the scopes' nodes as `probes`.

        With `twice`, it has second derivatives.
        """
        unedited = not len(variants.flips.values) and (free is None or not len(free.values))
        if (
            probes is not None
            and unedited
            and len(variants) > 1
            and self.features.batches
            and not self.level.argument
        ):
            return self._in_one_copy(variants, probes, layer)
        if self.tuned and not twice and layer in (-1, self.depth - 1):
            return GCNProgram(self.tuned, variants, *self._with_defaults(variants, free, probes))
        if self.incremental and probes is None:
            return self.incremental.compile(variants, free)
        if self.incremental and (embedding := self.incremental.formulas.layer(layer)):
            return self.incremental.compile(variants, free, probes, embedding)
        return self._on_crops(variants, free, probes, layer)

    def _in_one_copy(self, variants: Variants, probes: Ragged, layer: int) -> Program:
        """Where no clean pass is kept, what several targets need is then still computed only once."""
        nodes, places = np.unique(probes.values, return_inverse=True)
        program = self.compile(
            variants.take(slice(1)), None, Ragged(nodes, np.array([0, len(nodes)])), layer=layer
        )
        return lambda *given, **options: Activations(*(rows[places] for rows in program(*given, **options)))

    def _on_crops(
        self, variants: Variants, free: Ragged | None = None, probes: Ragged | None = None, layer: int = -1
    ) -> GeneralProgram:
        return GeneralProgram(self._general, variants, *self._with_defaults(variants, free, probes), layer)

    def last_hidden(self, scopes: Scopes, objective: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """At the scopes' nodes, the last hidden layer and the gradient of `objective(the targets' outputs)`."""
        if self.incremental and len(self.incremental.formulas.last_hidden or ()) == 1:
            return self.incremental.last_hidden(scopes, objective)
        program = self._on_crops(scopes.variants, probes=scopes.nodes)
        return program.last_hidden(lambda output: objective(output[scopes.nodes.ptr[:-1]]))

    def occluder(self, scopes: Scopes, fill: Tensor, *, probe_all: bool = False) -> Occluder:
        """The model with nodes' features replaced by `fill`, read at the targets or at all scope nodes."""
        probes = scopes.nodes if probe_all else self._whole.probes(scopes.variants.targets)
        if self.tuned:
            return GCNOccluder(self.tuned, scopes, probes, fill)
        # Lanes need a clean pass, which features that few batches read are not worth.
        if (lanes := self._in_lanes) and not self.features.few_around(self.graph, probes, self.depth):
            with suppress(Untraceable):
                return lanes.occluder(scopes, probes, fill)
        return GeneralOccluder(self._general, scopes, probes, fill)

    @property
    def _in_lanes(self) -> IncrementalModel | None:
        return (
            self.incremental
            if self.incremental and self.device == CPU and self._calibration.has_lanes
            else None
        )

    def subgraphs(self, scopes: Scopes, origin: Origin = "mean") -> Subgraphs:
        """The model at the targets, with some of their scopes' items removed or weighted. `origin` is for features."""
        if isinstance(scopes.space, FeatureSpace):
            return FeatureSubgraphs(self._exact, scopes, self._column_means, origin)
        of_edges = self._edge_subgraphs(scopes)
        return of_edges if scopes.space.name == "edges" else NodeSubgraphs(of_edges, scopes)

    def _edge_subgraphs(self, scopes: Scopes) -> Subgraphs:
        """The model at the targets, with some of their scopes' edges removed or weighted."""
        latest = self._latest  # an explainer and then the measure of its explanation ask for the same
        if getattr(latest, "scopes", None) is not scopes:
            tuned = self.tuned
            latest.subgraphs = (
                GCNSubgraphs(tuned, scopes) if tuned else self.subsets(scopes.variants, scopes.edges)
            )
            latest.scopes = scopes
        return latest.subgraphs

    def subsets(self, variants: Variants, edges: Ragged) -> Subgraphs:
        """`subgraphs` over any `edges` of these graphs."""
        if lanes := self._in_lanes:
            return lanes.subgraphs(variants, edges)
        return GeneralSubgraphs(self, variants, edges)

    @cached_property
    def _latest(self) -> threading.local:
        return threading.local()

    def output(self, variants: Variants) -> Tensor:
        """The targets' outputs by the fastest route."""
        return (
            self.compile(variants)().output
            if self.tuned or self.incremental
            else self._on_crops(variants).plain()
        )

    def plain_output(self, variants: Variants) -> Tensor:
        """The targets' outputs from the unmodified model on the really edited graphs, by no route of `output`."""
        output = self.clean_output[variants.targets]
        edited = np.flatnonzero(variants.flips.sizes)
        if len(edited):
            variants = variants.take(edited)
            general = replace(self._exact, reach=self._calibration.reach_of_recheck)
            output[edited] = GeneralProgram(
                general, variants, *self._with_defaults(variants, None, None)
            ).plain()
        return output

    def edited(self, flips: np.ndarray = NO_FLIPS) -> tuple[Tensor, dict[str, Tensor]]:
        """The whole graph's `edge_index`, and the model's further arguments, after `flips`."""
        return self._whole.edited(flips)

    def instance(self, target: int, flips: np.ndarray = NO_FLIPS) -> Instance:
        """What outside code needs to run `self.model` on one target. Its tensors are not copies."""
        variant = Variants(np.array([target]), Ragged(flips, np.array([0, len(flips)])))
        (union,) = GeneralProgram(self._whole, variant, *self._with_defaults(variant, None, None)).unions()
        return Instance(
            union.x, union.edge_index, union.arguments, int(union.rows[0]), union.nodes, union.keys
        )

    def _with_defaults(
        self, variants: Variants, free: Ragged | None, probes: Ragged | None
    ) -> tuple[Ragged, Ragged]:
        return (
            Ragged.empty(len(variants)) if free is None else free,
            self._whole.probes(variants.targets) if probes is None else probes,
        )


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
