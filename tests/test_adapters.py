"""Explainers from outside, and the check of the contract."""

import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch_geometric import explain
from torch_geometric.nn import GCNConv, Sequential
from torch_geometric.utils import k_hop_subgraph
from zoo import audit, build, random_graph, trained

import gxbench
from gxbench import FunctionExplainer, GraphXAIExplainer, InputError
from gxbench.explainers.grad import Grad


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
        audit(model, data, edge_gradient, attack, 1, targets=[3]).settings for attack in (None, "gxattack")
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
    scores = gxbench.explain(model, data, 4, saliency).attrs["node_scores"]
    np.testing.assert_allclose(list(scores.values()), expected[list(scores)], atol=1e-6)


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
