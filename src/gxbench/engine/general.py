"""The general back end: any PyG model, in plain PyTorch, on a disjoint union of cropped neighbourhoods."""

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
from gxbench.engine.devices import CPU, batch_factor
from gxbench.engine.features import Features
from gxbench.engine.program import Activations
from gxbench.engine.relaxation import RelaxedModel
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph, Variants
from gxbench.support.errors import InputError
from gxbench.support.parallel import runs_within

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
            rows = columns if each.per_arc else nodes
            if each.store is not None:
                rows = (rows[np.equal(*of_type[each.store])] - each.first).clip(min=-1)
            arguments[key] = each.values[torch.from_numpy(rows)]
        return arguments

    def edited(self, flips: np.ndarray = NO_FLIPS) -> tuple[Tensor, dict[str, Tensor]]:
        edge_index, keys, columns = self.graph.edited(flips)
        return torch.from_numpy(edge_index), self.arguments(
            np.arange(self.graph.num_nodes), edge_index[0], keys, columns
        )

    def output(self, flips: np.ndarray = NO_FLIPS) -> Tensor:
        """Every node's, from the plain model on the whole edited graph on the CPU: what shortcuts are held to."""
        return run(replace(self, device=CPU).plain, self.x, *self.edited(flips))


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
    probes: Tensor


class GeneralProgram:
    """A `Program` that is twice differentiable and takes its embedding from any layer."""

    def __init__(
        self, general: GeneralModel, variants: Variants, free: Ragged, probes: Ragged, layer: int = -1
    ) -> None:
        self.general, self.layer = general, layer
        self._flips, self._free, self._probes = variants.flips, free, probes
        self._kept: list[Union] | None = None

    def unions(self) -> Iterator[Union]:
        reach = self.general.reach
        return map(self._whole_graph, range(len(self._flips))) if reach is None else self._crops(reach)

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
        return self._union(nodes, self.general.x, edge_index, keys, columns, slot, self._probes[row])

    def _crops(self, reach: Reach) -> Iterator[Union]:
        general, probes = self.general, self._probes
        cut = crop(general.cropped_graph, self._flips, self._free, probes, reach.hops, induced=reach.induced)
        probe_places, arc_ptr = probes.column + cut.nodes.ptr[probes.owner], cut.incoming.ptr[cut.nodes.ptr]
        sizes = (cut.nodes.sizes + np.diff(arc_ptr)).tolist()
        for copies in runs_within(sizes, general.union_size):
            nodes, arcs, probed = (
                slice(ptr[copies.start], ptr[copies.stop]) for ptr in (cut.nodes.ptr, arc_ptr, probes.ptr)
            )
            ids, edge_index = cut.nodes.values[nodes], cut.edge_index[:, arcs] - nodes.start
            per_arc = cut.key[arcs], cut.column[arcs], cut.slot[arcs]
            yield self._union(
                ids, general.features.rows(ids), edge_index, *per_arc, probe_places[probed] - nodes.start
            )

    def _union(
        self, nodes: np.ndarray, x: Tensor, edge_index: np.ndarray,
        keys: np.ndarray, columns: np.ndarray, slot: np.ndarray, probes: np.ndarray,
    ) -> Union:  # fmt: skip
        device, arguments = self.general.device, self.general.arguments(nodes, edge_index[0], keys, columns)
        return Union(
            nodes,
            x.to(device),
            torch.from_numpy(edge_index).to(device),
            {name: values.to(device) for name, values in arguments.items()},
            torch.from_numpy(slot + 2).to(device),
            torch.from_numpy(probes).to(device),
        )

    def plain(self) -> Tensor:
        """The output of the model with no hooks on it."""
        model = self.general.plain
        return torch.cat(
            [run(model, union.x, union.edge_index, union.arguments)[union.probes] for union in self.unions()]
        ).cpu()

    def __call__(
        self, weights: Tensor | None = None, masks: Tensor | None = None, *, guided: bool = False
    ) -> Activations:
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
            layers = layers or [(output, output)]  # none gives a row for each node
            if not -len(layers) <= self.layer < len(layers):
                raise InputError(
                    f"layer: the model has {len(layers)} message-passing layers, got {self.layer}"
                )
            outputs.append(output.index_select(0, union.probes))
            embeddings.append(layers[self.layer][1].index_select(0, union.probes).flatten(1))
        return Activations(torch.cat(outputs).cpu(), widened(torch.cat(embeddings)).cpu())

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
            outputs.append(output.index_select(0, union.probes))
            hidden.append(layers[-1][0])
            probes.append(union.probes)
        gradients = torch.autograd.grad(objective(torch.cat(outputs).cpu()), hidden)

        def at_probes(tensors: Sequence[Tensor]) -> Tensor:
            picked = [each.detach()[rows].flatten(1) for each, rows in zip(tensors, probes, strict=True)]
            return widened(torch.cat(picked)).cpu()

        return at_probes(hidden), at_probes(gradients)
