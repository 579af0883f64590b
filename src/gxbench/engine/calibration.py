"""Find the fastest way to evaluate a model that gives the same outputs as the plain model on a whole graph."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.nn import GCNConv

from gxbench.core.errors import InputError
from gxbench.core.graph import Graph, Variants
from gxbench.core.ragged import Ragged
from gxbench.engine.gcn import WIDEST_LAYER, TunedGCN
from gxbench.engine.general import GeneralModel, GeneralProgram, Reach
from gxbench.engine.narrowing import narrowed
from gxbench.engine.private_model import run, trace

TRIAL_NODES = 96
FINISHES: list[Callable[[Tensor], Tensor]] = [
    lambda logits: logits,
    lambda logits: logits.log_softmax(1),
    lambda logits: logits.softmax(1),
    torch.sigmoid,
]
_MISFITS = (RuntimeError, IndexError, ValueError, AssertionError)


def agree(found: Tensor, expected: Tensor, degree: int = 0) -> bool:
    """Equal but for rounding, which grows with the `degree` that is summed over."""
    tolerance = (1e-5 if expected.dtype == torch.float32 else 1e-9) * max(1, degree**0.5 / 16)
    return found.shape == expected.shape and bool(
        (found - expected).abs().max() <= tolerance * expected.abs().max()
    )


class Calibration:
    """What the model does on a made-up graph: a long path with a few chords, over some of the user's nodes.

    The user's own graph could hide a crop that is too small, for example if its components are small,
    until a flip joins two of them.
    """

    def __init__(self, whole: GeneralModel, clean_output: Tensor) -> None:
        random = np.random.default_rng(0)
        self._path, graph = _made_up(whole.graph, random)
        edge_data = {
            name: values[random.integers(len(values), size=len(graph.source))]
            for name, values in whole.edge_data.items()
        }
        self._trial = replace(whole, graph=graph, edge_data=edge_data)
        self._arguments = self._trial.edited()
        try:
            # Traced first: the plain run then overwrites any autograd graph that the model keeps hold of.
            self.depth, layers = trace(whole.model, whole.x, *self._arguments)
            self._expected = run(whole.model, whole.x, *self._arguments)
        except (RuntimeError, IndexError) as error:
            raise InputError(
                f"the model cannot run on an edited graph: {str(error).splitlines()[0]}"
            ) from error
        if len(self._expected) != graph.num_nodes:
            raise InputError("this is a link-level model; only node classifiers can be audited")
        names = {module: name for name, module in whole.model.named_modules()}
        self._layer_names = [names[layer] for layer in layers]
        self._finish = self._gcn_finish(whole, clean_output)

    @cached_property
    def reach(self) -> Reach | None:
        """Degree normalisation needs a hop more than the depth. Graph-wide norms and node embeddings need all."""
        targets = np.intersect1d(self._path, self._trial.graph.classified)[::2]
        for reach in (Reach(self.depth, False), Reach(self.depth + 1, False), Reach(self.depth + 1, True)):
            try:
                if agree(self._output(targets, reach=reach), self._expected[targets]):
                    return reach
            except _MISFITS:
                break  # the model insists on the graph's own number of nodes
        return None

    def check_on(self, device: torch.device) -> None:
        try:
            self._output(self._path[:1], reach=self.reach, device=device)
        except (*_MISFITS, TypeError) as error:
            raise InputError(f"the model cannot run on {device}: {str(error).splitlines()[0]}") from error

    def _output(self, targets: np.ndarray, **changes: Any) -> Tensor:
        variants, free, probes = (
            Variants.clean(targets),
            Ragged.empty(len(targets)),
            Ragged.singletons(targets),
        )
        return GeneralProgram(replace(self._trial, **changes), variants, free, probes).plain()

    @cached_property
    def narrows(self) -> bool:
        """Whether nothing but linear layers reads the features."""
        narrow = narrowed(self._trial)
        try:
            return narrow is not self._trial and agree(
                run(narrow.model, narrow.x, *self._arguments), self._expected
            )
        except _MISFITS:
            return False

    def tuned(self, whole: GeneralModel) -> TunedGCN | None:
        """The tuned back end, if the model computes what a plain GCN of its layers would."""
        return None if self._finish is None else self._as_gcn(whole, self._finish)

    def _as_gcn(self, whole: GeneralModel, finish: Callable[[Tensor], Tensor]) -> TunedGCN:
        convs = [whole.model.get_submodule(name) for name in self._layer_names]
        return TunedGCN(convs, whole.features, whole.graph, finish)

    def _gcn_finish(self, whole: GeneralModel, clean_output: Tensor) -> Callable[[Tensor], Tensor] | None:
        if whole.edge_data or whole.graph.schema or whole.x.dtype != torch.float32 or not self.depth:
            return None
        width = whole.x.shape[1]
        for layer in map(whole.model.get_submodule, self._layer_names):
            if (
                not isinstance(layer, GCNConv)
                or layer.lin.weight.shape[1] != width
                or layer.out_channels > WIDEST_LAYER
            ):
                return None
            width = layer.out_channels
        if len(self._layer_names) != self.depth:
            return None
        clean, trial = (self._as_gcn(each, FINISHES[0]).clean.logits for each in (whole, self._trial))
        for end in FINISHES:
            if agree(end(clean), clean_output, whole.graph.degree.max()) and agree(
                end(trial), self._expected
            ):
                return end
        return None


def _made_up(graph: Graph, random: np.random.Generator) -> tuple[np.ndarray, Graph]:
    """The path's nodes, and the graph."""
    if (schema := graph.schema) is None:
        path = random.choice(graph.num_nodes, min(graph.num_nodes, TRIAL_NODES), replace=False)
    else:
        # A walk against the edge types, which starts again at the labelled type where it cannot go on.
        kinds = [schema.labelled]
        while len(kinds) < 2 * TRIAL_NODES:
            sources = schema.end_types[schema.end_types[:, 1] == kinds[-1], 0]
            kinds.append(random.choice(sources) if len(sources) else schema.labelled)
        path = random.integers(
            schema.first_node[kinds],
            schema.first_node[np.add(kinds, 1)].clip(min=schema.first_node[kinds] + 1),
        )
    chords = np.stack([path[3:], path[:-3]])[:, random.random(len(path[3:])) < 0.25]
    arcs = np.hstack([np.stack([path[1:], path[:-1]]), chords])
    if graph.directed:
        arcs = np.hstack([arcs, arcs[::-1, ::2]])
    keys = graph.possible_key(arcs[0], arcs[1], random.random((arcs.shape[1],)))
    keys = np.unique(keys[(keys >= 0) & (arcs[0] != arcs[1])])
    edge_index, keys = graph.arcs_of(keys)
    return path, Graph(
        edge_index, graph.num_nodes, directed=graph.directed, schema=schema, relation=graph.relation_of(keys)
    )
