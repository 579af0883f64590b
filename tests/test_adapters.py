"""Explainers from outside, and the check of the contract."""

import copy
import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric import explain
from torch_geometric.nn import GCNConv, HeteroConv, SAGEConv, Sequential, to_hetero
from torch_geometric.utils import k_hop_subgraph
from zoo import Stack, audit, build, random_graph, trained

import gxbench
from gxbench import FunctionExplainer, GraphXAIExplainer, InputError, Task
from gxbench.explainers.grad import Grad
from gxbench.support.seeds import seeded_globals


def edge_gradient(model, x, edge_index, target):
    weights = torch.ones(edge_index.shape[1], requires_grad=True)
    return torch.autograd.grad(model(x, edge_index, edge_weight=weights)[target].max(), weights)[0]


def test_a_function_that_computes_grad_gets_grads_report():
    model, data = trained("syn1")
    options = {"attack": "rewire", "budget": 4, "targets": 6}
    theirs = audit(model, data, FunctionExplainer(function=edge_gradient, signed=True), **options)
    np.testing.assert_allclose(
        theirs.edges.score, audit(model, data, "grad", **options).edges.score, atol=1e-4
    )


def test_the_default_attack_on_a_function_is_the_worst_case_and_gxattack_is_a_transfer():
    model, data = trained("syn1")
    default, transferred = (
        gxbench.audit(model, data, edge_gradient, budget=1, targets=[3], sanity=None, **options).settings
        for options in ({}, {"attack": "gxattack", "threat": "paper"})
    )
    assert (default["attack"], default["transferred"], transferred["transferred"]) == (
        "worst-case",
        False,
        True,
    )
    assert not audit(model, data, "grad", budget=1, targets=[3]).settings["transferred"]


def test_node_scores_become_edge_scores():
    data = random_graph()
    by_id = FunctionExplainer(
        function=lambda model, x, edge_index, target: np.arange(len(x)), scores_nodes=True
    )
    table = gxbench.explain(build("gcn"), data, 4, by_id)
    assert table.score.tolist() == ((table.u + table.v) / 2).tolist()
    assert all(node == score for node, score in table.attrs["node_scores"].items())


def test_a_pyg_explainer_with_only_a_node_mask_scores_nodes():
    model, data = build("gcn"), random_graph()
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    saliency = explain.Explainer(
        model, explain.CaptumExplainer("Saliency"), "model", config, node_mask_type="attributes"
    )
    x = data.x.clone().requires_grad_()
    expected = torch.autograd.grad(model(x, data.edge_index)[4].max(), x)[0].abs().sum(1)
    scores = gxbench.explain(model, data, 4, saliency, over="edges").attrs["node_scores"]
    np.testing.assert_allclose(list(scores.values()), expected[list(scores)], atol=1e-6)


def pyg_explainer(model, algorithm, mode="multiclass", returns="raw", kind="model", **masks):
    config = {"mode": f"{mode}_classification", "task_level": "node", "return_type": returns}
    algorithm = explain.CaptumExplainer(algorithm) if isinstance(algorithm, str) else algorithm
    return explain.Explainer(model, algorithm, kind, config, **(masks or {"edge_mask_type": "object"}))


def both_ways(data, masks, table):
    dense = torch.zeros(data.num_nodes, data.num_nodes).index_put(
        tuple(data.edge_index), masks.detach().float()
    )
    return ((dense + dense.T) / 2).numpy()[table.u, table.v]


def with_sides(columns, shift, finish=None):
    """A model of `columns` scores, the last the highest, near `shift`. Without normalising, a mask is a weight."""
    with seeded_globals(0):
        model = Stack(GCNConv(4, 8, normalize=False), GCNConv(8, columns, normalize=False), finish=finish)
    model.layers[1].lin.weight.data /= 20
    model.layers[1].bias.data = shift + 2.0 * torch.arange(1 - columns, 1)
    return model.eval()


# Columns, the highest logit, the threshold, and whether the prediction is above it.
SIDES = [
    (1, 2, 0.5, 1),
    (1, -2, 0.5, -1),
    (1, -2, 0.03, 1),
    (3, 2, 0.5, 1),
    (3, -2, 0.5, -1),
    (3, 1, 0.95, -1),
]


