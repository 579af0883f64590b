"""The incremental back end's `Program`."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.features import Features
from gxbench.engine.general import GeneralModel
from gxbench.engine.incremental.clean_pass import CleanPass
from gxbench.engine.incremental.formulas import ByType, Formulas, formulas_of
from gxbench.engine.incremental.lane_code import lane_code
from gxbench.engine.incremental.plan import Operand, Plan
from gxbench.engine.incremental.reach import Reach
from gxbench.engine.incremental.sketch import Kinds
from gxbench.engine.incremental.subgraphs import LaneSubgraphs
from gxbench.engine.incremental.values import MASKS, WEIGHTS
from gxbench.engine.program import Activations
from gxbench.engine.relaxation import GuidedReLU
from gxbench.graph.scope import Scopes


class IncrementalModel:
    def __init__(self, formulas: Formulas, kinds: Kinds, features: Features, device: torch.device) -> None:
        self.formulas, self.kinds, self.device = formulas, kinds, device
        self.clean = CleanPass(formulas, kinds, features)

    @classmethod
    def of(cls, general: GeneralModel) -> "IncrementalModel":
        kinds = Kinds(general)
        return cls(formulas_of(kinds), kinds, general.features, general.device)

    def on(self, general: GeneralModel) -> "IncrementalModel":
        """The same model with other features, or on another graph with no other kinds of arcs."""
        same = general.graph is self.kinds.general.graph
        kinds = self.kinds if same else replace(self.kinds, general=general)
        return IncrementalModel(self.formulas, kinds, general.features, general.device)

    def output(self) -> Tensor:
        """Every node's, on the clean graph."""
        nodes = np.split(np.arange(self.kinds.first_node[-1]), self.kinds.first_node[1:-1])
        parts = zip(self.formulas.output, nodes, strict=True)
        return torch.cat(
            [self.clean.at_nodes(value, rows, {}).expand(len(rows), -1) for value, rows in parts]
        )

    def reach(self, roots: Collection[ByType], flips: Ragged, free: Ragged, probes: Ragged) -> Reach:
        hops, features = (
            self.formulas.hops(tuple(value for each in roots for value in each)),
            self.clean.features,
        )
        # Features that few batches will read are not worth a clean pass, so then every row is computed.
        uncached = features.batches and features.few(
            self.clean.graph.walks(max(hops.values()))[probes.values].sum()
        )
        return Reach(self.kinds, hops, flips, free, probes, np.full(len(probes), 2**62) if uncached else None)

    def subgraphs(self, scopes: Scopes) -> LaneSubgraphs:
        targets = Ragged.singletons(scopes.variants.targets)
        output = self.formulas.output[self.kinds.type_of(self.clean.graph.classified[0])]
        reach = self.reach([(output,)], scopes.variants.flips, scopes.edges, targets)
        plan = Plan(self.clean, reach, scopes.edges, {WEIGHTS})
        found = plan.read(output, reach.cut.nodes.ptr[:-1])
        return LaneSubgraphs(lane_code(plan, scopes.edges.ptr, found, output.width), len(scopes))


class IncrementalProgram:
    """A `Program` with derivatives of any order. Without a `layer`, its embedding is its output."""

    def __init__(
        self, model: IncrementalModel, flips: Ragged, free: Ragged, probes: Ragged, layer: ByType | None
    ) -> None:
        self.model, self.free, self.roots = (
            model,
            free,
            [model.formulas.output, layer or model.formulas.output],
        )
        self.reach = model.reach(self.roots, flips, free, probes)
        places = probes.column + self.reach.cut.nodes.ptr[probes.owner]
        self.places, self.order = [places], None
        if len(self.roots[0]) > 1:
            types = self.reach.types[places]
            self.places = [places[types == each] for each in range(len(self.roots[0]))]
            self.order = torch.from_numpy(types.argsort(kind="stable").argsort()).to(model.device)
        self._plans: dict[frozenset, tuple[Plan, dict[ByType, list[Operand]]]] = {}

    def __call__(
        self, weights: Tensor | None = None, masks: Tensor | None = None, *, guided: bool = False
    ) -> Activations:
        device = self.model.device
        given = {
            name: each.to(device).reshape(-1, 1)
            for name, each in ((WEIGHTS, weights), (MASKS, masks))
            if each is not None
        }
        if (varied := frozenset(given)) not in self._plans:
            plan = Plan(self.model.clean, self.reach, self.free, varied)
            roots = {root: list(map(plan.read, root, self.places)) for root in set(self.roots)}
            self._plans[varied] = plan, roots
        plan, roots = self._plans[varied]
        with GuidedReLU() if guided else nullcontext():
            results = plan(
                {name: given[name].to(step.value.dtype) for name, step in plan.inputs.items()}, device
            )
        found = {}
        for root, operands in roots.items():
            parts = [each.rows(results, device).expand(each.count, -1) for each in operands]
            rows = parts[0] if self.order is None else torch.cat(parts)[self.order]
            for each in given.values():
                rows = rows + 0 * each.sum() if each.requires_grad and not rows.requires_grad else rows
            found[root] = rows.contiguous().cpu() if rows.requires_grad else rows.to("cpu", copy=True)
        return Activations(*(found[root] for root in self.roots))
