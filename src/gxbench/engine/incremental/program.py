"""The incremental back end's `Program`."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.core.ragged import Ragged
from gxbench.engine.crops.program import GeneralModel
from gxbench.engine.devices import home_of
from gxbench.engine.features import Features
from gxbench.engine.incremental.clean_pass import CleanPass
from gxbench.engine.incremental.formulas import ByType, Formulas, formulas_of
from gxbench.engine.incremental.lanes import LaneOccluder, LaneSubgraphs
from gxbench.engine.incremental.plan import Operand, Plan
from gxbench.engine.incremental.reach import Reach
from gxbench.engine.incremental.shadows import require
from gxbench.engine.incremental.sketch import Kinds
from gxbench.engine.incremental.values import MASKS, READOUTS, WEIGHTS, Value
from gxbench.engine.program import Activations
from gxbench.engine.relaxation import GuidedReLU
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.support.moving import moved
from gxbench.support.parallel import runs_within

_ARCS_AT_ONCE = 1 << 16
# A randomised model is recorded once, however often its features take other noise.
_RECORDED: WeakKeyDictionary[nn.Module, Formulas] = WeakKeyDictionary()
_RECORDING = threading.Lock()


class IncrementalModel:
    def __init__(self, formulas: Formulas, kinds: Kinds, features: Features, device: torch.device) -> None:
        self.formulas, self.kinds, self.device = formulas, kinds, device
        self.clean = CleanPass(formulas, kinds, features)

    @classmethod
    def of(cls, general: GeneralModel) -> "IncrementalModel":
        kinds = Kinds(general)
        return cls(formulas_of(kinds), kinds, general.features, general.device)

    def on(self, general: GeneralModel) -> "IncrementalModel":
        """The same for other weights, other features or another graph."""
        own = self.kinds.general
        kinds = self.kinds.of_model(general) if general.graph is own.graph else Kinds(general)
        fits = kinds.category == self.formulas.category and kinds.examples.keys() <= self.formulas.classes
        with _RECORDING:
            formulas = self.formulas if general.model is own.model else _RECORDED.get(general.model)
            if formulas is None or not fits:
                formulas = _RECORDED[general.model] = formulas_of(kinds)
        other = IncrementalModel(formulas, kinds, general.features, general.device)
        if formulas is self.formulas and general.graph is own.graph and general.features is own.features:
            other.clean = self.clean
        return other

    def output(self) -> Tensor:
        """Every target's, on the clean graph."""
        general = self.kinds.general
        if general.level.argument:
            clean = Variants.clean(np.arange(general.level.count(general.graph)))
            runs = runs_within(general.level.walks(general.graph, 1).tolist(), _ARCS_AT_ONCE)
            return torch.cat([self.compile(clean.take(run))().output for run in runs])
        nodes = np.split(np.arange(self.kinds.first_node[-1]), self.kinds.first_node[1:-1])
        parts = zip(self.formulas.output, nodes, strict=True)
        return torch.cat(
            [self.clean.at_nodes(value, rows, {}).expand(len(rows), -1) for value, rows in parts]
        )

    def compile(
        self,
        variants: Variants,
        free: Ragged | None = None,
        probes: Ragged | None = None,
        layer: ByType | None = None,
    ) -> "IncrementalProgram":
        """Without a `layer`, the embedding is the output."""
        free = Ragged.empty(len(variants)) if free is None else free
        reach = self._reach([*self.formulas.output, *(layer or ())], variants, free, probes)
        sizes = np.ones(len(variants), np.int64) if probes is None else probes.sizes
        return IncrementalProgram(self, reach, free, reach.first(sizes), layer or self.formulas.output)

    def subgraphs(self, variants: Variants, edges: Ragged) -> LaneSubgraphs:
        output = self._of_targets(self.formulas.alone)
        return LaneSubgraphs(self.clean, self._reach([output], variants, edges), edges, output)

    def occluder(self, scopes: Scopes, probes: Ragged, fill: Tensor) -> LaneOccluder:
        """Raises `Untraceable` where lanes cannot do it."""
        require(
            len(self.formulas.output) == 1 or len(probes.values) == len(probes),
            "it has several types of output",
        )
        output = self._of_targets(
            self.formulas.alone if len(probes.values) == len(probes) else self.formulas.output
        )
        reach = self._reach([output], scopes.variants, scopes.free, probes, scopes.nodes.sizes)
        return LaneOccluder(self.clean, reach, scopes, output, probes, torch.atleast_2d(fill))

    def last_hidden(self, scopes: Scopes, objective: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """As `Predictor.last_hidden`."""
        (hidden,), none = self.formulas.last_hidden or (), Ragged.empty(len(scopes))
        rows = self.compile(scopes.variants, None, scopes.nodes, (hidden,))().embedding.requires_grad_()
        root = self._of_targets(self.formulas.output)
        reach = self._reach([root], scopes.variants, none, gated=scopes.nodes.sizes)
        plan = Plan(self.clean, reach, none, {hidden})
        output, places, nodes = plan.at_targets(root), reach.nodes(hidden).places, reach.cut.nodes
        # Both searches find the nodes in one order.
        given = rows[nodes.column[places] + scopes.nodes.ptr[nodes.owner[places]]].to(self.device)
        found = output.rows(plan({hidden: given}, self.device), self.device).cpu()
        return rows.detach(), torch.autograd.grad(objective(found), rows)[0]

    def _of_targets(self, root: ByType) -> Value:
        schema = self.clean.graph.schema
        return root[schema.labelled if schema and len(root) > 1 else 0]

    def _reach(
        self, roots: Sequence[Value], variants: Variants, free: Ragged, probes: Ragged | None = None,
        gated: np.ndarray | None = None,
    ) -> Reach:  # fmt: skip
        """No row of the first `gated` nodes of a copy comes from the clean pass."""
        graph, features, level = self.clean.graph, self.clean.features, self.kinds.general.level
        if probes is None or level.argument:
            anchors = level.anchors(graph, variants.targets)
            probes = anchors if probes is None or (probes.sizes < anchors.sizes).any() else probes
        # Features that few batches will read are not worth a clean pass.
        if gated is None and features.few_around(
            graph, probes, max(self.formulas.hops(tuple(roots)).values())
        ):
            gated = np.full(len(probes), graph.num_nodes)
        return Reach(self.formulas, self.kinds, tuple(roots), variants, free, probes, gated)


class IncrementalProgram:
    """A `Program` with derivatives of any order, read at the `places` of the crop."""

    def __init__(
        self, model: IncrementalModel, reach: Reach, free: Ragged, places: Ragged, layer: ByType
    ) -> None:
        self.model, self.reach, self.free, self.places = model, reach, free, places
        self.roots = model.formulas.output, layer
        self._plans: dict[frozenset, tuple[Plan, dict[ByType, tuple[list[Operand], Tensor | None]]]] = {}

    def _read(self, plan: Plan, root: ByType) -> tuple[list[Operand], Tensor | None]:
        """Some tables, and which of their rows answers for each place."""
        if root[0].domain in READOUTS:
            return [plan.at_targets(root[0])], moved(self.places, "owner", self.model.device)
        if len(root) == 1:
            return [plan.read(root[0], self.places.values)], None
        types = self.reach.types[self.places.values]
        tables = [plan.read(value, self.places.values[types == each]) for each, value in enumerate(root)]
        return tables, torch.as_tensor(types.argsort(kind="stable").argsort(), device=self.model.device)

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
            roots = {root: self._read(plan, root) for root in set(self.roots)}
            self._plans[varied] = plan, roots
        plan, roots = self._plans[varied]
        with GuidedReLU() if guided else nullcontext():
            results = plan(
                {name: given[name].to(step.value.dtype) for name, step in plan.inputs.items()}, device
            )
        found = {}
        for root, (operands, order) in roots.items():
            parts = [each.rows(results, device).expand(each.count, -1) for each in operands]
            rows = parts[0] if order is None else torch.cat(parts).index_select(0, order)
            for each in given.values():
                rows = rows + 0 * each.sum() if each.requires_grad and not rows.requires_grad else rows
            # A constant is the plan's own, or the clean pass's.
            found[root] = rows.contiguous().to(home_of(weights, masks), copy=not rows.requires_grad)
        return Activations(*(found[root] for root in self.roots))
