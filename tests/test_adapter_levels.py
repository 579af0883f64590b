"""Outside explainers for links, whole graphs and regression, against the same explainers run by hand."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from level_oracle import LinkModel, case, sparse_graph
from test_adapters import Movies, movies
from torch import nn
from torch_geometric import explain
from torch_geometric.data import Batch
from torch_geometric.nn import GCNConv, global_add_pool

import gxbench
from gxbench import FunctionExplainer, GraphXAIExplainer, InputError, Task
from gxbench.adapters.pyg import PyGExplainer
from gxbench.auditing.inputs import open_inputs
from gxbench.graph.graph import Variants
from gxbench.support.seeds import derive, seeded_globals


def pyg_explainer(model, algorithm, mode, level, kind="model", **masks):
    config = {"mode": mode, "task_level": level.replace("link", "edge"), "return_type": "raw"}
    masks = masks or {"edge_mask_type": "object"}
    return explain.Explainer(copy.deepcopy(model), algorithm, kind, config, **masks)


def mode_of(name):
    classes = "binary" if name == "link" else "multiclass"
    return "regression" if "regression" in name else f"{classes}_classification"


def by_pair(graph, mask):
    dense = torch.zeros(len(graph.x), len(graph.x)).index_put(tuple(graph.edge_index), mask.detach())
    return ((dense + dense.T) / 2).numpy()


def assert_scores(table, graph, mask):
    assert table.score.std() > 0
    np.testing.assert_allclose(table.score, by_pair(graph, mask)[table.u, table.v], atol=2e-5)


class ByArguments(nn.Module):
    """PyG's explainers cannot call `forward(data)`."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, edge_index, **more):
        return self.model(SimpleNamespace(x=x, edge_index=edge_index, num_graphs=1, **more))


class AsRows(ByArguments):
    """The link model squeezes its one output to a number."""

    def forward(self, *arguments, **more):
        return self.model(*arguments, **more).view(-1)


@pytest.mark.parametrize(
    "name", ["link", "graph", "molecule", "node regression", "link regression", "graph regression"]
)
def test_pygs_gnnexplainer_equals_its_direct_call(name):
    given = case(name)
    explainer = pyg_explainer(given.model, explain.GNNExplainer(epochs=12), mode_of(name), given.level)
    found = gxbench.explain_many(**given.arguments, targets=given.targets, explainer=explainer, seed=3)
    predictor, ids, _ = open_inputs(**given.arguments, targets=given.targets)
    wrapper = ByArguments if name == "molecule" else AsRows if given.level == "link" else lambda model: model
    explainer.model = wrapper(explainer.model).eval()
    tables = found.groupby("target", sort=False)
    for target, number, (_, table) in zip(
        given.targets, ids.select(given.targets, predictor, 3), tables, strict=True
    ):
        graph, (readout, row) = given.graph_of(target), given.readout(target)
        readout |= {"edge_attr": graph.edge_attr} if name == "molecule" else {}
        with seeded_globals(derive(3, "adapter", int(number))):
            assert_scores(table, graph, explainer(graph.x, graph.edge_index, index=row, **readout).edge_mask)


def test_graphs_share_a_run_of_gnnexplainer_and_a_links_crop_holds_both_its_ends():
    graphs = case("graph")
    explainer = pyg_explainer(graphs.model, explain.GNNExplainer(), mode_of("graph"), "graph")
    assert PyGExplainer(explainer=explainer).fit(open_inputs(**graphs.arguments).predictor, 0).batched

    model, links = case("link").model, [(5, 400), (77, 78)]
    predictor = open_inputs(model, sparse_graph(800, 0, 100), Task(level="link"), targets=links).predictor
    explainer = pyg_explainer(model, explain.GNNExplainer(epochs=3), mode_of("link"), "link")
    cropped, whole = (
        PyGExplainer(explainer=explainer, crop=crop).fit(predictor, 0) for crop in (True, False)
    )
    asked = (
        predictor,
        predictor.scopes(Variants.clean(predictor.targets)),
        predictor.clean_labels[predictor.targets],
        0,
    )
    assert cropped.batched
    np.testing.assert_allclose(cropped.explain(*asked).scores, whole.explain(*asked).scores, atol=1e-6)


@pytest.mark.parametrize("name", ["graph", "graph regression"])
def test_captum_equals_its_direct_call(name):
    given = case(name)
    explainer = pyg_explainer(given.model, explain.CaptumExplainer("InputXGradient"), mode_of(name), "graph")
    graph, (readout, _) = given.graph_of(4), given.readout(4)
    found = gxbench.explain(**given.arguments, target=4, explainer=explainer)
    assert_scores(found, graph, explainer(graph.x, graph.edge_index, **readout).edge_mask)


def test_pygs_pgexplainer_is_trained_on_graphs():
    given = case("graph")
    explainer = pyg_explainer(given.model, explain.PGExplainer(2), mode_of("graph"), "graph", "phenomenon")
    predictor = open_inputs(**given.arguments).predictor
    fitted = PyGExplainer(explainer=explainer, fit_nodes=3).fit(predictor, 0)
    assert (explainer.algorithm._curr_epoch, fitted.explainer.algorithm._curr_epoch) == (-1, 1)
    graph, (readout, _) = given.graph_of(4), given.readout(4)
    found = gxbench.explain(**given.arguments, target=4, explainer=fitted)
    fitted.explainer.model = copy.deepcopy(given.model)
    direct = fitted.explainer(graph.x, graph.edge_index, target=predictor.clean_labels[[4]], **readout)
    assert_scores(found, graph, direct.edge_mask)


