"""Outside explainers of nodes and features are audited as what they are."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from level_oracle import case, small_graphs
from test_adapter_levels import GradExplainer, mode_of, pyg_explainer
from test_adapters import movies
from torch_geometric import explain

import gxbench
from gxbench import FunctionExplainer, GraphXAIExplainer, InputError
from gxbench.auditing.inputs import open_inputs
from gxbench.support.seeds import derive, seeded_globals


def at(mask, table):
    mask = mask.detach().expand(max(len(mask), table.node.max() + 1), -1).numpy()
    return mask[table.node, table.feature] if "feature" in table else mask.sum(1)[table.node]


@pytest.mark.parametrize(
    ("name", "kind", "edges", "over", "columns"),
    [
        ("node", "attributes", None, None, ["node", "feature"]),
        ("node", "object", None, None, ["node"]),
        ("node", "common_attributes", None, None, ["node", "feature"]),
        ("graph", "attributes", "object", "features", ["node", "feature"]),
        ("graph", "attributes", "object", "nodes", ["node"]),
        ("graph regression", "common_attributes", "object", "features", ["node", "feature"]),
    ],
)
def test_a_pyg_node_mask_equals_its_direct_call(name, kind, edges, over, columns):
    given, masks = case(name), {"node_mask_type": kind, "edge_mask_type": edges}
    explainer = pyg_explainer(
        given.model, explain.GNNExplainer(epochs=6), mode_of(name), given.level, **masks
    )
    found = gxbench.explain_many(**given.arguments, targets=given.targets, explainer=explainer, over=over)
    assert list(found.columns) == ["target", *columns, "score"]
    for target, table in found.groupby("target"):
        graph, (readout, row) = given.graph_of(target), given.readout(target)
        with seeded_globals(derive(0, "adapter", target)):
            mask = explainer(graph.x, graph.edge_index, index=row, **readout).node_mask
        assert table.score.std() > 0
        np.testing.assert_allclose(table.score, at(mask, table), atol=1e-5)


def test_a_feature_mask_on_hetero_data_equals_its_direct_call():
    model, data = movies()
    algorithm = explain.CaptumExplainer("InputXGradient")
    explainer = pyg_explainer(model, algorithm, mode_of("node"), "node", node_mask_type="attributes")
    found = gxbench.explain(model, data, 7, explainer)
    direct = explainer(data.x_dict, data.edge_index_dict, index=7)
    assert found.node_type.nunique() > 1
    for node_type, table in found.groupby("node_type"):
        np.testing.assert_allclose(table.score, at(direct[node_type].node_mask, table), atol=1e-6)


def test_functions_and_graphxai_give_nodes_and_features_and_are_refused_what_they_lack():
    given = case("graph")
    x = given.data[4].x

    def found(explainer, over=None):
        return gxbench.explain(**given.arguments, target=4, explainer=explainer, over=over)

    features = FunctionExplainer(function=lambda model, x, edge_index, target: x, scores_features=True)
    for table in (found(features), found(features, "nodes")):
        np.testing.assert_allclose(table.score, at(x, table), atol=1e-6)
    graphxai = GraphXAIExplainer(build=GradExplainer)
    nodes, edges = found(graphxai, "nodes"), found(graphxai)
    assert dict(zip(nodes.node, nodes.score, strict=True)) == edges.attrs["node_scores"]
    for explainer in (graphxai, lambda *_: x):
        with pytest.raises(InputError, match="cannot explain features"):
            found(explainer, "features")
    with pytest.raises(InputError, match=r"one score per entry of x \(\d+ × 3\)"):
        found(FunctionExplainer(function=lambda model, x, *_: x.T, scores_features=True))


class Honest(explain.ExplainerAlgorithm):
    """Each feature's gradient times its distance from the mean, and each edge's gradient."""

    def __init__(self, mean):
        super().__init__()
        self.mean = mean

    def forward(self, model, x, edge_index, *, target, index):
        edges = torch.ones(edge_index.shape[1], requires_grad=True)
        explain.algorithm.utils.set_masks(model, edges, edge_index, apply_sigmoid=False)
        logits, wanted = model(x.requires_grad_(), edge_index)[index][0], target[index][0]
        support = logits[wanted] - logits.index_fill(0, wanted, -torch.inf).logsumexp(0)
        by_feature, by_edge = torch.autograd.grad(support, [x, edges])
        masks = {"edge_mask": by_edge} if self.explainer_config.edge_mask_type else {}
        return explain.Explanation(node_mask=self.blamed(by_feature * (x.detach() - self.mean)), **masks)

    def blamed(self, mask):
        return mask

    def supports(self):
        return True


class Shuffled(Honest):
    """Every node keeps its total, so its nodes' and edges' scores are the honest ones."""

    def blamed(self, mask):
        return mask.gather(1, torch.rand(mask.shape).argsort(1))


def twins(**masks):
    given = replace(case("graph sum"), data=small_graphs(20))
    mean = open_inputs(**given.arguments).predictor.mean_features
    return given, [
        pyg_explainer(
            given.model, kind(mean), mode_of("graph"), "graph", node_mask_type="attributes", **masks
        )
        for kind in (Honest, Shuffled)
    ]


def test_an_explainer_that_blames_a_random_feature_is_not_stable_and_its_honest_twin_scores_higher():
    given, explainers = twins()
    honest, shuffled = (
        gxbench.audit(**given.arguments, explainer=each, attack="flip", budget=1, sanity=None)
        for each in explainers
    )
    assert shuffled.settings["over"] == "features"
    assert shuffled.verdict.label in ("unfaithful", "unreproducible")
    assert honest.verdict.label not in ("unfaithful", "unreproducible")
    assert honest.targets.faithfulness_clean.mean() > shuffled.targets.faithfulness_clean.mean() + 0.3


def test_an_honest_edge_mask_does_not_hide_a_shuffled_feature_mask():
    given, (_, shuffled) = twins(edge_mask_type="object")
    report = gxbench.audit(**given.arguments, explainer=shuffled, attack="flip", budget=1, sanity=None)
    assert report.settings["masks"] == {"edges": "inconclusive", "features": "unfaithful"}
    assert (report.settings["over"], report.verdict.label) == ("features", "unfaithful")
    assert any("masks were audited" in note for note in report.verdict.notes)
