"""Models that compute things from the graph get the plain model's figures, whatever shortcut they defeat."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from plain_oracle import PlainOracle, awkward_graph, tidy_graph
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import HeteroData
from torch_geometric.utils import add_self_loops, degree, scatter, to_dense_adj, to_undirected
from zoo import Stack, build, fresh_output, graph_of

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.pgm import PGMExplainer
from gxbench.graph.graph import Variants
from gxbench.support.seeds import seeded_globals

pytestmark = pytest.mark.usefixtures("no_searched_levels")


def in_degree(x, edges):
    return degree(edges[1], len(x))


def two_hops(x, edges):
    adjacency = to_dense_adj(edges, max_num_nodes=len(x))[0]
    return (adjacency + adjacency @ adjacency).nonzero().T


# (x, edge_index, a threshold) -> one more feature.
FEATURES = {
    "none": lambda x, edges, least: x[:, 0],
    "degree": lambda x, edges, least: in_degree(x, edges).log1p(),
    "out-degree": lambda x, edges, least: edges[0].bincount(minlength=len(x)).float().sqrt(),
    "hub": lambda x, edges, least: 3.0 * (in_degree(x, edges) >= least),
    "isolated": lambda x, edges, least: 3.0 * (in_degree(x, edges) == 0),
    "largest degree": lambda x, edges, least: in_degree(x, edges) / (1 + in_degree(x, edges).max()),
    "above the mean degree": lambda x, edges, least: 2.0 * (in_degree(x, edges) > edges.shape[1] / len(x)),
    "neighbours' degree": lambda x, edges, least: (
        scatter(in_degree(x, edges)[edges[0]], edges[1], 0, len(x), "max") / 4
    ),
    "centred": lambda x, edges, least: x[:, 0] - x[:, 1].mean(),
    "looped": lambda x, edges, least: 2 * degree(edges[0, edges[0] == edges[1]], len(x)),
}
# (x, edge_index) -> the edges that the layers get.
EDGES = {
    "same": lambda x, edges: edges,
    "reversed": lambda x, edges: edges.flip(0),
    "both ways": lambda x, edges: torch.cat([edges, edges.flip(0)], 1),
    "undirected": lambda x, edges: to_undirected(edges, num_nodes=len(x)),
    "loops": lambda x, edges: add_self_loops(edges, num_nodes=len(x))[0],
    "two hops": two_hops,
    "through numpy": lambda x, edges: torch.from_numpy(edges.numpy().copy()),
    "alike only": lambda x, edges: edges[:, (x[edges[0], 0] - x[edges[1], 0]).abs() < 2],
}
LAYERS = {"gcn": pyg.GCNConv, "sage": pyg.SAGEConv, "gat": pyg.GATConv, "sum": pyg.GraphConv}


class Computing(nn.Module):
    def __init__(self, feature="none", edges="same", layer="sage", least=0, **options):
        super().__init__()
        self.feature, self.edges, self.least = feature, edges, least
        with seeded_globals(least):
            self.first, self.second = LAYERS[layer](5, 8, **options), LAYERS[layer](8, 3, **options)
        self.eval()

    def forward(self, x, edge_index):
        edges = EDGES[self.edges](x, edge_index)
        x = torch.cat([x, FEATURES[self.feature](x, edge_index, self.least)[:, None]], 1)
        return 2 * self.second(self.first(x, edges).tanh(), edges)


def usual(model, data):
    return model(data.x, data.edge_index)


def tree_with_hubs(nodes, seed, directed, loops):
    """Grown by preferential attachment, with a few more edges."""
    random, pairs = np.random.default_rng(seed), [(1, 0)]
    for node in range(2, nodes):
        pairs.append((node, int(random.choice(np.ravel(pairs)))))
    pairs += [tuple(pair) for pair in random.integers(nodes, size=(nodes // 8, 2)).tolist()]
    pairs = [pair[:: random.choice([1, -1])] if directed else tuple(sorted(pair)) for pair in pairs]
    return graph_of(
        sorted({*pairs, *((node, node) for node in range(0, nodes * loops, 7))}), directed=directed
    )


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(
    st.builds(Computing, *map(st.sampled_from, map(list, (FEATURES, EDGES, LAYERS))), st.integers(2, 14)),
    st.builds(tree_with_hubs, st.sampled_from([20, 80]), st.integers(0, 99), st.booleans(), st.booleans()),
    st.sampled_from(["local", GXAttack(steps=3, start=0.2)]),
)
def test_no_reported_figure_differs_from_the_plain_models(model, data, attack):
    report = gxbench.audit(model, data, "grad", attack, 3, "paper", targets=3, sanity=None, workers=1)
    PlainOracle(model, data, report, usual).assert_figures()


@pytest.mark.parametrize("feature", ["largest degree", "above the mean degree", "centred"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_wide_figure_is_noticed_also_behind_a_threshold(feature, directed):
    for nodes, edges in itertools.product((12, 20, 80, 300), ("same", "both ways")):
        predictor = Predictor(Computing(feature, edges), tree_with_hubs(nodes, 0, directed, False))
        assert predictor._on_crops(Variants.clean(predictor.nodes)).general.reach is None


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_the_scope_holds_every_arc_that_a_message_passes(edges, flow):
    model, data = Computing(edges=edges, flow=flow), tree_with_hubs(60, 0, True, True)
    table, whole = gxbench.explain_many(model, data, None, "random"), usual(model, data)
    for target in range(60):
        scope = torch.tensor(table[table.target == target][["u", "v"]].to_numpy().T)
        torch.testing.assert_close(model(data.x, scope)[target], whole[target])
    assert len(table) < 0.5 * 60 * data.num_edges


@pytest.mark.parametrize("explainer", ["ig", "gradcam", PGMExplainer(samples=20)])
def test_a_model_that_reads_arcs_backwards_is_explained_like_one_on_the_reversed_graph(explainer):
    data = awkward_graph()
    turned = data.clone().update({"edge_index": data.edge_index.flip(0)})
    found = gxbench.explain(Computing(layer="gcn", flow="target_to_source"), data, 2, explainer)
    expected = gxbench.explain(Computing(layer="gcn"), turned, 2, explainer).rename(
        columns={"u": "v", "v": "u"}
    )
    both = found.merge(expected, on=["u", "v"], how="outer")
    assert len(both) == len(found) == len(expected) > 4
    np.testing.assert_allclose(both.score_x, both.score_y, atol=1e-5)


def test_a_relation_that_is_read_backwards_is_in_the_scope():
    class Backwards(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = pyg.SAGEConv(4, 3)

        def forward(self, x_dict, edge_index_dict):
            return self.conv((x_dict["tag"], x_dict["item"]), edge_index_dict["item", "has", "tag"].flip(0))

    plain, data = awkward_graph(), HeteroData()
    data["item"].x, data["item"].y, data["tag"].x = plain.x, torch.arange(26) % 3, -plain.x
    data["item", "has", "tag"].edge_index = plain.edge_index
    table = gxbench.explain(Backwards(), data, 3, "grad")
    assert set(table.v) == set(plain.edge_index[1, plain.edge_index[0] == 3].tolist())
    assert table.score.abs().min() > 0


@pytest.mark.parametrize("name", ["gcn", "gat"])
@pytest.mark.parametrize("explainer", ["grad", "ig", "guidedbp"])
def test_self_loops_that_the_layer_replaces_score_0_and_change_no_other_score(name, explainer):
    data = tidy_graph()
    looped = data.clone().update({"edge_index": add_self_loops(data.edge_index)[0]})
    plain, found = (gxbench.explain(build(name), each, 7, explainer) for each in (data, looped))
    both = found.merge(plain, on=["u", "v"], how="left").fillna(0)
    assert (both.u == both.v).any()
    np.testing.assert_allclose(both.score_x, both.score_y, atol=1e-6)


def sharp_attention():
    model = build("gat")
    for layer in model.convs:
        layer.att_src.data *= 12
    return model


@pytest.mark.parametrize(
    "model",
    [Computing("hub", least=3), Computing("out-degree"), Computing(edges="two hops"), sharp_attention()],
    ids=["threshold", "counted", "two hops", "sharp attention"],
)
def test_ig_is_complete_where_the_path_has_jumps(model):
    data, targets = tidy_graph(), [2, 7, 9, 16]
    for target, scope in gxbench.explain_many(model, data, targets, "ig").groupby("target"):
        whole, bare = (fresh_output(model, data, flips)[target] for flips in ([], scope[["u", "v"]]))
        change = float((whole - bare)[whole.argmax()])
        assert 2 * scope.score.sum() == pytest.approx(change, abs=0.04 * scope.score.abs().sum() + 1e-4)


def test_guidedbp_is_refused_where_weights_cannot_describe_the_model():
    with pytest.raises(gxbench.InputError, match=r"guidedbp.*MFConv"):
        gxbench.explain(Stack(pyg.MFConv(4, 3)), tidy_graph(), 7, "guidedbp")


def test_an_aggregation_that_is_no_reduction_still_gives_attacks_a_gradient():
    predictor = Predictor(Stack(pyg.SAGEConv(4, 3, aggr="median")), awkward_graph())
    scopes = predictor.scopes(Variants.clean(np.array([3])))
    weights = torch.ones(len(scopes.edges.values), requires_grad=True)
    predictor.compile(scopes.variants, scopes.edges)(weights).output.sum().backward()
    assert not predictor.relaxes
    assert weights.grad.abs().max() > 0


class Rare(Computing):
    """It changes only when the whole graph has exactly one edge more, which no trial at the start has."""

    def forward(self, x, edge_index):
        return super().forward(x + (edge_index.shape[1] == self.arcs + 2), edge_index)


def rare_system():
    model, data = Rare(), tree_with_hubs(150, 0, False, False)
    model.arcs = data.num_edges
    return model, data


def test_a_shortcut_that_fails_only_on_the_reported_graphs_is_given_up():
    model, data = rare_system()
    predictor = Predictor(model, data)
    variants = Variants(np.array([5]), Ragged.singletons(predictor.graph.key(np.array([5]), np.array([149]))))
    expected = model(data.x, predictor.edited(variants.flips[0])[0])[[5]].detach()
    assert not torch.allclose(predictor.output(variants), expected, atol=1e-2)
    torch.testing.assert_close(predictor.plain_output(variants), expected)
    held = predictor.held_to(variants)
    assert held.held_to(variants) is held
    for each in (held, pickle.loads(pickle.dumps(held))):
        torch.testing.assert_close(each.output(variants), expected)


def test_an_audit_is_then_computed_again_and_is_the_same_for_any_number_of_workers(monkeypatch):
    (model, data), held_to, given_up = rare_system(), Predictor.held_to, []

    def watched(predictor, reported):
        held = held_to(predictor, reported)
        given_up.append(held is not predictor)
        return held

    monkeypatch.setattr(Predictor, "held_to", watched)
    one, two = (
        gxbench.audit(model, data, "grad", "local", 1, "paper", targets=8, sanity=None, workers=workers)
        for workers in (1, 2)
    )
    assert given_up == [True, False] * 2
    PlainOracle(model, data, one, usual).assert_figures()
    pd.testing.assert_frame_equal(one.targets, two.targets, check_exact=True)


@pytest.mark.parametrize("name", ["gcn-batchnorm-skip", "sage", "gat", "gin", "cheb", "hand-written"])
@pytest.mark.parametrize("directed", [False, True])
def test_ordinary_models_keep_their_shortcuts(name, directed):
    predictor = Predictor(build(name), tree_with_hubs(150, 0, directed, True))
    assert predictor._on_crops(Variants.clean(predictor.nodes)).general.reach.hops <= 3
    assert predictor.relaxes
    assert predictor.held_to(Variants.clean(predictor.nodes)) is predictor


def test_a_model_that_equals_a_gcn_only_on_small_activations_is_not_taken_for_one():
    convs = build("gcn").convs

    class Capped(nn.Module):
        def __init__(self, activation):
            super().__init__()
            self.convs, self.activation = convs, activation

        def forward(self, x, edge_index):
            return self.convs[1](self.activation(self.convs[0](x, edge_index)), edge_index)

    assert Predictor(Capped(nn.ReLU()), tidy_graph()).tuned is not None
    assert Predictor(Capped(nn.ReLU6()), tidy_graph()).tuned is None
