import copy
import math

import pytest
import torch
from torch import nn
from torch_geometric.data import HeteroData
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import HGTConv
from torch_geometric.utils import scatter

from gxbench.api.synhin import synhin
from gxbench.heterogeneous.scores import evaluate, f1_scores, fidelity
from gxbench.heterogeneous.training import BASELINE, GRAPH_MODELS, Training
from gxbench.models.heterogeneous.hgt import HGTLayer
from gxbench.models.heterogeneous.network import AttentionLayer, GraphTypes, Joined
from gxbench.models.heterogeneous.trees import Forest, boost
from gxbench.support.errors import InputError
from gxbench.support.seeds import seeded_globals

SMALL = Training(width=8, layers=3, epochs=3)


@pytest.fixture(autouse=True)
def seeded():
    with seeded_globals(0):
        yield


@pytest.fixture(scope="module")
def data():
    return synhin("imdb", motifs=20, features=8, in_cluster=0.3)


@pytest.fixture(scope="module", params=GRAPH_MODELS)
def trained(request, data):
    return SMALL.fit(request.param, data)


@pytest.fixture
def model(trained):
    return copy.deepcopy(trained)


@torch.no_grad()
def test_the_hgt_layer_equals_pygs(data):
    types = GraphTypes.of(data)
    ours, theirs = HGTLayer(types, 8, 2), HGTConv(8, 8, data.metadata(), heads=2)
    for parameter in ours.parameters():
        parameter.normal_(std=0.5)
    for number, name in enumerate(data.node_types):
        for key in ("weight", "bias"):
            parts = [getattr(each.maps[number], key) for each in (ours.key, ours.query, ours.value)]
            getattr(theirs.kqv_lin.lins[name], key).copy_(torch.cat(parts))
            getattr(theirs.out_lin.lins[name], key).copy_(getattr(ours.out.maps[number], key))
        theirs.skip[name].copy_(ours.skip[number])
    theirs.k_rel.weight.copy_(ours.relation_key.transpose(0, 1).flatten(0, 1))
    theirs.v_rel.weight.copy_(ours.relation_value.transpose(0, 1).flatten(0, 1))
    for number, edge_type in enumerate(data.edge_types):
        theirs.p_rel["__".join(edge_type)].copy_(ours.prior[number])
    result = ours(data.x_dict, Joined(data.x_dict, data.edge_index_dict))
    torch.testing.assert_close(result, theirs(data.x_dict, data.edge_index_dict), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_simple_hgn_equals_its_formulas_node_by_node(data):
    model = SMALL.build("simple-hgn", data)
    graph = Joined(data.x_dict, data.edge_index_dict)
    sources, destinations = graph.edge_index
    relation = torch.cat(
        [torch.full((edges.shape[1],), n) for n, edges in enumerate(data.edge_index_dict.values())]
    )
    h, previous = torch.cat(list(model.embed(data.x_dict).values())), None
    for layer in model.layers:
        value, kind = layer.linear(h).view(-1, 2, 4), layer.relation_linear(layer.relation).view(-1, 2, 4)
        joint = torch.stack([value[sources], value[destinations], kind[relation]], dim=1)
        scores = nn.functional.leaky_relu((joint * layer.attention).sum(dim=(1, 3)), 0.05)
        alpha, new = torch.empty_like(scores), torch.empty_like(h)
        for node in range(len(h)):
            arcs = destinations == node
            alpha[arcs] = scores[arcs].softmax(dim=0)
            if previous is not None:
                alpha[arcs] = 0.95 * alpha[arcs] + 0.05 * previous[arcs]
            new[node] = (alpha[arcs, :, None] * value[sources[arcs]]).sum(dim=0).flatten() + h[node]
        h, previous = nn.functional.elu(new), alpha
    h = h[: data["movie"].num_nodes]
    expected = model.classify(8**0.5 * h / h.norm(dim=1, keepdim=True))
    torch.testing.assert_close(model(data.x_dict, data.edge_index_dict), expected)


def test_the_forest_equals_xgboost():
    import xgboost

    x = torch.randn(300, 5).round(decimals=1)  # so that values fall on thresholds
    members = torch.stack([x[:, 0] > x[:, 1], x[:, 2] > 1, x[:, 3].abs() > 0.5], dim=1).float()
    booster = boost(x[:200], members[:200])
    expected = booster.predict(xgboost.DMatrix(x.numpy()), output_margin=True)
    torch.testing.assert_close(Forest(3).adopt(booster)(x), torch.from_numpy(expected))


def test_an_edge_mask_changes_the_output(model, data):
    plain = model(data.x_dict, data.edge_index_dict)
    edge_index = Joined(data.x_dict, data.edge_index_dict).edge_index
    mask = torch.ones(data.num_edges)
    set_masks(model, mask, edge_index, apply_sigmoid=False)
    torch.testing.assert_close(model(data.x_dict, data.edge_index_dict), plain)
    mask[edge_index[1] == 0] = 0
    assert (model(data.x_dict, data.edge_index_dict) - plain)[0].abs().max() > 0.01


def test_reweighting_the_softmax_equals_removing_edges(model, data):
    kept = {key: torch.rand(edges.shape[1]) < 0.6 for key, edges in data.edge_index_dict.items()}
    expected = model(data.x_dict, {key: edges[:, kept[key]] for key, edges in data.edge_index_dict.items()})
    weights = torch.cat(list(kept.values())).float()[:, None]
    destinations = Joined(data.x_dict, data.edge_index_dict).edge_index[1]

    def reweight(layer, inputs, messages):
        share = scatter(inputs[0]["alpha"] * weights, destinations)[destinations].clamp(min=1e-12)
        return messages * (weights / share)[..., None]

    for layer in model.modules():
        if isinstance(layer, AttentionLayer):
            layer.register_message_forward_hook(reweight)
    torch.testing.assert_close(model(data.x_dict, data.edge_index_dict), expected)


def test_a_node_ignores_other_components_and_the_order_of_types(model, data):
    other = synhin("imdb", motifs=9, features=8, seed=1)
    x_dict = {name: torch.cat([x, other[name].x]) for name, x in reversed(data.x_dict.items())}
    edge_index_dict = {
        key: torch.cat([edges, other[key].edge_index + torch.tensor(data[key].size())[:, None]], dim=1)
        for key, edges in reversed(data.edge_index_dict.items())
    }
    expected = torch.cat([model(each.x_dict, each.edge_index_dict) for each in (data, other)])
    torch.testing.assert_close(model(x_dict, edge_index_dict), expected)


def test_empty_types_and_float64(model, data):
    movies = data["movie"].x
    x_dict = {name: x[:0].double() for name, x in data.x_dict.items()} | {"movie": movies.double()}
    no_edges = {key: edges[:, :0] for key, edges in data.edge_index_dict.items()}
    alone = model({"movie": movies}, {})
    torch.testing.assert_close(model.double()(x_dict, no_edges).float(), alone)


@pytest.mark.parametrize("name", GRAPH_MODELS)
def test_training_is_seeded_and_the_state_dict_is_the_whole_model(name, data):
    state = torch.get_rng_state()
    first, rebuilt = SMALL.fit(name, data, seed=1), SMALL.build(name, data, seed=2)
    assert torch.equal(state, torch.get_rng_state())
    assert evaluate(rebuilt, data) != evaluate(first, data)
    rebuilt.load_state_dict(SMALL.fit(name, data, seed=1).state_dict())
    assert evaluate(rebuilt, data) == evaluate(first, data)


@pytest.mark.parametrize("name", GRAPH_MODELS)
def test_edges_help(name):
    data, training = synhin("acm", motifs=200, features=4, in_cluster=0.2), Training(width=16, epochs=60)
    baseline = evaluate(training.fit(BASELINE, data), data)
    assert baseline["fidelity"] == pytest.approx(0, abs=1e-6)
    assert evaluate(training.fit(name, data), data)["macro_f1"] > max(0.8, baseline["macro_f1"] + 0.2)


def test_bad_training_input(data):
    with pytest.raises(InputError, match="unknown model 'han'; choose from hgt"):
        SMALL.fit("han", data)
    with pytest.raises(InputError, match="heads dividing width"):
        Training(heads=5).fit("hgt", data)
    broken = data.clone()
    broken["actor"].x[:] = math.nan
    with pytest.raises(InputError, match="the loss is nan"):
        SMALL.fit("hgt", broken)
    del broken["movie"].valid_mask
    with pytest.raises(InputError, match="needs a valid_mask"):
        SMALL.fit("hgt", broken)


def test_f1_by_hand():
    # Predicted 0, 0, 1. The third class is neither present nor predicted, and scores 0.
    logits = torch.tensor([[2.0, 1, -1], [1, -1, -1], [-1, 1, -1]])
    assert f1_scores(logits, torch.tensor([0, 1, 1])) == pytest.approx((2 / 3, (2 / 3 + 2 / 3) / 3))
    labels = torch.tensor([[1.0, 1, 0], [0, 0, 0], [0, 1, 0]])
    assert f1_scores(logits, labels) == pytest.approx((6 / 7, (2 / 3 + 1) / 3))


class SumOfTags(nn.Module):
    def forward(self, x_dict, edge_index_dict):
        tags, items = edge_index_dict["tag", "rev_has", "item"]
        return torch.zeros(len(x_dict["item"]), 2).index_add(0, items, x_dict["tag"][tags])


def test_fidelity_by_hand():
    data = HeteroData()
    data["item"].x, data["item"].y = torch.zeros(3, 1), torch.tensor([[1.0, 1], [1, 0], [0, 1]])
    data["tag"].x = torch.tensor([[3.0, 3], [3, 1 / 9]]).log()
    data["item", "has", "tag"].edge_index = torch.tensor([[0, 1, 0, 2], [0, 0, 1, 1]])
    data["tag", "rev_has", "item"].edge_index = data["has"].edge_index.flip(0)
    data["has"].truth_edges = torch.tensor(
        [
            [target, label, item, label]
            for label in (0, 1)
            for target in (0, label + 1)
            for item in (0, label + 1)
        ]
    )
    # Item 0 has odds 9 and 1/3 in the graph, and 3 and 1/9 in its two motifs. The others lose nothing.
    first = (abs(0.9 - 0.75) + abs(0.25 - 0.1)) / 2
    assert fidelity(SumOfTags(), data, torch.tensor([True, True, True])) == pytest.approx(first / 3)
    assert fidelity(SumOfTags(), data, torch.tensor([True, False, False])) == pytest.approx(first)


def test_hgts_fused_training_pass_has_the_values_and_gradients_of_its_plain_one(data):
    model, results = Training(epochs=3).fit("hgt", data), []
    for training in (True, False):
        logits = model.train(training)(data.x_dict, data.edge_index_dict)
        gradients = torch.autograd.grad(logits.sin().mean(), list(model.parameters()), materialize_grads=True)
        results.append([logits, *gradients])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)
