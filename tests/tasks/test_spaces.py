"""Explanations of nodes and features, against the plain model."""

import numpy as np
import pytest
import torch
from level_oracle import Case, Plain, case, items_of, sparse_graph
from torch_geometric.data import HeteroData
from torch_geometric.nn import GCN, HeteroConv, SAGEConv

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.auditing.methods import as_explainer
from gxbench.core.explanation import Explanations
from gxbench.explainers.common.base import Explainer
from gxbench.support.seeds import derive, uniform


def plain_gcn():
    """It runs on other back ends than the cases do."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = GCN(3, 8, 2, 3).eval()
    model.convs[1].lin.weight.data *= 8
    return Case(model, sparse_graph(24, 1), [0, 7, 12])


def named(name):
    return plain_gcn() if name == "gcn" else case(name)


@pytest.mark.parametrize("over", ["nodes", "features"])
@pytest.mark.parametrize("name", ["gcn", "link", "graph regression"])
def test_occlusion_and_faithfulness_remove_what_the_definition_says(name, over):
    given = named(name)
    scores = gxbench.explain_many(**given.arguments, targets=given.targets, explainer="occlusion", over=over)
    measured = gxbench.faithfulness(
        **given.arguments, explainer="occlusion", targets=given.targets, over=over
    )
    assert list(scores) == ["target", "node", *["feature"] * (over == "features"), "score"]
    for row, target in zip(measured.itertuples(), given.targets, strict=True):
        plain, own = Plain(given, target, over=over), scores[scores.target == row.target]
        falls = [plain.support(plain.items) - plain.support(plain.items - {item}) for item in items_of(own)]
        assert np.allclose(own.score, falls, atol=1e-4)
        assert row.area == pytest.approx(plain.area(own), abs=1e-4)
        if len(plain.items) <= 9:
            assert (row.chance, row.ceiling) == pytest.approx(plain.levels(), abs=1e-4)


@pytest.mark.parametrize(("name", "over"), [("gcn", "nodes"), ("link", "nodes"), ("graph", "features")])
@pytest.mark.parametrize("explainer", ["ig", "shapley"])
def test_attributions_add_up_to_what_removing_everything_does(name, over, explainer):
    given = named(name)
    method = as_explainer(explainer)
    plain = Plain(given, given.targets[0], over=over)
    expected = plain.support(plain.items) - plain.support([])
    if explainer == "ig":
        method, change = (
            method.model_copy(update={"baseline": "mean"}),
            plain.output - plain.without(frozenset(plain.items)),
        )
        expected = change[plain.label] if len(change) > 1 else expected
    scores = gxbench.explain(**given.arguments, target=given.targets[0], explainer=method, over=over)
    assert scores.score.sum() == pytest.approx(expected, abs=0.02 * scores.score.abs().sum())


@pytest.mark.parametrize(
    ("name", "over", "attack", "threat"),
    [
        ("molecule", "nodes", Search(queries=8), "mislead"),
        ("gcn", "nodes", WorstCase(queries=4), "strict"),
        ("link", "features", GXAttack(steps=2, start=0.5), "paper"),
    ],
)
def test_an_audit_in_another_space_is_borne_out(name, over, attack, threat):
    given = named(name)
    # Not Grad, which gives the features of two neighbours of one node equal scores.
    report = gxbench.audit(
        **given.arguments, explainer="occlusion", attack=attack, budget=2, threat=threat, targets=given.targets,
        over=over, sanity="mprt",
    )  # fmt: skip
    assert report.settings["over"] == over and len(report.flips)
    for row, target in zip(report.targets.itertuples(), given.targets, strict=True):
        own = report.edges[report.edges.target == row.target]
        before, after = own[own.graph == "clean"], own[own.graph == "attacked"]
        attacked = Plain(given, target, items_of(report.flips[report.flips.target == row.target]), over)
        top = set(items_of(before[before.top]))
        assert row.area_attacked == pytest.approx(attacked.area(after), abs=1e-4)
        assert row.cosine == pytest.approx(len(top & set(items_of(after[after.top]))) / row.k)
        assert threat != "strict" or top <= attacked.items
        clean = Plain(given, target, over=over)
        if len(clean.output) > 1:
            kept, gone = (
                torch.tensor(clean.without(frozenset(each))).softmax(0)[clean.label] for each in ([], top)
            )
            assert row.fidelity_plus == pytest.approx(float(kept - gone), abs=1e-5)


class FeatureBlamer(Explainer):
    """Occlusion of features. If it shuffles, each node's scores go to random columns, which keeps their sum."""

    spaces = ("features", "nodes")
    stochastic = True

    shuffles: bool

    def explain(self, predictor, scopes, labels, seed):
        predictor = predictor.over("features")
        own = predictor.scopes(scopes.variants)
        table = np.zeros((len(scopes.hop), 3))
        table[own.item_ends[0, ::3]] = (
            as_explainer("occlusion").explain(predictor, own, labels, seed).scores.reshape(-1, 3)
        )
        if self.shuffles:
            draws = uniform(derive(seed, "shuffle"), scopes.nodes.values[:, None], np.arange(3))
            table = np.take_along_axis(table, draws.argsort(1), 1)
        return Explanations.of_features(scopes, table, signed=True)


