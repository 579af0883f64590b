"""The one door to a model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.core.errors import InputError
from gxbench.core.graph import Graph, Variants
from gxbench.core.parallel import one_thread
from gxbench.core.ragged import Ragged
from gxbench.core.scope import Scopes
from gxbench.core.task import Task
from gxbench.engine.admission import check_classifier, edge_data_of, finite, first_output
from gxbench.engine.batching import Batching
from gxbench.engine.calibration import Calibration
from gxbench.engine.devices import CPU, Device, batch_factor, usable_device
from gxbench.engine.features import FeatureNoise, Features
from gxbench.engine.flat_model import FlatModel
from gxbench.engine.gcn import GCNProgram, TunedGCN
from gxbench.engine.gcn_occluder import GCNOccluder
from gxbench.engine.gcn_subgraphs import GCNSubgraphs
from gxbench.engine.general import NO_FLIPS, GeneralModel, GeneralProgram
from gxbench.engine.general_occluder import GeneralOccluder
from gxbench.engine.general_subgraphs import GeneralSubgraphs
from gxbench.engine.narrowing import narrowed
from gxbench.engine.private_model import private_copy, run
from gxbench.engine.program import Occluder, Program, Subgraphs
from gxbench.engine.specimen import specimen_of

_READ_FROM_DATA = ("x", "edge_index", "edge_weight", "edge_attr", "directed", "schema", "relation")
_DERIVED = ("_whole", "_exact", "_general", "tuned", "clean_output", "clean_labels")


class Predictor:
    """A private copy of a node classifier with its graph, evaluated on batches of variants of that graph.

    `edge_weight` and `edge_attr` are passed on if `data` has them and `forward` names them. Added edges get
    `edge_fill[name]`, by default the mean over the existing edges. Programs run the model on `device`, but
    every tensor that goes in or comes out is on the CPU.
    """

    travels_once = True  # to a cluster's workers

    def __init__(
        self,
        model: nn.Module,
        data: Data,
        task: Task | None = None,
        *,
        edge_fill: Mapping[str, float | Tensor] | None = None,
        device: Device = "cpu",
    ) -> None:
        self.device = usable_device(device)
        self.features = self._given_features = Features(data.x.detach().cpu())
        self.graph = Graph.of(data)
        check_classifier(model, data, self.graph)
        model = private_copy(model)
        self.model = model if self.graph.schema is None else FlatModel(model, self.graph.schema).eval()
        self.edge_data = edge_data_of(self.model, data, edge_fill or {})
        self.nodes = self.graph.classified
        with one_thread():
            self.specimen, output = specimen_of(self._whole)
            self._calibration = Calibration(self.specimen, output)
            self.depth, self.dtype = self._calibration.depth, output.dtype
            if self.depth == 0:
                raise InputError("the model does no message passing, so no edge can explain its predictions")
            if self.device != CPU:
                self._calibration.check_on(self.device)
            gcn = self._calibration.tuned(self._whole)
            if self.specimen is not self._whole:
                output = first_output(self._whole) if gcn is None else finite(gcn.finish(gcn.clean.logits))
            self.tuned, self.clean_output = gcn if self.device == CPU else None, output
            self.task = (task or Task()).resolve(output[self.nodes], data.y)
        fills = {name: values[-1] for name, values in self.edge_data.items()}
        graph = Data(**{name: data[name] for name in _READ_FROM_DATA if name in data}).detach().cpu()
        self._recipe: tuple = partial(Predictor, edge_fill=fills, device=device), (model, graph, self.task)

    def __reduce__(self) -> tuple:
        """Another process makes it anew, so that no cache has to travel or to enter a fingerprint."""
        return self._recipe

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
        other = object.__new__(Predictor)
        vars(other).update({name: value for name, value in vars(self).items() if name not in _DERIVED})
        other._recipe, other.travels_once = (Predictor.varied, (self, model, noise, labels, batches)), False
        if model is not None:
            other.model = model.eval().requires_grad_(False)
        if noise is not None or batches is not None:
            other.features = Features(self.x, noise, batches=batches)
        if labels is not None:
            other.clean_labels = labels
        return other

    @property
    def x(self) -> Tensor:
        return self.features.whole

    @cached_property
    def tuned(self) -> TunedGCN | None:
        return self._calibration.tuned(self._whole) if self.device == CPU else None

    @cached_property
    def clean_output(self) -> Tensor:
        with one_thread():
            if self.tuned is None:
                return run(self._whole.plain, self.x, *self.edited())
            return self.tuned.finish(self.tuned.clean.logits)

    @cached_property
    def clean_labels(self) -> Tensor:
        return self.task.labels(self.clean_output)

    @cached_property
    def _whole(self) -> GeneralModel:
        return GeneralModel(self.model, self.features, self.graph, self.edge_data, None)

    @cached_property
    def _exact(self) -> GeneralModel:
        return replace(self._whole, reach=self._calibration.reach, device=self.device)

    @cached_property
    def _general(self) -> GeneralModel:
        return narrowed(self._exact) if self._calibration.narrows else self._exact

    @property
    def mean_features(self) -> Tensor:
        """Without any noise, whose mean is 0."""
        return self._given_features.mean

    @cached_property
    def batching(self) -> Batching:
        if self.tuned is not None:
            return Batching(self.graph, self.depth, self.depth)
        # The general back end holds all that the scope's embeddings need, which is twice as deep.
        hops = None if self._exact.reach is None else 2 * self.depth
        return Batching(self.graph, self.depth, hops, batch_factor(self.device))

    def scopes(self, variants: Variants, free: Ragged | None = None) -> Scopes:
        return Scopes.of(self.graph, variants, self.depth, free)

    def compile(
        self, variants: Variants, free: Ragged | None = None, probes: Ragged | None = None, *, layer: int = -1
    ) -> Program:
        """The model as a function of the `free` edges, read at `probes` (by default the targets)."""
        if self.tuned is None or layer not in (-1, self.depth - 1):
            return self.compile_general(variants, free, probes, layer=layer)
        return GCNProgram(self.tuned, variants, *_with_defaults(variants, free, probes))

    def compile_general(
        self, variants: Variants, free: Ragged | None = None, probes: Ragged | None = None, *, layer: int = -1
    ) -> GeneralProgram:
        """`compile`, for methods that need second derivatives or hidden layers."""
        return GeneralProgram(self._general, variants, *_with_defaults(variants, free, probes), layer)

    def occluder(self, scopes: Scopes, fill: Tensor, *, probe_all: bool = False) -> Occluder:
        """The model with nodes' features replaced by `fill`, read at the targets or at all scope nodes."""
        probes = scopes.nodes if probe_all else Ragged.singletons(scopes.variants.targets)
        if self.tuned is None:
            return GeneralOccluder(self._general, scopes, probes, fill)
        return GCNOccluder(self.tuned, scopes, probes, fill)

    def subgraphs(self, scopes: Scopes) -> Subgraphs:
        """The model at the targets, with some of their scopes' edges removed or weighted."""
        return GeneralSubgraphs(self, scopes) if self.tuned is None else GCNSubgraphs(self.tuned, scopes)

    def output(self, variants: Variants) -> Tensor:
        """The targets' outputs by the fastest route."""
        if self.tuned is None:
            return self.compile_general(variants).plain()
        return self.compile(variants)().output

    def plain_output(self, variants: Variants) -> Tensor:
        """The targets' outputs from the unmodified model on the really edited graphs."""
        output = self.clean_output[variants.targets]
        edited = np.flatnonzero(variants.flips.sizes)
        if len(edited):
            variants = variants.take(edited)
            output[edited] = GeneralProgram(
                self._exact, variants, *_with_defaults(variants, None, None)
            ).plain()
        return output

    def edited(self, flips: np.ndarray = NO_FLIPS) -> tuple[Tensor, dict[str, Tensor]]:
        """The whole graph's `edge_index`, and the model's further arguments, after `flips`."""
        return self._whole.edited(flips)


def _with_defaults(variants: Variants, free: Ragged | None, probes: Ragged | None) -> tuple[Ragged, Ragged]:
    return (
        Ragged.empty(len(variants)) if free is None else free,
        Ragged.singletons(variants.targets) if probes is None else probes,
    )
