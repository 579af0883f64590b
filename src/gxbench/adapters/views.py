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
from gxbench.engine.general import NO_FLIPS
from gxbench.engine.predictor import Predictor
from gxbench.graph.crop import crop
from gxbench.graph.graph import Variants


@dataclass(frozen=True, eq=False)
class View:
    """An induced subgraph of the graph with `flips`. Nodes and arcs keep the whole graph's order."""

    predictor: Predictor
    flips: np.ndarray
    nodes: np.ndarray  # the id of each row of x
    edge_index: np.ndarray  # in rows of x
    keys: np.ndarray  # per arc: its edge
    arguments: dict[str, Tensor]  # what else the model reads

    @classmethod
    def whole(cls, predictor: Predictor, flips: np.ndarray = NO_FLIPS) -> Self:
        edge_index, keys, columns = predictor.graph.edited(flips)
        nodes = np.arange(predictor.graph.num_nodes)
        arguments = predictor.general.arguments(nodes, edge_index[0], keys, columns)
        return cls(predictor, flips, nodes, edge_index, keys, arguments)

    @classmethod
    def of(cls, predictor: Predictor, variant: Variants, hops: int | None) -> Self:
        """The nodes within `hops` of the one target, or all."""
        if hops is None:
            return cls.whole(predictor, variant.flips[0])
        general, seeds = predictor.general, Ragged.singletons(variant.targets)
        cut = crop(general.cropped_graph, variant.flips, Ragged.empty(1), seeds, hops, induced=True)
        ends, nodes, added = cut.nodes.values[cut.edge_index], np.sort(cut.nodes.values), cut.column < 0
        order = np.lexsort((cut.key, ends[0] != predictor.graph.ends(cut.key)[0], cut.column, added))
        edge_index, keys = np.searchsorted(nodes, ends[:, order]), cut.key[order]
        arguments = general.arguments(nodes, edge_index[0], keys, cut.column[order])
        return cls(predictor, variant.flips[0], nodes, edge_index, keys, arguments)

    @classmethod
    def joined(cls, views: Sequence["View"]) -> Self:
        """Side by side as one graph, in which a node's id no longer names a row."""
        firsts = offsets([len(view.nodes) for view in views])
        return cls(
            views[0].predictor,
            NO_FLIPS,
            np.concatenate([view.nodes for view in views]),
            np.hstack([view.edge_index + first for view, first in zip(views, firsts, strict=False)]),
            np.concatenate([view.keys for view in views]),
            {name: torch.cat([view.arguments[name] for view in views]) for name in views[0].arguments},
        )

    def rows_of(self, nodes: Any) -> np.ndarray:
        return np.searchsorted(self.nodes, nodes)

    def columns_in(self, whole: "View") -> np.ndarray:
        """Each arc's column in the whole edited graph."""
        return np.flatnonzero(np.isin(whole.edge_index, self.nodes, kind="table").all(0))

    def inputs(self) -> tuple[nn.Module, Tensor, Tensor]:
        """Copies of the model, x and `edge_index`. The model takes just those two, whatever else it reads."""
        model, arguments = _copied(self.predictor.model).requires_grad_(), self.arguments
        if arguments:
            model.register_forward_pre_hook(
                lambda _, args, kwargs: (args, (arguments if len(args) <= 2 else {}) | kwargs),
                with_kwargs=True,
            )
        return model, self.predictor.features.rows(self.nodes), torch.tensor(self.edge_index)


class Question(NamedTuple):
    """Why does the node in row `target` of `view` get `label`?"""

    view: View
    target: int
    label: int
    seed: int  # for the global generators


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
