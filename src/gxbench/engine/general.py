"""The general back end: any PyG model, in plain PyTorch, on a disjoint union of cropped neighbourhoods."""

import copy
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.core.crop import crop
from gxbench.core.errors import InputError
from gxbench.core.graph import Graph, Variants
from gxbench.core.parallel import runs_within
from gxbench.core.ragged import Ragged
from gxbench.engine.arcs import Arcs
from gxbench.engine.devices import CPU, batch_factor
from gxbench.engine.features import Features
from gxbench.engine.private_model import run
from gxbench.engine.program import Activations
from gxbench.engine.relaxation import RelaxedModel

# Nodes and arcs per call of the model: enough to hide Python's overhead, few enough to stay in the cache.
UNION_SIZE = 1 << 15
NO_FLIPS = np.empty(0, np.int64)


class Reach(NamedTuple):
    """How much of the graph around a node the model needs to get that node's output right."""

    hops: int
    induced: bool


@dataclass(eq=False)
class GeneralModel:
    model: nn.Module
    features: Features
    graph: Graph
    edge_data: Mapping[str, Tensor]  # per column of edge_index, then the fill for added arcs
    reach: Reach | None  # None: whole graphs, one at a time
    device: torch.device = CPU  # of `plain` and `relaxed`; all else stays on the CPU
    _local: threading.local = field(default_factory=threading.local, init=False)

    @property
    def x(self) -> Tensor:
        return self.features.whole

    @property
    def plain(self) -> nn.Module:
        """This thread's copy: some layers keep the state of a running call in their attributes."""
        if not hasattr(self._local, "plain"):
            self._local.plain = copy.deepcopy(self.model).to(self.device)
        return self._local.plain

    @property
    def relaxed(self) -> RelaxedModel:
        if not hasattr(self._local, "relaxed"):
            self._local.relaxed = RelaxedModel(copy.deepcopy(self.model).to(self.device))
        return self._local.relaxed

    def arguments(
        self, nodes: np.ndarray, sources: np.ndarray, keys: np.ndarray, columns: np.ndarray
    ) -> dict[str, Tensor]:
        """What the model reads besides x and edge_index, for these nodes and arcs (with `sources` among the nodes)."""
        arguments = {name: values[columns] for name, values in self.edge_data.items()}
        if schema := self.graph.schema:
            arguments["node_type"] = torch.from_numpy(schema.type_of(nodes))
            arguments["edge_type"] = torch.from_numpy(
                schema.edge_type_of(self.graph.relation_of(keys), nodes[sources])
            )
        return arguments

    def edited(self, flips: np.ndarray = NO_FLIPS) -> tuple[Tensor, dict[str, Tensor]]:
        edge_index, keys, columns = self.graph.edited(flips)
        return torch.from_numpy(edge_index), self.arguments(
            np.arange(self.graph.num_nodes), edge_index[0], keys, columns
        )


@dataclass(eq=False)
class Union:
    """One call's worth of copies, on the model's device."""

    x: Tensor
    arcs: Arcs
    arguments: dict[str, Tensor]
    slot: Tensor  # per arc: 2 + its slot, or 1 if it is fixed
    probes: Tensor


