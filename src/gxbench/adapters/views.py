"""What an outside explainer is shown: the really edited graph, whole or cropped, and a copy of the model."""

import copy
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.calling.called_model import CalledModel
from gxbench.engine.predictor import Predictor
from gxbench.graph.crop import crop
from gxbench.graph.graph import Variants


@dataclass(frozen=True, eq=False)
class View:
    """An induced subgraph of the edited graph that holds a target. Nodes and arcs keep the whole graph's order."""

    predictor: Predictor
    variants: Variants  # one, unless views were joined
    nodes: np.ndarray  # the id of each row of x
    edge_index: np.ndarray  # in rows of x
    keys: np.ndarray  # per arc: its edge
    anchors: Ragged  # per target: the rows of x that its output is read from
    arguments: dict[str, Tensor]  # what else the model reads of nodes and arcs

    @classmethod
    def of(cls, predictor: Predictor, variant: Variants, hops: int | None = None) -> Self:
        """The nodes within `hops` of the one target, or all of the graph that it is in."""
        graph, general = predictor.graph, predictor.general
        anchors = predictor.level.anchors(graph, variant.targets)
        if hops is None and not predictor.level.apart:
            nodes, (edge_index, keys, columns) = np.arange(graph.num_nodes), graph.edited(variant.flips[0])
        else:
            cut = crop(
                general.cropped_graph, variant.flips, Ragged.empty(1), anchors, hops or 0, induced=True
            )
            nodes, ends = np.sort(cut.nodes.values), cut.nodes.values[cut.edge_index]
            order = np.lexsort((cut.key, ends[0] != graph.ends(cut.key)[0], cut.column, cut.column < 0))
            edge_index, keys, columns = (
                np.searchsorted(nodes, ends[:, order]),
                cut.key[order],
                cut.column[order],
            )
        rows = Ragged(np.searchsorted(nodes, anchors.values), anchors.ptr)
        arguments = general.arguments(nodes, edge_index[0], keys, columns)
        return cls(predictor, variant, nodes, edge_index, keys, rows, arguments)

    @classmethod
    def joined(cls, views: Sequence["View"]) -> Self:
        """Side by side as one graph, in which a node's id no longer names a row."""
        placed = list(zip(views, offsets([len(view.nodes) for view in views]), strict=False))
        variants = [view.variants for view in views]
        return cls(
            views[0].predictor,
            Variants(
                np.concatenate([each.targets for each in variants]),
                Ragged.stack([each.flips for each in variants]),
            ),
            np.concatenate([view.nodes for view in views]),
            np.hstack([view.edge_index + first for view, first in placed]),
            np.concatenate([view.keys for view in views]),
            Ragged.stack([Ragged(view.anchors.values + first, view.anchors.ptr) for view, first in placed]),
            {name: torch.cat([view.arguments[name] for view in views]) for name in views[0].arguments},
        )

    @property
    def outputs(self) -> np.ndarray:
        """Per row of the model's output: the target that it is about."""
        return self.variants.targets if self.predictor.level.argument else self.nodes

    @property
    def rows(self) -> np.ndarray:
        """Per target: its row of the model's output."""
        return self.predictor.level.output_rows(Ragged.singletons(self.anchors.values[self.anchors.ptr[:-1]]))

    @property
    def readout(self) -> dict[str, Tensor]:
        """What tells the model about its targets, such as `batch`."""
        return self.predictor.general.readout(self.variants.targets, self.anchors)

    def rows_of(self, nodes: Any) -> np.ndarray:
        return np.searchsorted(self.nodes, nodes)

    def columns_in(self, whole: "View") -> np.ndarray:
        """Each arc's column in the whole edited graph."""
        inside = np.isin(whole.nodes, self.nodes, kind="table")
        return np.flatnonzero(inside[whole.edge_index].all(0))

    def inputs(self) -> tuple[nn.Module, Tensor, Tensor]:
        """Copies of the model, x and `edge_index`. The model takes just those two, whatever else it reads."""
        model, arguments = _copied(self.predictor.model).requires_grad_(), self.arguments | self.readout
        if isinstance(model, CalledModel):
            _fill_behind_the_call(model, arguments)
        elif arguments:
            model.register_forward_pre_hook(
                lambda _, args, kwargs: (args, (arguments if len(args) <= 2 else {}) | kwargs),
                with_kwargs=True,
            )
        return model, self.predictor.features.rows(self.nodes), torch.tensor(self.edge_index)


class Question(NamedTuple):
    """Why does the target of `view` get `label`?"""

    view: View
    label: Tensor
    seed: int  # for the global generators


def _fill_behind_the_call(model: CalledModel, arguments: dict[str, Tensor]) -> None:
    """A third argument is the readout, as in PyG. What the graph lacks, such as weights, is passed on."""
    convention, unknown = model.convention, dict[str, Any]()

    def fill(_: nn.Module, args: tuple, kwargs: dict) -> tuple[tuple, dict]:
        if convention.readout and len(args) == 3:
            kwargs[convention.readout], args = args[2], args[:2]
        unknown.clear()
        unknown.update({name: kwargs.pop(name) for name in list(kwargs) if name not in convention.places})
        return args, arguments | kwargs

    model.register_forward_pre_hook(fill, with_kwargs=True)
    model.model.register_forward_pre_hook(lambda _, args, kwargs: (args, kwargs | unknown), with_kwargs=True)


def _copied(model: nn.Module) -> nn.Module:
    # Most of a deep copy's time would go to the modules' empty tables of hooks.
    tables = (each for module in model.modules() for each in vars(module).values())
    empty = {id(each): each.copy() for each in tables if type(each) in (OrderedDict, set) and not each}
    return copy.deepcopy(model, empty)


def rebound(explainer: Any, model: nn.Module, built_on: nn.Module | None = None) -> Any:
    """A copy of a foreign explainer that holds `model`, and its layers where it held those of `built_on`."""
    # deepcopy refuses activations that were kept from an earlier call.
    memo: dict[int, Any] = {
        id(value): value.detach()
        for holder in (explainer, getattr(explainer, "algorithm", explainer))
        for value in vars(holder).values()
        if torch.is_tensor(value) and not value.is_leaf
    }
    if built_on is None:
        memo[id(explainer.model)] = model
    else:
        memo.update(zip(map(id, built_on.modules()), model.modules(), strict=True))
    return copy.deepcopy(explainer, memo)