@pytest.mark.parametrize("kind", ["model", "phenomenon"])
@pytest.mark.parametrize(("columns", "shift", "threshold", "sign"), SIDES)
def test_pyg_scores_support_the_predicted_side_of_the_highest_label(columns, shift, threshold, sign, kind):
    model, data = with_sides(columns, shift), random_graph()
    direct = pyg_explainer(copy.deepcopy(model), "InputXGradient", kind="phenomenon")
    masks = direct(data.x, data.edge_index, target=torch.full((30,), columns - 1), index=4).edge_mask
    task = Task(threshold=threshold, multi_label=columns > 1)
    found = gxbench.explain(model, data, 4, pyg_explainer(model, "InputXGradient", kind=kind), task=task)
    np.testing.assert_allclose(found.score, sign * both_ways(data, masks, found), atol=1e-6)
    assert found.score.abs().max() > 1e-3


@pytest.mark.parametrize("shift", [2, -2])
@pytest.mark.parametrize("returns", ["raw", "probs"])
def test_a_binary_pyg_explainer_equals_its_direct_call(returns, shift):
    model, data = with_sides(1, shift, torch.sigmoid if returns == "probs" else torch.flatten), random_graph()

    class SameStart(explain.GNNExplainer):
        def _initialize_masks(self, x, edge_index):
            self.node_mask, self.edge_mask = None, nn.Parameter(torch.zeros(edge_index.shape[1]))

    algorithm = "InputXGradient" if returns == "probs" else SameStart(epochs=20)
    explainer = pyg_explainer(model, algorithm, "binary", returns)
    masks = explainer(data.x, data.edge_index, index=4).edge_mask
    found = gxbench.explain(model, data, 4, explainer)
    np.testing.assert_allclose(found.score, both_ways(data, masks, found), atol=1e-5)
    with pytest.raises(InputError, match="3 classes"):
        gxbench.explain(build("gcn"), data, 4, explainer)


def test_a_pyg_node_mask_keeps_its_sign():
    model, data = with_sides(1, -2), random_graph()
    x = data.x.clone().requires_grad_()
    expected = (torch.autograd.grad(-model(x, data.edge_index)[4, 0], x)[0] * data.x).sum(1)
    explainer = pyg_explainer(model, "InputXGradient", node_mask_type="attributes")
    scores = gxbench.explain(model, data, 4, explainer, over="edges").attrs["node_scores"]
    np.testing.assert_allclose(list(scores.values()), expected[list(scores)], atol=1e-6)
    assert min(scores.values()) < -0.01


def test_pygs_pgexplainer_is_trained_on_the_predictions_only_if_it_was_not_trained():
    model, data = build("gcn"), random_graph()
    explainer = pyg_explainer(model, explain.PGExplainer(2), kind="phenomenon")
    first = gxbench.explain(model, data, 4, explainer)
    data.y = torch.arange(30) % 3
    assert first.score.std() > 0
    assert first.equals(gxbench.explain(model, data, 4, explainer))
    assert explainer.algorithm._curr_epoch == -1
    predicted = model(data.x, data.edge_index).argmax(1)
    explainer.algorithm.train(1, model, data.x, data.edge_index, target=predicted, index=4)
    masks = explainer(data.x, data.edge_index, target=predicted, index=4).edge_mask
    found = gxbench.explain(model, data, 4, explainer)
    np.testing.assert_allclose(found.score, both_ways(data, masks, found), atol=1e-6)


class Movies(nn.Module):
    def __init__(self, data, traced):
        super().__init__()
        if traced:
            self.layers = nn.ModuleList([to_hetero(build("sage", features=8), data.metadata())])
        else:
            self.layers = nn.ModuleList(
                HeteroConv({kind: SAGEConv(8, size) for kind in data.edge_types}) for size in (8, 3)
            )

    def forward(self, x_dict, edge_index_dict):
        for layer in self.layers:
            x_dict = {name: h.tanh() for name, h in layer(x_dict, edge_index_dict).items()}
        return x_dict["movie"]


