"""Any PyG model, in plain PyTorch, on a disjoint union of cropped neighbourhoods."""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.core.ragged import Ragged
from gxbench.engine.calling.attributes import Attribute, Store
from gxbench.engine.calling.private_model import run, unfrozen, widened
from gxbench.engine.devices import CPU, batch_factor, home_of
from gxbench.engine.features import Features
from gxbench.engine.program import Activations
from gxbench.engine.relaxation import RelaxedModel
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.scope import Scopes
from gxbench.support.errors import InputError
from gxbench.support.parallel import runs_within
from gxbench.tasks.level import Level
from gxbench.tasks.node_level import NODES

# Nodes and arcs per call of the model: enough to hide Python's overhead, few enough to stay in the cache.
UNION_SIZE, _SMALL_UNION = 1 << 15, 1 << 11
NO_FLIPS = np.empty(0, np.int64)


class Reach(NamedTuple):
    """How much of the graph around a node the model needs to get that node's output right."""

    hops: int
    induced: bool
    both_ways: bool = False  # whichever way its messages go


@dataclass(eq=False)
class GeneralModel:
    model: nn.Module
    features: Features
    graph: Graph
    attributes: Mapping[str, Attribute]  # those that the model reads
    reach: Reach | None  # None: whole graphs, one at a time
    device: torch.device = CPU  # of `plain` and `relaxed`; all else stays on the CPU
    level: Level = NODES
    _local: threading.local = field(default_factory=threading.local)

    @property
    def x(self) -> Tensor:
        return self.features.whole

    @property
    def size(self) -> int:
        return self.graph.num_nodes + len(self.graph.source)

    @property
    def union_size(self) -> int:
        """A model that works on the edges itself may make a dense matrix, so it gets no more than its own graph."""
        usual = UNION_SIZE * batch_factor(self.device)
        return min(usual, max(self.size, _SMALL_UNION)) if self.reach and self.reach.both_ways else usual

    @property
    def cropped_graph(self) -> Graph:
        return self.graph.with_flow("both") if self.reach and self.reach.both_ways else self.graph

    @property
    def plain(self) -> nn.Module:
        """This thread's copy: some layers keep the state of a running call in their attributes."""
        return self._own(_as_it_is)

    @property
    def relaxed(self) -> RelaxedModel:
        return self._own(RelaxedModel)

    def _own(self, prepare: Callable[[nn.Module], Any]) -> Any:
        # What `replace` makes of this object shares the copies.
        copies, key = vars(self._local).setdefault("copies", {}), (self.model, self.device, prepare)
        if key not in copies:
            copies[key] = prepare(copy.deepcopy(self.model).to(self.device))
        return copies[key]

    def arguments(
        self, nodes: np.ndarray, sources: np.ndarray, keys: np.ndarray, columns: np.ndarray
    ) -> dict[str, Tensor]:
        """What the model reads besides x and edge_index, for these nodes and arcs (with `sources` among the nodes)."""
        arguments: dict[str, Tensor] = {}
        of_type: dict[Store, tuple[np.ndarray, int]] = {}
        if schema := self.graph.schema:
            node_type = schema.type_of(nodes)
            edge_type = schema.edge_type_of(self.graph.relation_of(keys), nodes[sources])
            arguments = {"node_type": torch.from_numpy(node_type), "edge_type": torch.from_numpy(edge_type)}
            of_type |= {name: (node_type, number) for number, name in enumerate(schema.node_types)}
            of_type |= {name: (edge_type, number) for number, name in enumerate(schema.edge_types)}
        for key, each in self.attributes.items():
            if each.per_graph:
                continue
            rows = columns if each.per_arc else nodes
            if each.store is not None:
                rows = (rows[np.equal(*of_type[each.store])] - each.first).clip(min=-1)
            arguments[key] = each.values[torch.from_numpy(rows)]
        return arguments

    def readout(self, targets: np.ndarray, places: Ragged) -> dict[str, Tensor]:
        """What tells the model about these targets, whose anchors are at these rows of x."""
        own = {
            key: each.values[targets].flatten(0, 1) for key, each in self.attributes.items() if each.per_graph
        }
        return own | self.level.readout(places)

    def probes(self, targets: np.ndarray) -> Ragged:
        """Where a program reads these targets' outputs."""
        return Ragged.singletons(self.level.first_anchors(self.graph, targets))

    def scopes(self, variants: Variants, hops: int, free: Ragged | None = None) -> Scopes:
        return self.level.scopes(self.graph, variants, hops, free)

    def edited(self, flips: np.ndarray = NO_FLIPS) -> tuple[Tensor, dict[str, Tensor]]:
        """The whole `edge_index`, and the further arguments that ask about every target."""
        edge_index, keys, columns = self.graph.edited(flips)
        targets = np.arange(self.level.count(self.graph))
        arguments = self.arguments(np.arange(self.graph.num_nodes), edge_index[0], keys, columns)
        return torch.from_numpy(edge_index), arguments | self.readout(
            targets, self.level.anchors(self.graph, targets)
        )

    def output(self, flips: np.ndarray = NO_FLIPS, targets: np.ndarray | None = None) -> Tensor:
        """Every target's, or these, from the plain model on the whole edited graph on the CPU.

        That is what shortcuts are held to. Graphs that are targets go in alone, unless there is a `reach`.
        """
        on_cpu = replace(self, device=CPU)
        if not self.level.apart:
            output = run(on_cpu.plain, self.x, *self.edited(flips))
            return output if targets is None else output[targets]
        targets = np.arange(self.level.count(self.graph)) if targets is None else targets
        parts = self.graph.part_of(self.graph.ends(flips)[0])
        variants = Variants(targets, Ragged.sets(flips, parts, self.level.count(self.graph)).take(targets))
        return GeneralProgram(on_cpu, variants, Ragged.empty(len(targets)), self.probes(targets)).plain()


