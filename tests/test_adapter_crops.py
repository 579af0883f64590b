"""Outside explainers get a crop only where it gives their whole-graph scores, and as many queries as ours."""

from functools import cache

import numpy as np
import pytest
import torch
from test_adapters import GradExplainer, edge_gradient, movies, pyg_explainer, with_sides
from torch_geometric import explain
from torch_geometric.utils import degree
from zoo import apply_flips, audit, build, random_graph

from gxbench import FunctionExplainer, GraphXAIExplainer, Task
from gxbench.adapters import outside
from gxbench.adapters.pyg import PyGExplainer
from gxbench.auditing.inputs import open_inputs
from gxbench.core.ragged import Ragged
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.grad import Grad
from gxbench.explainers.ig import IntegratedGradients
from gxbench.graph.graph import Variants
from gxbench.support.seeds import derive, seeded_globals

NODES = 600


@cache
def setting(name="gcn", directed=False):
    data = random_graph(NODES, 1600 if directed else 900, directed=directed)
    model = with_sides(1, 0) if name == "one score" else build(name)
    return model, data, open_inputs(model, data, Task()).predictor


def edited(predictor, count=4):
    """Targets with an edge of the scope removed, and two added to it."""
    graph, random = predictor.graph, np.random.default_rng(1)
    targets = random.choice(predictor.nodes[graph.degree[predictor.nodes] > 1], count, replace=False)
    edges, owner = predictor.scopes(Variants.clean(targets)).edges, np.arange(count).repeat(2)
    added = graph.possible_key(random.integers(graph.num_nodes, size=2 * count), targets[owner], owner * 0.0)
    flips = Ragged.sets(added[added >= 0], owner[added >= 0], count)
    return Variants(targets, flips.union(edges.where(edges.column == 0)))


def scores_of(explainer, predictor):
    variants, fitted = edited(predictor), explainer.fit(predictor, 0)
    labels = predictor.clean_labels[variants.targets]
    return fitted, fitted.explain(predictor, predictor.scopes(variants), labels, 5)


def is_cropped(explainer, predictor):
    """Either way, its scores must be those on the whole graph."""
    fitted, found = scores_of(explainer, predictor)
    _, expected = scores_of(explainer.model_copy(update={"crop": False}), predictor)
    assert expected.scores.std() > 0
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5 * np.abs(expected.scores).max())
    return fitted._hops is not None


def feature_gradient(model, x, edge_index, target):
    return torch.autograd.grad(model(x.requires_grad_(), edge_index)[target].max(), x)[0].sum(1)


def test_a_function_is_shown_little_of_the_graph():
    sizes = []

    def recorded(model, x, edge_index, target):
        sizes.append(len(x))
        return edge_gradient(model, x, edge_index, target)

    scores_of(FunctionExplainer(function=recorded), setting()[2])
    assert max(sizes[-4:]) < NODES / 3
    scores_of(FunctionExplainer(function=recorded, crop=False), setting()[2])
    assert sizes[-4:] == [NODES] * 4


def scaled(*arguments):
    scores = edge_gradient(*arguments).abs()
    return scores - scores.min()


FUNCTIONS = {
    "local": (edge_gradient, True),
    "far degrees": (lambda m, x, arcs, t: degree(arcs[0], len(x))[arcs[0]].new_zeros(len(x)).index_add(
        0, arcs[1], degree(arcs[0], len(x))[arcs[0]])[arcs[0]], True),
    "by id": (lambda m, x, arcs, t: edge_gradient(m, x, arcs, t) * t, False),
    "mean baseline": (lambda m, x, arcs, t: edge_gradient(m, x - x.mean(0), arcs, t), False),
    "random": (lambda m, x, arcs, t: edge_gradient(m, x + torch.randn_like(x), arcs, t), False),
    "above the least": (scaled, False),
}  # fmt: skip


@pytest.mark.parametrize("name", FUNCTIONS)
def test_only_a_function_that_stays_near_its_target_is_cropped(name):
    function, local = FUNCTIONS[name]
    assert is_cropped(FunctionExplainer(function=function), setting()[2]) == local


