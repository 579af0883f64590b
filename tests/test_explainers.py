"""Each explainer against an independent implementation, an axiom or a model whose answer is known."""

import copy
import itertools
import math

import numpy as np
import pytest
import torch
from captum.attr import GuidedBackprop, IntegratedGradients, Saliency
from scipy import stats
from torch import nn
from torch_geometric import explain
from torch_geometric.data import Data
from torch_geometric.nn import GraphConv, SimpleConv
from zoo import Stack, bench_of, build, fresh_output, graph_of, random_graph, trained

import gxbench
from gxbench.auditing.fidelity import fidelity
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.pair_mlp import PairMLP
from gxbench.explainers.common.shapley import SubgraphShapley
from gxbench.explainers.fixed_hash import FixedHash
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.grad import Grad
from gxbench.explainers.ig import IntegratedGradients as OurIG
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.pgm import PGMExplainer, chi_square, surprise
from gxbench.explainers.smoothed import Smoothed
from gxbench.explainers.subgraphx import SubgraphX
from gxbench.graph.graph import Variants
from gxbench.support.registry import method_names

MODEL_BLIND = {"nearest", "low-degree", "random", "fixed-hash"}
FAITHFUL = sorted(set(method_names("explainer")) - MODEL_BLIND)


class OnEdgeWeights(nn.Module):
    def __init__(self, model, data, target):
        super().__init__()
        self.model, self.data, self.target = copy.deepcopy(model), data, target

    def forward(self, rows):
        outputs = [
            self.model(self.data.x, self.data.edge_index, edge_weight=row)[self.target] for row in rows
        ]
        return torch.stack(outputs)


def both_directions(data, table):
    """[2, edges]: the columns of `edge_index` for each row of an explanation."""
    column = {tuple(arc): index for index, arc in enumerate(data.edge_index.T.tolist())}
    return np.array([(column[u, v], column[v, u]) for u, v in zip(table.u, table.v, strict=True)]).T


@pytest.mark.filterwarnings("ignore:Setting backward hooks")
@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("name", ["grad", "guidedbp", "ig"])
def test_gradient_explainers_equal_captums(name, tuned):
    model, data = build("gcn", features=10, width=32, classes=2), trained("syn1")[1].clone()
    if not tuned:
        data.edge_weight = torch.ones(data.num_edges)
    for target in (0, 17, 42):
        ours = gxbench.explain(model, data, target, name)
        columns, wrapped = both_directions(data, ours), OnEdgeWeights(model, data, target)
        ones = torch.ones(1, data.num_edges, requires_grad=True)
        label = int(wrapped(ones).argmax())
        baseline = ones.detach().index_fill(1, torch.tensor(columns.ravel()), 0)
        theirs = {
            "grad": lambda: Saliency(wrapped).attribute(ones, label, abs=False),  # noqa: B023
            "guidedbp": lambda: GuidedBackprop(wrapped).attribute(ones, label),  # noqa: B023
            "ig": lambda: IntegratedGradients(wrapped).attribute(ones, baseline, label),  # noqa: B023
        }[name]()
        np.testing.assert_allclose(ours.score, theirs[0].detach().numpy()[columns].mean(0), atol=1e-5, rtol=0)
        assert ours.score.is_monotonic_decreasing
        assert ours.score.abs().max() > 1e-2


def test_guided_backpropagation_catches_a_functional_relu():
    model, data = build("hand-written"), random_graph()
    guided, plain = (
        gxbench.explain(model, data, 4, name).sort_values(["u", "v"]).score for name in ("guidedbp", "grad")
    )
    assert np.abs(guided.to_numpy() - plain.to_numpy()).max() > 1e-3


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "gin"])
def test_integrated_gradients_are_complete(name):
    model, data = build(name), random_graph()
    table = gxbench.explain(model, data, 4, OurIG(steps=300))
    whole, bare = (fresh_output(model, data, flips)[4] for flips in ([], table[["u", "v"]]))
    assert 2 * table.score.sum() == pytest.approx(float((whole - bare)[whole.argmax()]), rel=0.02, abs=1e-3)


@pytest.mark.parametrize("name", ["gcn", "gat"])
def test_gnnexplainer_equals_pygs_from_the_same_start(name):
    model, data, target = build(name), random_graph(), 4
    predictor = Predictor(model, data)
    scopes = predictor.scopes(Variants.clean(np.array([target])))
    ours = gxbench.explain(model, data, target, "gnnexplainer").sort_values(["u", "v"])
    columns, start = both_directions(data, ours), torch.zeros(data.num_edges)
    start[columns.T] = GNNExplainer().start(predictor, scopes, 0)

    class SameStart(explain.GNNExplainer):
        def _initialize_masks(self, x, edge_index):
            self.node_mask, self.edge_mask = None, nn.Parameter(start.clone())

    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    theirs = explain.Explainer(model, SameStart(), "model", config, edge_mask_type="object")
    masks = theirs(data.x, data.edge_index, index=target).edge_mask.numpy()
    np.testing.assert_allclose(ours.score, masks[columns].mean(0), atol=1e-5)