def movies(traced=False):
    given = gxbench.synhin("imdb", motifs=10, features=8, multi_label=False)
    data = type(given)()
    # The labelled type comes last, so that a target's row is not its place in the flattened graph.
    for name in sorted(given.node_types, key=lambda name: name == "movie"):
        data[name].update(given[name].to_dict())
    for kind in given.edge_types:
        data[kind].edge_index = given[kind].edge_index
    with seeded_globals(0):
        return Movies(data, traced).eval(), data


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("masks", [{"edge_mask_type": "object"}, {"node_mask_type": "attributes"}], ids=str)
def test_a_pyg_explainer_on_hetero_data_equals_its_direct_call(masks, traced):
    model, data = movies(traced)
    explainer = pyg_explainer(model, "InputXGradient", **masks)
    found, direct = (
        gxbench.explain(model, data, 7, explainer, over="edges"),
        explainer(data.x_dict, data.edge_index_dict, index=7),
    )
    assert found.score.std() > 0
    for row in found.itertuples():
        if "edge_mask_type" in masks:
            arcs = {
                (row.u_type, row.relation, row.v_type): (row.u, row.v),
                (row.v_type, f"rev_{row.relation}", row.u_type): (row.v, row.u),
            }
            parts = [
                direct[kind].edge_mask[(torch.tensor(arc) == data[kind].edge_index.T).all(1)]
                for kind, arc in arcs.items()
            ]
        else:
            parts = [direct[row.u_type].node_mask[row.u], direct[row.v_type].node_mask[row.v]]
        assert row.score == pytest.approx(torch.cat(parts).sum().item() / 2, abs=1e-6)


def test_pygs_gnnexplainer_is_audited_on_hetero_data_and_graphxai_is_refused():
    model, data = movies()
    explainer = pyg_explainer(model, explain.GNNExplainer(epochs=3))
    report = audit(model, data, explainer, "local", 2, "paper", targets=[0, 7])
    assert len(report.flips)
    assert report.targets.cosine.notna().all()
    with pytest.raises(InputError, match="built-in pgexplainer"):
        gxbench.explain(model, data, 7, pyg_explainer(model, explain.PGExplainer(1), kind="phenomenon"))
    with pytest.raises(InputError, match="HeteroData"):
        gxbench.explain(model, data, 7, GraphXAIExplainer(build=LikeGraphXAI))


class GradExplainer:
    """Reads `label` as GraphXAI's class of this name does: by the target's place in the subgraph."""

    def __init__(self, model):
        self.model, self.criterion = model, nn.CrossEntropyLoss()

    def get_explanation_node(self, node_idx, x, edge_index, label=None, y=None):
        nodes, arcs, place, _ = k_hop_subgraph(node_idx, 2, edge_index, relabel_nodes=True)
        near = x[nodes].requires_grad_()
        label = self.model(x, edge_index).argmax(1) if label is None else label
        self.criterion(self.model(near, arcs)[place], self.wanted(label, place)).backward()
        return SimpleNamespace(
            edge_imp=None, node_imp=near.grad.sum(1), enc_subgraph=SimpleNamespace(nodes=nodes)
        )

    def wanted(self, label, place):
        return label[place]


class IntegratedGradExplainer(GradExplainer):
    def wanted(self, label, place):
        return label


@pytest.mark.parametrize("kind", [GradExplainer, IntegratedGradExplainer])
@pytest.mark.parametrize("sides", [None, *SIDES], ids=str)
def test_graphxais_gradients_support_the_targets_own_prediction(kind, sides):
    data = random_graph()
    columns, shift, threshold, sign = sides or (0, 0, 0.5, 0)
    model = with_sides(columns, shift) if sides else build("sage")
    task, x = Task(threshold=threshold, multi_label=columns > 1), data.x.clone().requires_grad_()
    output = model(x, data.edge_index)
    assert sides or len(output.argmax(1).unique()) > 1
    supports = nn.functional.logsigmoid(sign * output[:, -1]) if sides else output.log_softmax(1).amax(1)
    found = gxbench.explain_many(model, data, None, GraphXAIExplainer(build=kind), task=task)
    for target, scores in found.attrs["node_scores"].items():
        if len(scores) > 1:
            expected = torch.autograd.grad(supports[target], x, retain_graph=True)[0].sum(1)
            np.testing.assert_allclose(list(scores.values()), expected[list(scores)], atol=1e-5)


