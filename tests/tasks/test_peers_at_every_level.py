"""Grad and IG equal Captum's, and GNNExplainer PyG's, for links, graphs, regression and features."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
from level_oracle import Plain, case, items_of
from torch_geometric import explain

import gxbench
from gxbench.auditing.inputs import open_inputs
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.graph.graph import Variants

CASES = [
    ("link sum", "edges"),
    ("graph sum", "edges"),
    ("link", "features"),
    ("graph", "features"),
    ("graph regression", "features"),
]


def by_pyg(given, algorithm, over):
    """The mask of the first target."""
    target, regression = given.targets[0], bool(given.task.regression)
    graph, (arguments, row) = given.graph_of(target), given.readout(target)
    model = copy.deepcopy(given.model)
    model.register_forward_hook(lambda _, __, output: torch.atleast_1d(output))
    mode = "regression" if regression else "binary" if given.level == "link" else "multiclass"
    explainer = explain.Explainer(
        model,
        algorithm,
        "model",
        {
            "mode": mode if regression else f"{mode}_classification",
            "task_level": given.level.replace("link", "edge"),
            "return_type": "raw",
        },
        node_mask_type={"features": "attributes", "nodes": "object"}.get(over),
        edge_mask_type="object" if over == "edges" else None,
    )
    found = explainer(graph.x, graph.edge_index, index=row, **arguments)
    return found.edge_mask if over == "edges" else found.node_mask


def assert_same(table, given, found):
    graph = given.graph_of(given.targets[0])
    if "u" in table:
        pairs = [tuple(sorted(arc)) for arc in graph.edge_index.T.tolist()]
        expected = [found[[pair == item for pair in pairs]].mean().item() for item in items_of(table)]
    else:
        expected = [found[item].item() for item in items_of(table)]
    assert np.ptp(expected) > 1e-3
    assert np.allclose(table.score, expected, atol=1e-4)


@pytest.mark.parametrize(("name", "over"), CASES)
@pytest.mark.parametrize("explainer", ["grad", "ig"])
def test_gradients_equal_captum(name, over, explainer):
    attr, given = pytest.importorskip("captum.attr"), case(name)
    target = given.targets[0]
    plain, graph, (arguments, row) = Plain(given, target), given.graph_of(target), given.readout(target)
    model = copy.deepcopy(given.model)

    def score(values):
        if over == "edges":
            explain.algorithm.utils.set_masks(model, values[0], graph.edge_index, apply_sigmoid=False)
        output = model(graph.x if over == "edges" else values[0], graph.edge_index, **arguments)
        output = output.flatten() if arguments else output[row]
        sign = 1 if given.task.regression else 2 * plain.label - 1
        return output[[plain.label]] if len(output) > 1 else sign * output

    inputs = graph.x[None].clone()
    start = torch.zeros_like(inputs)
    if over == "edges":
        inputs = torch.ones(1, graph.num_edges)
        start = torch.tensor(
            [[float(tuple(sorted(arc)) not in plain.scope) for arc in graph.edge_index.T.tolist()]]
        )
    if explainer == "grad":
        found = attr.Saliency(score).attribute(inputs.requires_grad_(), abs=False)
    else:
        found = attr.IntegratedGradients(score).attribute(inputs, start, internal_batch_size=1)
    assert_same(
        gxbench.explain(**given.arguments, target=target, explainer=explainer, over=over), given, found[0]
    )


class FromOurStart(explain.GNNExplainer):
    def __init__(self, start, table, **settings):
        super().__init__(**settings)
        self.start = dict(zip(items_of(table), start, strict=True))

    def _initialize_masks(self, x, edge_index):
        super()._initialize_masks(x, edge_index)
        if self.edge_mask is None:
            for item, start in self.start.items():
                self.node_mask.data[item] = start[0]
            return
        for column, (u, v) in enumerate(edge_index.T.tolist()):
            self.edge_mask.data[column] = self.start.get((min(u, v), max(u, v)), (0, 0))[int(u > v)]


@pytest.mark.parametrize(
    ("name", "over"), [*CASES, ("node", "features"), ("graph regression", "edges"), ("graph", "nodes")]
)
def test_gnnexplainer_equals_pyg(name, over):
    given, ours = case(name), GNNExplainer(epochs=10)
    predictor, ids, _ = open_inputs(**given.arguments, targets=given.targets[:1]).explained_by(ours, over)
    scopes = predictor.scopes(Variants.clean(ids.select(given.targets[:1], predictor, 0)))
    table = pd.DataFrame(predictor.space.columns_of(predictor.graph, scopes.items.values))
    found = by_pyg(given, FromOurStart(ours.start(predictor, scopes, 0), table, epochs=10), over)
    assert_same(
        gxbench.explain(**given.arguments, target=given.targets[0], explainer=ours, over=over), given, found
    )
