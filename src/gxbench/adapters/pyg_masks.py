"""PyG's GNNExplainer on crops, several side by side, fitting the masks that it would fit on the whole graph.

Its own code draws the masks, computes each loss and runs the loop. On a crop that loop is mostly Python's overhead,
which the crops of one call share.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric import explain
from torch_geometric.explain.config import MaskType

from gxbench.adapters.by_type import ByType
from gxbench.adapters.views import Question, View
from gxbench.support.seeds import seeded_globals


def start_as_on_whole_graph(algorithm: explain.GNNExplainer, questions: Sequence[Question]) -> None:
    """Its first masks are drawn in the graph's order, at a scale that goes by the number of nodes."""
    draw, shared = (
        algorithm._initialize_masks,
        algorithm.explainer_config.node_mask_type == MaskType.common_attributes,
    )

    def start(*_: Any) -> None:
        edge_masks, node_masks = [], []
        for question in questions:
            x, edge_index, rows, columns = _in_whole_graph(question.view)
            with seeded_globals(question.seed):
                draw(x, edge_index)
            edge_masks.append(_part(algorithm.edge_mask, columns))
            node_masks.append(algorithm.node_mask if shared else _part(algorithm.node_mask, rows))
        algorithm.edge_mask, algorithm.node_mask = _joined(edge_masks), _joined(node_masks)

    algorithm._initialize_masks = start


def fit_each_by_itself(algorithm: explain.GNNExplainer, views: Sequence[View]) -> None:
    """Its loss has means over a graph's masks, so several graphs need the sum of their own losses."""
    sizes, alone = _mask_sizes(views), copy.copy(algorithm)

    def loss(outputs: Tensor, classes: Tensor) -> Tensor:
        parts = {
            name: whole.split(counts)
            for mask, counts in sizes.items()
            for name in (mask, f"hard_{mask}")
            if (whole := getattr(algorithm, name)) is not None
        }
        losses = []
        for number, given in enumerate(zip(outputs.split(1), classes.split(1), strict=True)):
            vars(alone).update({name: each[number] for name, each in parts.items()})
            losses.append(alone._loss(*given))
        return torch.stack(losses).sum()

    algorithm._loss = loss


def each_graphs(found: explain.Explanation, views: Sequence[View]) -> Iterator[explain.Explanation]:
    parts = {name: found[name].split(counts) for name, counts in _mask_sizes(views).items() if name in found}
    for masks in zip(*parts.values(), strict=True):
        yield explain.Explanation(**dict(zip(parts, masks, strict=True)))


def _mask_sizes(views: Sequence[View]) -> dict[str, list[int]]:
    return {"edge_mask": [len(view.keys) for view in views], "node_mask": [len(view.nodes) for view in views]}


def _in_whole_graph(view: View) -> tuple[Any, Any, Any, Any]:
    """The whole graph's x and `edge_index`, and the view's rows and columns in them. By type, if there are types."""
    whole = View.of(view.predictor, view.variants)
    x, edge_index = view.predictor.x[whole.nodes[0] : whole.nodes[-1] + 1], torch.from_numpy(whole.edge_index)
    rows, columns = torch.from_numpy(whole.rows_of(view.nodes)), torch.from_numpy(view.columns_in(whole))
    if (schema := view.predictor.graph.schema) is None:
        return x, edge_index, rows, columns
    inner, outer = (ByType(nn.Identity(), schema, each) for each in (view, whole))
    return (
        *outer.split(x, edge_index),
        {name: rows[part] - outer.rows[name].start for name, part in inner.rows.items()},
        {
            name: torch.searchsorted(outer.columns[name], columns[part])
            for name, part in inner.columns.items()
        },
    )


def _part(mask: Any, rows: Any) -> Any:
    if isinstance(mask, dict):
        return {name: _part(each, rows[name]) for name, each in mask.items()}
    return None if mask is None else mask.detach()[rows]


def _joined(masks: list) -> Any:
    if isinstance(masks[0], dict):
        return {name: _joined([each[name] for each in masks]) for name in masks[0]}
    return None if masks[0] is None else nn.Parameter(torch.cat(masks).detach())