class LikeGraphXAI:
    """Has the public methods of GraphXAI's PGExplainer, and scores a relabelled enclosing subgraph as they do."""

    def __init__(self, model):
        self.model, self.trained_on = model, None

    def train_explanation_model(self, dataset):
        self.trained_on = dataset.y

    def get_explanation_node(self, node_idx, x, edge_index, label=None, y=None):
        assert self.trained_on is not None
        assert torch.equal(y, self.model(x, edge_index).argmax(1)), "it must see predictions, never labels"
        nodes, _, _, edge_mask = k_hop_subgraph(node_idx, 2, edge_index, relabel_nodes=True)
        scores = edge_gradient(self.model, x, edge_index, node_idx)[edge_mask]
        return SimpleNamespace(
            edge_imp=scores,
            node_imp=nodes.float(),
            enc_subgraph=SimpleNamespace(nodes=nodes, edge_mask=edge_mask),
        )


def test_a_graphxai_explainer_is_fitted_and_its_subgraph_mapped_back():
    model, data = trained("syn1")
    found = gxbench.explain(model, data, 17, GraphXAIExplainer(build=LikeGraphXAI, signed=True))
    np.testing.assert_allclose(
        *(table.sort_values(["u", "v"]) for table in (found, gxbench.explain(model, data, 17, "grad"))),
        atol=1e-5,
    )
    nodes = gxbench.explain(model, data, 17, GraphXAIExplainer(build=LikeGraphXAI, scores_nodes=True))
    assert nodes.score.tolist() == ((nodes.u + nodes.v) / 2).tolist()
    with pytest.raises(InputError, match="GraphXAIExplainer"):
        gxbench.explain(model, data, 17, LikeGraphXAI(model))


class Spoilt(Grad):
    how: str

    def explain(self, predictor, scopes, labels, seed):
        found = super().explain(predictor, scopes, labels, seed)
        scores = {
            "seed": lambda: found.scores + seed,
            "batch": lambda: found.scores * len(scopes),
            "global": lambda: found.scores + 0 * torch.rand(1).item(),
            "short": lambda: found.scores[1:],
        }[self.how]()
        return type(found)(scopes, scores)


calls = itertools.count()


@pytest.mark.parametrize(
    ("explainer", "breach"),
    [
        (lambda model, x, edge_index, target: torch.ones(edge_index.shape[1]), "constant or not finite"),
        (
            lambda model, x, edge_index, target: x[edge_index, 0].sum(0),
            "same scores for a model with other weights",
        ),
        (lambda *arguments: edge_gradient(*arguments) + next(calls), "one seed gives two"),
        (Spoilt(how="seed"), "`stochastic` is not set"),
        (Spoilt(how="batch"), "depend on the other targets"),
        (Spoilt(how="global"), "global random generator"),
        (Spoilt(how="short"), "scores for"),
    ],
)
def test_check_explainer_names_the_breach(explainer, breach):
    gxbench.check_explainer(edge_gradient, *trained("syn1"))
    with pytest.raises(InputError, match=breach):
        gxbench.check_explainer(explainer, *trained("syn1"))


def test_two_sequential_models_keep_their_own_forward_and_draw_from_no_global_generator():
    def own_output(model, x, edge_index, target):
        return model(x, edge_index)[edge_index[0], 0]

    data, conv = random_graph(), "x, edge_index -> x"
    for activations in ([], [torch.nn.Tanh()]):
        model = Sequential("x, edge_index", [(GCNConv(4, 3), conv), *activations])
        state = random.getstate()
        found, output = (
            gxbench.explain(model, data, 3, own_output),
            model(data.x, data.edge_index)[:, 0].detach().numpy(),
        )
        np.testing.assert_allclose(found.score, (output[found.u] + output[found.v]) / 2, atol=1e-6)
        assert random.getstate() == state