class GeneralProgram:
    """A `Program` that is twice differentiable and takes its embedding from any layer."""

    def __init__(
        self, general: GeneralModel, variants: Variants, free: Ragged, probes: Ragged, layer: int = -1
    ) -> None:
        self.general, self.layer = general, layer
        if general.reach is None:
            seeds = Ragged.counting(np.full(len(variants), general.graph.num_nodes))
            cut = crop(general.graph, variants.flips, free, seeds, 1)
            probe_places, limit = probes.values, 0
        else:
            cut = crop(
                general.graph, variants.flips, free, probes, general.reach.hops, induced=general.reach.induced
            )
            probe_places, limit = probes.column, UNION_SIZE * batch_factor(general.device)
        self.cut = cut
        probe_places = probe_places + cut.nodes.ptr[probes.owner]
        arc_ptr = cut.incoming.ptr[cut.nodes.ptr]
        self.parts = []
        for copies in runs_within((cut.nodes.sizes + np.diff(arc_ptr)).tolist(), limit):
            nodes, arcs, probed = (
                slice(ptr[copies.start], ptr[copies.stop]) for ptr in (cut.nodes.ptr, arc_ptr, probes.ptr)
            )
            self.parts.append((nodes, arcs, probe_places[probed] - nodes.start))
        self._kept: list[Union] | None = None

    def union(self, nodes: slice, arcs: slice, probes: np.ndarray) -> Union:
        cut, general, device = self.cut, self.general, self.general.device
        ids, edge_index = cut.nodes.values[nodes], cut.edge_index[:, arcs] - nodes.start
        arguments = general.arguments(ids, edge_index[0], cut.key[arcs], cut.column[arcs])
        return Union(
            general.features.rows(ids).to(device),
            Arcs(torch.from_numpy(edge_index).to(device), len(ids)),
            {name: values.to(device) for name, values in arguments.items()},
            torch.from_numpy(cut.slot[arcs] + 2).to(device),
            torch.from_numpy(probes).to(device),
        )

    def plain(self) -> Tensor:
        """The output of the model with no hooks on it."""
        outputs = []
        model = self.general.plain
        for part in self.parts:
            union = self.union(*part)
            outputs.append(run(model, union.x, union.arcs.edge_index, union.arguments)[union.probes])
        return torch.cat(outputs).cpu()

    def __call__(
        self, weights: Tensor | None = None, masks: Tensor | None = None, *, guided: bool = False
    ) -> Activations:
        if weights is not None:
            weights = torch.cat([weights.new_ones(1), weights]).to(self.general.device)
        if masks is not None:
            masks = torch.cat([masks.new_ones(2), masks.flatten()]).to(self.general.device)
        # Only a program with something to vary is called again, so only that one keeps its features.
        if self._kept is None and (weights is not None or masks is not None):
            self._kept = [self.union(*part) for part in self.parts]
        outputs, embeddings = [], []
        for union in self._kept or (self.union(*part) for part in self.parts):
            output, layers = self.general.relaxed(
                union.x,
                union.arcs,
                union.arguments,
                None if weights is None else weights.index_select(0, union.slot // 2),
                None if masks is None else masks.index_select(0, union.slot),
                guided=guided,
            )
            if not -len(layers) <= self.layer < len(layers):
                raise InputError(
                    f"layer: the model has {len(layers)} message-passing layers, got {self.layer}"
                )
            outputs.append(output.index_select(0, union.probes))
            embeddings.append(layers[self.layer][1].index_select(0, union.probes).flatten(1))
        return Activations(torch.cat(outputs).cpu(), torch.cat(embeddings).cpu())

    def last_hidden(self, objective: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """At the probes, the last message-passing layer's input, and the gradient of `objective(output)`."""
        if self.general.graph.schema:
            raise InputError(
                "gradcam needs one hidden space for all nodes, which a heterogeneous model lacks"
            )
        outputs, hidden, probes = [], [], []
        for part in self.parts:
            union = self.union(*part)
            # Features that want a gradient put every hidden layer into the autograd graph.
            output, layers = self.general.relaxed(
                union.x.requires_grad_(), union.arcs, union.arguments, None, None
            )
            outputs.append(output.index_select(0, union.probes))
            hidden.append(layers[-1][0])
            probes.append(union.probes)
        gradients = torch.autograd.grad(objective(torch.cat(outputs).cpu()), hidden)

        def at_probes(tensors: Sequence[Tensor]) -> Tensor:
            return torch.cat([each.detach()[rows] for each, rows in zip(tensors, probes, strict=True)]).cpu()

        return at_probes(hidden), at_probes(gradients)