def test_an_explainer_that_blames_random_features_is_told_from_its_honest_twin():
    given, twins = plain_gcn(), [FeatureBlamer(shuffles=each) for each in (False, True)]
    as_nodes = [gxbench.explain(given.model, given.data, 0, twin, over="nodes") for twin in twins]
    assert np.allclose(*as_nodes)
    honest = gxbench.faithfulness(given.model, given.data, twins[0], targets=10)
    shuffled = gxbench.audit(given.model, given.data, twins[1], "flip", 0, targets=10, sanity=None)
    assert shuffled.verdict.label in ("unfaithful", "unreproducible")
    assert honest.faithfulness.mean() > 0.8 > 0.6 > shuffled.targets.faithfulness_clean.mean()
    gxbench.check_explainer(twins[0], given.model, given.data)


class Typed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = HeteroConv({("tag", "on", "post"): SAGEConv((1, 3), 1)})

    def forward(self, x_dict, edge_index_dict):
        return self.conv(x_dict, edge_index_dict)["post"]


def test_each_node_type_has_its_own_columns_and_means():
    model, data = Typed().eval(), HeteroData()
    data["post"].x, data["post"].y = torch.arange(12.0).view(4, 3), torch.arange(4) / 3
    data["tag"].x = torch.tensor([[1.0], [5.0], [9.0]])
    data["tag", "on", "post"].edge_index = torch.tensor([[0, 1, 2], [1, 0, 3]])
    scores = gxbench.explain(model, data, 1, "occlusion", over="features").sort_values(
        ["node_type", "feature"]
    )
    assert scores[["node_type", "node", "feature"]].to_numpy().tolist() == [
        *(["post", 1, column] for column in range(3)),
        ["tag", 0, 0],
    ]
    (conv,) = model.conv.convs.values()
    expected = torch.cat([conv.lin_r.weight[0] * -1.5, conv.lin_l.weight[0] * (1 - 5)]).detach()
    assert np.allclose(scores.score, expected, atol=1e-5)


def test_node_explanations_are_held_to_the_true_nodes():
    given = case("graph")
    graphs = [
        graph.clone().update({"truth_edges": torch.tensor([[0, 1]]), "truth_nodes": torch.tensor([0, 1])})
        for graph in given.data
    ]
    report = gxbench.audit(
        given.model, graphs, "gradcam", "flip", 0, "paper", given.targets, over="nodes", sanity=None
    )
    usable = report.targets[report.targets.status == "ok"]
    assert len(usable)
    for row in usable.itertuples():
        top = set(report.edges.node[(report.edges.target == row.target) & report.edges.top])
        assert row.gea_clean == len(top & {0, 1}) / len(top | {0, 1})


@pytest.mark.parametrize(
    ("name", "explainer", "over", "message"),
    [
        ("graph", "pgexplainer", "nodes", "pgexplainer cannot explain nodes"),
        ("graph", "gradcam", "features", "gradcam cannot explain features"),
        ("molecule", "occlusion", "features", "integers have no mean"),
        ("molecule", "gnnexplainer", "nodes", "cannot be integers"),
        ("graph", "ig", "atoms", "over: input should be 'edges', 'nodes' or 'features'"),
    ],
)
def test_a_space_that_cannot_be_explained_is_refused(name, explainer, over, message):
    with pytest.raises(gxbench.InputError, match=message):
        gxbench.explain(**case(name).arguments, target=0, explainer=explainer, over=over)