class Recommender(Movies):
    def forward(self, x_dict, edge_index_dict, edge_label_index):
        for layer in self.layers:
            x_dict = {name: h.tanh() for name, h in layer(x_dict, edge_index_dict).items()}
        return (x_dict["movie"][edge_label_index[0]] * x_dict["actor"][edge_label_index[1]]).sum(1)


def test_a_pyg_explainer_for_a_heterogeneous_link_equals_its_direct_call():
    data, stars = movies()[1], ("movie", "stars", "actor")
    with seeded_globals(0):
        model = Recommender(data, traced=False).eval()
    explainer = pyg_explainer(model, explain.CaptumExplainer("InputXGradient"), "regression", "link")
    found = gxbench.explain(
        model, data, (7, 2), explainer, task=Task(level="link", edge_type=stars, regression=True)
    )
    explainer.model = Asked(explainer.model, torch.tensor([[7], [2]]))
    masks = explainer(data.x_dict, data.edge_index_dict).collect("edge_mask")
    assert found.score.std() > 0
    assert found.score.sum() == pytest.approx(sum(mask.sum().item() for mask in masks.values()) / 2, abs=1e-6)


class Asked(nn.Module):
    def __init__(self, model, links):
        super().__init__()
        self.model, self.links = model, links

    def forward(self, x_dict, edge_index_dict):
        return self.model(x_dict, edge_index_dict, self.links)


def sender_gradient(model, x, edge_index, target):
    output = model(x.requires_grad_(), edge_index)[target].max()
    return torch.autograd.grad(output, x)[0].sum(1)[edge_index[0]]


def with_its_link(model, x, edge_index, target, edge_label_index):
    return sender_gradient(lambda *given: model(*given, edge_label_index), x, edge_index, target)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("link", sender_gradient),
        ("link", with_its_link),
        ("graph", sender_gradient),
        ("node regression", sender_gradient),
    ],
)
def test_one_function_serves_every_level(name, function):
    given = case(name)
    target = given.targets[1]
    graph, (readout, row) = given.graph_of(target), given.readout(target)

    def by_hand(x, edge_index):
        return torch.atleast_2d(given.model(x, edge_index, **readout))

    expected = sender_gradient(by_hand, graph.x.clone(), graph.edge_index, row)
    assert_scores(gxbench.explain(**given.arguments, target=target, explainer=function), graph, expected)


class Weighted(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = GCNConv(3, 2)

    def forward(self, x, edge_index, batch, edge_weight=None):
        return global_add_pool(self.conv(x, edge_index, edge_weight).tanh(), batch)


def test_a_function_may_pass_weights_that_the_graphs_lack_and_is_audited_as_grad_is():
    def edge_gradient(model, x, edge_index, target):
        weights = torch.ones(edge_index.shape[1], requires_grad=True)
        return torch.autograd.grad(model(x, edge_index, edge_weight=weights)[target].max(), weights)[0]

    with seeded_globals(0):
        model = Weighted().eval()
    theirs, ours = (
        gxbench.audit(model, case("graph").data, explainer, "flip", 2, "paper", [0, 4], sanity=None)
        for explainer in (FunctionExplainer(function=edge_gradient, signed=True), "grad")
    )
    assert len(ours.flips)
    np.testing.assert_allclose(theirs.edges.score, ours.edges.score, atol=1e-5)


class GradExplainer:
    """As GraphXAI's class of this name explains a graph."""

    def __init__(self, model):
        self.model = model

    def get_explanation_graph(self, x, edge_index, label, forward_kwargs=None):
        nn.functional.cross_entropy(self.model(x.requires_grad_(), edge_index), label).backward()
        return SimpleNamespace(edge_imp=None, node_imp=x.grad.sum(1))


def test_graphxai_explains_a_graph():
    given = case("graph")
    graph = Batch.from_data_list([given.data[4]])
    output = given.model(graph.x.requires_grad_(), graph.edge_index, graph.batch)
    expected = torch.autograd.grad(output.log_softmax(1).max(), graph.x)[0].sum(1)
    found = gxbench.explain(**given.arguments, target=4, explainer=GraphXAIExplainer(build=GradExplainer))
    assert_scores(found, graph, expected[graph.edge_index[0]])


class PGExplainer(GradExplainer):
    train_explanation_model = None


def gnnexplainer(mode, level, **masks):
    return pyg_explainer(LinkModel(), explain.GNNExplainer(), mode, level, **masks)


@pytest.mark.parametrize(
    ("name", "explainer", "reason"),
    [
        ("link", GraphXAIExplainer(build=GradExplainer), "cannot explain a link-level model"),
        ("graph regression", GraphXAIExplainer(build=GradExplainer), "cannot explain a regression"),
        ("graph", GraphXAIExplainer(build=PGExplainer), "cannot be trained for a graph-level model"),
        ("link", gnnexplainer("binary_classification", "node"), "task_level='node'.*PyG calls 'edge'"),
        ("graph", gnnexplainer("regression", "graph"), "says regression, but the task is classification"),
        ("molecule", gnnexplainer(mode_of(""), "graph", node_mask_type="object"), "integer features"),
    ],
)
def test_what_cannot_work_is_refused_by_name(name, explainer, reason):
    given = case(name)
    with pytest.raises(InputError, match=reason):
        gxbench.explain(**given.arguments, target=given.targets[0], explainer=explainer)