def test_gradcam_equals_the_formula():
    model, data = trained("syn1")
    hidden = model.convs[0](data.x, data.edge_index).relu()
    logits = model.convs[1](hidden, data.edge_index)[3]
    scores = gxbench.explain(model, data, 3, "gradcam").attrs["node_scores"]
    nodes = list(scores)
    channel_weights = torch.autograd.grad(logits.max(), hidden)[0][nodes].mean(0)
    np.testing.assert_allclose(
        list(scores.values()), (hidden[nodes] @ channel_weights).relu().detach(), atol=1e-5
    )


def test_sampled_shapley_values_converge_to_the_exact_ones():
    model, data = build("gcn", seed=3), graph_of([(0, 1), (0, 2), (1, 3), (2, 4), (1, 2), (0, 5)])
    data.x *= 8
    predictor = Predictor(model, data)
    scopes, label = predictor.scopes(Variants.clean(np.array([0]))), predictor.clean_labels[:1]

    def value(nodes):
        x = data.x * torch.isin(torch.arange(6), torch.tensor([0, *nodes]))[:, None]
        return model(x, data.edge_index)[0].softmax(0)[label].item()

    exact = sum(
        (value([*others, 1, 3]) - value(others)) / (4 * math.comb(3, size))
        for size in range(4)
        for others in itertools.combinations([2, 4, 5], size)
    )
    members = Ragged(np.isin(scopes.nodes.values, [0, 1, 3]), scopes.nodes.ptr)

    def error(samples):
        sampled = [
            SubgraphShapley(predictor, scopes, label, samples, seed)(np.array([0]), members)
            for seed in range(8)
        ]
        return np.abs(np.array(sampled) - exact).mean()

    assert error(20_000) < min(error(20) / 10, 0.02 * abs(exact))


@pytest.mark.parametrize("slots", [4, 1 << 21])
def test_subgraph_values_from_remembered_coalitions_are_those_of_asking_about_each(slots, monkeypatch):
    monkeypatch.setattr("gxbench.explainers.common.shapley._MOST_SLOTS", slots)
    predictor, random = Predictor(*trained("syn1")), np.random.default_rng(0)
    scopes, labels = predictor.scopes(Variants.clean(np.arange(3))), predictor.clean_labels[:3]
    game = SubgraphShapley(predictor, scopes, labels, 50, 0)
    for owner in (np.array([0, 0, 1, 2, 2]), np.array([2, 0, 0]), np.array([1])):
        places = scopes.nodes.positions(owner)
        inside = (random.random(len(places.values)) < 0.5) & (places.column > 0)
        earlier = game.earlier[places.values]
        joined, alone = (
            predictor.task.probability(game.occlude(owner, keep), labels[owner])
            for keep in (earlier | inside[:, None], earlier & ~inside[:, None])
        )
        for _ in range(2):
            found = game(owner, Ragged(inside, places.ptr))
            np.testing.assert_allclose(found, (joined - alone).mean(1), atol=1e-6)


@pytest.mark.parametrize("limit", [2, 3, 5])
def test_subgraphx_keeps_a_connected_subgraph_within_its_size_limit(limit):
    model, data = trained("syn1")
    table = gxbench.explain_many(model, data, range(0, 60, 6), SubgraphX(max_nodes=limit, rollouts=5))
    for target, scores in table.attrs["node_scores"].items():
        kept = {node for node, score in scores.items() if score}
        inner = table[(table.target == target) & (table.score == 1)]
        assert target in kept
        assert 2 <= len(kept) <= limit
        assert set(inner.u) | set(inner.v) == kept


def test_pgm_scores_are_scipys_chi_square_p_values():
    random = np.random.default_rng(0)
    variables = random.integers(4, size=(3, 200), dtype=np.uint8)
    variables[1, :60], variables[2] = variables[0, :60], variables[2] % 2
    found = surprise(*chi_square(variables, variables, np.zeros(3, np.int64)))
    tables = [stats.contingency.crosstab(row, variables[0]).count for row in variables]
    expected = [-np.log(stats.chi2_contingency(table, correction=False).pvalue) for table in tables]
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert surprise(np.array([2400.0, 0]), np.array([9.0, 1])) == pytest.approx([1177.6, 0], abs=0.1)