@pytest.mark.parametrize(
    ("name", "directed", "local"), [("sage", True, True), ("gcn-layernorm", False, False)]
)
def test_a_model_that_reads_the_whole_graph_is_never_cropped(name, directed, local):
    explainer = FunctionExplainer(function=feature_gradient, scores_nodes=True)
    assert is_cropped(explainer, setting(name, directed)[2]) == local


def test_graphxai_and_captum_are_cropped():
    model, _, predictor = setting()
    assert is_cropped(GraphXAIExplainer(build=GradExplainer), predictor)
    assert is_cropped(PyGExplainer(explainer=pyg_explainer(model, "InputXGradient")), predictor)


def test_an_explainer_that_fails_only_on_a_crop_gets_the_whole_graph_there():
    predictor = setting()[2]
    features = predictor.x[edited(predictor).targets[0]]

    def picky(model, x, edge_index, target):
        assert len(x) == NODES or not torch.equal(x[target], features)
        return edge_gradient(model, x, edge_index, target)

    assert is_cropped(FunctionExplainer(function=picky), predictor)


def test_an_audit_starts_over_if_a_crop_fails_on_what_it_reports():
    model, data, predictor = setting()
    special = int(edited(predictor).targets[0])

    def biased(model, x, edge_index, target):
        return edge_gradient(model, x, edge_index, target) * (2 if target == special else 1)

    assert FunctionExplainer(function=biased).fit(predictor, 0)._hops is not None
    found, expected = (
        audit(model, data, FunctionExplainer(function=biased, crop=crop), "flip", 1, targets=[special])
        for crop in (True, False)
    )
    assert found.edges.equals(expected.edges)


def test_pygs_gnnexplainer_on_crops_equals_its_direct_call_on_the_whole_graph():
    model, data, predictor = setting()
    explainer = pyg_explainer(build("gcn"), explain.GNNExplainer(epochs=30))
    fitted, found = scores_of(PyGExplainer(explainer=explainer), predictor)
    assert fitted.batched
    graph, variants = predictor.graph, found.scopes.variants
    for row, target in enumerate(variants.targets.tolist()):
        edge_index, _ = apply_flips(data, np.transpose(graph.ends(variants.flips[row])))
        classes = model(data.x, data.edge_index).argmax(1)
        explainer.get_target = lambda _, classes=classes: classes
        with seeded_globals(derive(5, "adapter", target)):
            mask = explainer(data.x, edge_index, index=target).edge_mask
        dense = torch.zeros(NODES, NODES).index_put(tuple(edge_index), mask)
        expected = ((dense + dense.T) / 2).numpy()[graph.ends(found.edges[row])]
        np.testing.assert_allclose(Ragged(found.scores, found.edges.ptr)[row], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gcn", {"node_mask_type": "attributes", "threshold_config": {"threshold_type": "topk", "value": 3}}),
        ("gcn", {"node_mask_type": "common_attributes"}),
        ("gcn", {"node_mask_type": "object", "edge_mask_type": None}),
        ("one score", {}),
    ],
    ids=str,
)
def test_each_crop_of_a_call_gets_its_own_masks_loss_and_threshold(name, options):
    model, _, predictor = setting(name)
    masks = {"edge_mask_type": "object"} | options
    explainer = pyg_explainer(model, explain.GNNExplainer(epochs=4), **masks)
    assert is_cropped(PyGExplainer(explainer=explainer), predictor)


def test_a_heterogeneous_graph_is_cropped_by_type(monkeypatch):
    monkeypatch.setattr(outside, "SMALL_GRAPH", 1)
    model, data = movies()
    explainer = pyg_explainer(model, explain.GNNExplainer(epochs=2), node_mask_type="object")
    assert is_cropped(PyGExplainer(explainer=explainer), open_inputs(model, data).predictor)


def test_an_outside_explainer_gets_the_queries_of_ours_that_costs_as_much():
    model, _, predictor = setting()

    def repeated(count):
        return FunctionExplainer(function=lambda *given: sum(edge_gradient(*given) for _ in range(count)))

    def queries(explainer):
        return explainer.fit(predictor, 0).queries

    assert queries(repeated(1)) == Grad.queries
    assert queries(repeated(9)) == IntegratedGradients.queries
    assert (
        queries(PyGExplainer(explainer=pyg_explainer(model, explain.GNNExplainer()))) == GNNExplainer.queries
    )
