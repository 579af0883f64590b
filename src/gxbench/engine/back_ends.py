"""Which back end does what."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.core.ragged import Ragged
from gxbench.engine.batching import Batching
from gxbench.engine.calibration import Calibration
from gxbench.engine.calling.attributes import Attribute
from gxbench.engine.crops.occluder import GeneralOccluder
from gxbench.engine.crops.program import GeneralModel, GeneralProgram
from gxbench.engine.crops.projection import projected
from gxbench.engine.crops.subgraphs import GeneralSubgraphs
from gxbench.engine.devices import CPU, batch_factor
from gxbench.engine.features import Features
from gxbench.engine.gcn.occluder import GCNOccluder
from gxbench.engine.gcn.program import GCNProgram, TunedGCN
from gxbench.engine.gcn.subgraphs import GCNSubgraphs
from gxbench.engine.incremental.program import IncrementalModel
from gxbench.engine.incremental.shadows import Untraceable
from gxbench.engine.program import Activations, Occluder, Program, Subgraphs
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.scope import Scopes
from gxbench.support.parallel import one_thread
from gxbench.tasks.level import Level


class BackEnds:
    """Each way to evaluate the model, by the fastest back end that passed its trials."""

    model: nn.Module
    features: Features
    graph: Graph
    attributes: Mapping[str, Attribute]
    level: Level
    depth: int
    device: torch.device
    _calibration: Calibration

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
                return (self.general if self.level.apart else self._whole).output()
            return self.tuned.finish(self.tuned.clean.logits)

    @cached_property
    def _whole(self) -> GeneralModel:
        return GeneralModel(self.model, self.features, self.graph, self.attributes, None, level=self.level)

    @cached_property
    def general(self) -> GeneralModel:
        """The plain model on crops. It knows how far the model reaches, and what it reads."""
        return replace(self._whole, reach=self._calibration.reach, device=self.device)

    @cached_property
    def _projected(self) -> GeneralModel:
        return projected(self.general) if self._calibration.projects else self.general

    @cached_property
    def batching(self) -> Batching:
        if self.tuned or self.incremental:
            return Batching(self.graph, self.depth, self.depth, batch_factor(self.device), self.level)
        # A crop holds all that the scope's embeddings need, which is twice as deep.
        reach = self.general.reach
        hops = None if reach is None else max(2 * self.depth, reach.hops - 1)
        return Batching(self.general.cropped_graph, self.depth, hops, batch_factor(self.device), self.level)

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
        if probes is not None and unedited and len(variants) > 1 and not self.level.argument:
            return self._in_one_copy(variants, probes, layer)
        if self.tuned and not twice and layer in (-1, self.depth - 1):
            return GCNProgram(self.tuned, variants, *self._with_defaults(variants, free, probes))
        if self.incremental and probes is None:
            return self.incremental.compile(variants, free)
        if self.incremental and (embedding := self.incremental.formulas.layer(layer)):
            return self.incremental.compile(variants, free, probes, embedding)
        return self._on_crops(variants, free, probes, layer)

    def _in_one_copy(self, variants: Variants, probes: Ragged, layer: int) -> Program:
        """What several targets need is then computed only once."""
        nodes, places = np.unique(probes.values, return_inverse=True)
        program = self.compile(
            variants.take(slice(1)), None, Ragged(nodes, np.array([0, len(nodes)])), layer=layer
        )
        return lambda *given, **options: Activations(*(rows[places] for rows in program(*given, **options)))

    def _on_crops(
        self, variants: Variants, free: Ragged | None = None, probes: Ragged | None = None, layer: int = -1
    ) -> GeneralProgram:
        return GeneralProgram(self._projected, variants, *self._with_defaults(variants, free, probes), layer)

    def last_hidden(self, scopes: Scopes, objective: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """At the scopes' nodes, the last hidden layer and the gradient of `objective(the targets' outputs)`."""
        if self.incremental and self.incremental.formulas.has_hidden_gradient:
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
        return GeneralOccluder(self._projected, scopes, probes, fill)

    @property
    def _in_lanes(self) -> IncrementalModel | None:
        return (
            self.incremental
            if self.incremental and self.device == CPU and self._calibration.has_lanes
            else None
        )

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
            general = replace(self.general, reach=self._calibration.reach_of_recheck)
            output[edited] = GeneralProgram(
                general, variants, *self._with_defaults(variants, None, None)
            ).plain()
        return output

    def _with_defaults(
        self, variants: Variants, free: Ragged | None, probes: Ragged | None
    ) -> tuple[Ragged, Ragged]:
        return (
            Ragged.empty(len(variants)) if free is None else free,
            self._whole.probes(variants.targets) if probes is None else probes,
        )