def _as_it_is(model: nn.Module) -> nn.Module:
    return model


@dataclass(eq=False)
class Union:
    """One call's worth of copies, on the model's device."""

    nodes: np.ndarray
    x: Tensor
    edge_index: Tensor
    arguments: dict[str, Tensor]
    slot: Tensor  # per arc: 2 + its slot, or 1 if it is fixed
    probes: Tensor  # rows of x
    rows: Tensor  # per probe: its row of the output
    keys: np.ndarray  # per arc: its edge
    anchors: Ragged  # per copy: rows of x


class GeneralProgram:
    """A `Program` that is twice differentiable and takes its embedding from any layer.

    Where targets are not nodes, a copy's probes are its first anchor, or else begin with all its anchors, as a
    scope's nodes do. Each probe then gets the output of its copy's target.
    """

    def __init__(
        self, general: GeneralModel, variants: Variants, free: Ragged, probes: Ragged, layer: int = -1
    ) -> None:
        self.general, self.layer = general, layer
        self._flips, self._free, self._probes = variants.flips, free, probes
        self._targets, self._anchors = (
            variants.targets,
            general.level.anchors(general.graph, variants.targets),
        )
        self._kept: list[Union] | None = None

    def unions(self) -> Iterator[Union]:
        reach = self.general.reach
        if reach is not None:
            return self._crops(reach, self.general.union_size)
        if self.general.level.apart:
            return self._crops(Reach(0, True), 0)
        return map(self._whole_graph, range(len(self._flips)))

    def _whole_graph(self, row: int) -> Union:
        """With its arcs in the user's order."""
        graph, flips, free = self.general.graph, self._flips[row], self._free[row]
        if len(free):
            flips = np.union1d(np.setdiff1d(flips, free), free[~graph.has(free)])
        edge_index, keys, columns = graph.edited(flips)
        slot = np.full(len(keys), -1)
        if len(free):
            place = self._free.find(np.full(len(keys), row), keys)
            slot = np.where(place < 0, slot, 2 * place + (edge_index[1] != graph.ends(keys)[1]))
        nodes = np.arange(graph.num_nodes)
        copy = slice(row, row + 1)
        read = self._targets[copy], self._anchors.take(copy), self._probes.take(copy)
        return self._union(nodes, self.general.x, edge_index, keys, columns, slot, *read)

    def _crops(self, reach: Reach, union_size: int) -> Iterator[Union]:
        general, anchors, probes = self.general, self._anchors, self._probes
        seeds = anchors if general.level.argument and (probes.sizes < anchors.sizes).any() else probes
        cut = crop(general.cropped_graph, self._flips, self._free, seeds, reach.hops, induced=reach.induced)
        arc_ptr = cut.incoming.ptr[cut.nodes.ptr]
        sizes = (cut.nodes.sizes + np.diff(arc_ptr)).tolist()
        for copies in runs_within(sizes, union_size):
            nodes, arcs = (slice(ptr[copies.start], ptr[copies.stop]) for ptr in (cut.nodes.ptr, arc_ptr))
            starts = cut.nodes.ptr[copies] - nodes.start
            places = (_first_rows(starts, each.sizes[copies]) for each in (anchors, probes))
            ids, edge_index = cut.nodes.values[nodes], cut.edge_index[:, arcs] - nodes.start
            per_arc = cut.key[arcs], cut.column[arcs], cut.slot[arcs]
            yield self._union(
                ids, general.features.rows(ids), edge_index, *per_arc, self._targets[copies], *places
            )

    def _union(
        self, nodes: np.ndarray, x: Tensor, edge_index: np.ndarray,
        keys: np.ndarray, columns: np.ndarray, slot: np.ndarray, targets: np.ndarray, anchors: Ragged, probes: Ragged,
    ) -> Union:  # fmt: skip
        device, arguments = self.general.device, self.general.arguments(nodes, edge_index[0], keys, columns)
        arguments |= self.general.readout(targets, anchors)
        return Union(
            nodes,
            x.to(device),
            torch.from_numpy(edge_index).to(device),
            {name: values.to(device) for name, values in arguments.items()},
            torch.from_numpy(slot + 2).to(device),
            torch.from_numpy(probes.values).to(device),
            torch.from_numpy(self.general.level.output_rows(probes)).to(device),
            keys,
            anchors,
        )

    def plain(self) -> Tensor:
        """The output of the model with no hooks on it."""
        model = self.general.plain
        return torch.cat(
            [run(model, union.x, union.edge_index, union.arguments)[union.rows] for union in self.unions()]
        ).cpu()

    def __call__(
        self, weights: Tensor | None = None, masks: Tensor | None = None, *, guided: bool = False
    ) -> Activations:
        home = home_of(weights, masks)
        if weights is not None:
            weights = torch.cat([weights.new_ones(1), weights]).to(self.general.device)
        if masks is not None:
            masks = torch.cat([masks.new_ones(2), masks.flatten()]).to(self.general.device)
        # Only a program with something to vary is called again, so only that one keeps its features.
        if self._kept is None and (weights is not None or masks is not None):
            self._kept = list(self.unions())
        outputs, embeddings = [], []
        for union in self._kept or self.unions():
            output, layers = self.general.relaxed(
                union.x,
                union.edge_index,
                union.arguments,
                None if weights is None else weights.index_select(0, union.slot // 2),
                None if masks is None else masks.index_select(0, union.slot),
                guided=guided,
            )
            outputs.append(output.index_select(0, union.rows))
            if not (layers := _per_node(layers, union)):
                embeddings.append(outputs[-1])
                continue
            if not -len(layers) <= self.layer < len(layers):
                raise InputError(
                    f"layer: the model has {len(layers)} message-passing layers, got {self.layer}"
                )
            embeddings.append(layers[self.layer][1].index_select(0, union.probes).flatten(1))
        return Activations(torch.cat(outputs).to(home), widened(torch.cat(embeddings)).to(home))

    def last_hidden(self, objective: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """At the probes, the last message-passing layer's input, and the gradient of `objective(output)`."""
        if self.general.graph.schema:
            raise InputError(
                "gradcam needs one hidden space for all nodes, which a heterogeneous model lacks"
            )
        outputs, hidden, probes = [], [], []
        relaxed = self.general.relaxed
        for union in self.unions():
            # Features that want a gradient put every hidden layer into the autograd graph. Integers cannot, so
            # there the weights do.
            x = union.x.detach().requires_grad_(union.x.is_floating_point())
            with nullcontext() if x.requires_grad else unfrozen(relaxed.model):
                output, layers = relaxed(x, union.edge_index, union.arguments, None, None)
            outputs.append(output.index_select(0, union.rows))
            hidden.append(_per_node(layers, union)[-1][0])
            probes.append(union.probes)
        gradients = torch.autograd.grad(objective(torch.cat(outputs).cpu()), hidden)

        def at_probes(tensors: Sequence[Tensor]) -> Tensor:
            picked = [each.detach()[rows].flatten(1) for each, rows in zip(tensors, probes, strict=True)]
            return widened(torch.cat(picked)).cpu()

        return at_probes(hidden), at_probes(gradients)


def _first_rows(starts: np.ndarray, counts: np.ndarray) -> Ragged:
    steps = Ragged.counting(counts)
    return Ragged(steps.values + starts.repeat(counts), steps.ptr)


def _per_node(layers: list[tuple[Tensor, Tensor]], union: Union) -> list[tuple[Tensor, Tensor]]:
    """The layers that give a row for each node, unlike those after a pooling that drops nodes."""
    return [each for each in layers if len(each[1]) == len(union.x)]