@pytest.mark.parametrize("name", ["gcn", "gcn-3", "gat", "gcn-layernorm"])
def test_occlusion_with_drawn_fills_equals_replacing_the_features(name):
    model, data, random = build(name), random_graph(), np.random.default_rng(0)
    predictor, owner = Predictor(model, data), np.array([1, 0, 1])
    scopes = predictor.scopes(Variants.clean(np.array([3, 7])))
    fills, sizes = torch.tensor(random.normal(size=(5, 4))).float(), scopes.nodes.sizes[owner]
    keep, drawn = random.random((sizes.sum(), 70)) < 0.5, random.integers(5, size=(sizes.sum(), 70))
    found, expected = predictor.occluder(scopes, fills, probe_all=True)(owner, keep, drawn), []
    for row, places in zip(owner, np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1]), strict=True):
        changed, nodes, replaced = data.clone(), scopes.nodes[row], ~keep[places, 66]
        changed.x[nodes[replaced]] = fills[drawn[places, 66][replaced]]
        expected.append(fresh_output(model, changed, [])[nodes])
    torch.testing.assert_close(found[..., 66], torch.cat(expected), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("feature", [1.0, 0.1])
@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_pgm_follows_the_weights_where_all_nodes_have_the_same_features(name, feature):
    data, tables = random_graph(), []
    data.x = torch.full_like(data.x, feature)
    for seed in (0, 1):
        model = build(name, seed=seed)
        for parameter in model.parameters():
            parameter.data *= 4
        tables.append(
            gxbench.explain_many(model, data, range(10), "pgm").set_index(["target", "u", "v"]).score
        )
    assert (tables[0] != tables[1].reindex(tables[0].index)).mean() > 0.7


def test_pgm_does_not_put_the_targets_own_edges_first_by_rule():
    # Only the far end of the path 0 - 1 - 2 has a say in the prediction at 0. Node 3 is a bystander.
    data, model = graph_of([(0, 1), (1, 2), (0, 3)], features=2), Stack(GraphConv(2, 2), GraphConv(2, 2))
    data.x = torch.tensor([[0.0, 0], [0, 0], [9, 0], [0, 0]])
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
        model.layers[0].lin_rel.weight[0, 0], model.layers[0].lin_rel.bias[0] = 1, -3
        model.layers[1].lin_rel.weight[1, 0] = 1
    table = gxbench.explain(model, data, 0, PGMExplainer())
    assert (table.u[0], table.v[0]) == (1, 2)
    assert table.attrs["node_scores"][0] < 10 < table.attrs["node_scores"][2]


def test_pgexplainer_can_read_the_layers_concatenated():
    model, data = build("gcn"), random_graph()
    predictor = Predictor(model, data)
    fitted = PGExplainer(layer=[0, 1], epochs=2).fit(predictor, 0)
    scopes, labels = predictor.scopes(Variants.clean(np.array([4]))), predictor.clean_labels[[4]]
    first = model.convs[0](data.x, data.edge_index)
    z = torch.cat([first, model.convs[1](first.relu(), data.edge_index)], 1).detach()
    expected = fitted.mlp(z[scopes.nodes.values], scopes)
    np.testing.assert_allclose(fitted.explain(predictor, scopes, labels, 0).scores, expected, atol=1e-5)
    relaxed = fitted.relax(predictor, scopes, labels)(torch.empty(0))[1]
    np.testing.assert_allclose(relaxed, expected.sigmoid(), atol=1e-5)


def one_neighbour_matters():
    """Stars whose centre is classed by the one leaf that has a signal. The other leaves' features count for nothing."""
    stars, leaves = 12, 6
    centres = np.arange(stars) * (leaves + 1)
    data = graph_of(
        [(centre, centre + leaf) for centre in centres for leaf in range(1, leaves + 1)], features=2
    )
    signal = centres + 1 + np.arange(stars) % leaves
    data.x[:, 0] = 0
    data.x[signal, 0] = 1
    model = Stack(GraphConv(2, 2), GraphConv(2, 2, bias=True))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
        model.layers[0].lin_root.weight[0, 0] = 1
        model.layers[1].lin_rel.weight[1, 0] = 4
        model.layers[1].lin_rel.bias[0] = 2
    return model, data, centres, signal


@pytest.mark.parametrize("name", [name for name in FAITHFUL if name != "smoothed"] + ["random"])
def test_the_one_edge_that_matters_ranks_first(name):
    model, data, centres, signal = one_neighbour_matters()
    explainer = PGExplainer(layer=0, epochs=30) if name == "pgexplainer" else name
    hits = []
    for seed in range(20 if name == "random" else 1):
        table = gxbench.explain_many(model, data, centres, explainer, seed)
        first, second = (table.groupby("target").nth(place) for place in (0, 1))
        hits += (
            (first.v.to_numpy() == signal) & (first.score.to_numpy() != second.score.to_numpy())
        ).tolist()
    assert np.mean(hits) == (pytest.approx(1 / 6, abs=0.06) if name == "random" else 1)


@pytest.mark.parametrize("name", FAITHFUL)
def test_every_explainer_keeps_the_contract_which_includes_following_the_weights(name):
    gxbench.check_explainer(SubgraphX(rollouts=3) if name == "subgraphx" else name)


@pytest.mark.parametrize("name", sorted(MODEL_BLIND))
def test_the_controls_are_caught_ignoring_the_model(name):
    with pytest.raises(gxbench.InputError, match="same scores for a model with other weights"):
        gxbench.check_explainer(name)


def test_fitting_pgexplainer_teaches_it_to_keep_the_prediction():
    def masked_loss(explainer):
        bench = bench_of("syn2", explainer)
        predictor, scopes = bench.predictor, bench.predictor.scopes(Variants.clean(bench.targets))
        masks = torch.from_numpy(
            bench.explainer.explain(predictor, scopes, predictor.clean_labels, 0).scores
        ).sigmoid()
        program = predictor.compile(scopes.variants, scopes.edges)
        shuffled = masks[torch.randperm(len(masks), generator=torch.Generator().manual_seed(0))]
        outputs = [program(masks=each[:, None].expand(-1, 2)).output for each in (masks, shuffled)]
        return [predictor.task.loss(output, predictor.clean_labels).mean() for output in outputs]

    fitted, shuffled = masked_loss(PGExplainer())
    assert fitted < 0.8 * shuffled
    # With no penalties, only the prediction loss can have taught it.
    assert masked_loss(PGExplainer(size=0, entropy=0))[0] < 0.6 * masked_loss(PGExplainer(epochs=0))[0]


def test_smoothing_without_edits_is_the_explainer_itself_and_with_edits_is_not():
    model, data = trained("syn1")
    plain = gxbench.explain(model, data, 3, "grad")
    np.testing.assert_allclose(
        gxbench.explain(model, data, 3, Smoothed(explainer=Grad(), remove=0, add=0)), plain
    )
    assert not np.allclose(gxbench.explain(model, data, 3, Smoothed(explainer="grad")).score, plain.score)


def test_fidelity_is_the_fall_in_probability_and_a_fixed_hash_is_at_chance():
    model, data = trained("syn1")
    table, found = gxbench.explain(model, data, 3, "ig"), fidelity(bench_of("syn1", OurIG()))
    k, before = math.ceil(len(table) / 4), fresh_output(model, data, [])[3].softmax(0)
    for column, removed in (("fidelity_plus", table[:k]), ("fidelity_minus", table[k:])):
        after = fresh_output(model, data, removed[["u", "v"]])[3].softmax(0)
        assert found[column][3] == pytest.approx(float((before - after)[before.argmax()]), abs=1e-5)
    blind, informed = (
        fidelity(bench_of("syn3", explainer)).mean() for explainer in (FixedHash(), GNNExplainer())
    )
    assert blind.fidelity_plus == pytest.approx(blind.fidelity_plus_chance, abs=0.03)
    assert informed.fidelity_plus > informed.fidelity_plus_chance + 0.05


@pytest.mark.parametrize("directed", [False, True])
def test_the_fused_pair_mlp_has_the_gradients_of_the_plain_one(directed):
    scopes = Predictor(build("gcn"), random_graph(directed=directed)).scopes(Variants.clean(np.arange(6)))
    results = []
    for dtype in (torch.float32, torch.float64):  # only float32 is fused
        mlp = PairMLP(3, 16, orders=2 - directed, seed=0).to(dtype)
        z = torch.linspace(0, 99, 3 * len(scopes.hop)).sin().view(-1, 3).to(dtype).requires_grad_()
        logits = mlp(z, scopes)
        results.append([logits, *torch.autograd.grad(logits.exp().sum(), [z, *mlp.parameters()])])
    torch.testing.assert_close(*results, check_dtype=False, atol=1e-4, rtol=1e-4)


class NeedsBothNeighbours(torch.nn.Module):
    """On a ring. Under 85% of its messages, its output is flat and of the other class."""

    def __init__(self):
        super().__init__()
        self.conv = SimpleConv("sum")

    def forward(self, x, edge_index):
        return 20 * (self.conv(x, edge_index) - 1.7).relu() - 3


def test_pgexplainer_starts_again_from_open_masks_where_half_open_ones_lose_the_prediction():
    ring = torch.stack([torch.arange(32), torch.arange(1, 33) % 32])
    data = Data(x=torch.linspace(1, 1.01, 32)[:, None], edge_index=torch.cat([ring, ring.flip(0)], 1))
    predictor = Predictor(NeedsBothNeighbours(), data)
    scopes, labels = predictor.scopes(Variants.clean(predictor.targets)), predictor.clean_labels
    scores = PGExplainer().fit(predictor, 0).explain(predictor, scopes, labels, 0).scores
    masks = torch.from_numpy(scores).sigmoid()[:, None].expand(-1, 2)
    assert labels.all() and (predictor.masked(scopes)(masks) > 0).all()
