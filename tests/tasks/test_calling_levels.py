"""The ways in which link and graph models are written, and the models that are taken for what they are not."""

import numpy as np
import pytest
import torch
from level_oracle import Encoder, GraphModel, LinkModel, case, items_of, small_graphs, sparse_graph
from pydantic import ValidationError
from torch import nn
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset
from torch_geometric.nn import GAE, HeteroConv, SAGEConv, SAGPooling, global_add_pool
from torch_geometric.nn.aggr import Set2Set

import gxbench
from gxbench import InputError, Task
from gxbench.auditing.inputs import open_inputs

LINK = Task(level="link")


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class NoBatch(Encoder):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).mean(0)


class AcrossTheBatch(GraphModel):
    def forward(self, x, edge_index, batch):
        return super().forward(x - x.mean(0), edge_index, batch)


class DropsNodes(Encoder):
    def __init__(self):
        super().__init__()
        self.pool, self.last, self.readout = SAGPooling(6, 0.7), SAGEConv(6, 2), Set2Set(2, 2)

    def forward(self, x, edge_index, batch=None):
        x, edge_index, _, batch, *_ = self.pool(super().forward(x, edge_index), edge_index, batch=batch)
        return self.readout(self.last(x, edge_index), batch)


class ReadsTheGraphsOwn(GraphModel):
    def forward(self, x, edge_index, batch, temperature):
        return super().forward(x, edge_index, batch) * temperature


@pytest.mark.parametrize("kind", [NoBatch, AcrossTheBatch, DropsNodes, ReadsTheGraphsOwn])
def test_a_graph_gets_the_output_that_it_gets_alone(kind):
    model, graphs = kind().eval(), small_graphs(4)
    for number, graph in enumerate(graphs):
        graph.temperature = torch.tensor([[1.0 + number, 2.0]])

    def plain(graph, stays=slice(None)):
        given = {"batch": torch.zeros(len(graph.x), dtype=torch.long), "temperature": graph.temperature}
        names = model.forward.__code__.co_varnames
        given = {name: value for name, value in given.items() if name in names}
        return model(graph.x, graph.edge_index[:, stays], **given).detach().flatten()

    def log_odds(output, label):
        return output[label] - output[torch.arange(len(output)) != label].logsumexp(0)

    table = gxbench.explain_many(model, graphs, [1, 3], "occlusion")
    for row in table.itertuples():
        graph = graphs[row.target]
        stays, label = (
            ~torch.isin(graph.edge_index, torch.tensor([row.u, row.v])).all(0),
            plain(graph).argmax(),
        )
        fall = log_odds(plain(graph), label) - log_odds(plain(graph, stays), label)
        assert row.score == pytest.approx(fall.item(), abs=1e-4)
    assert gxbench.explain(model, graphs, 1, "gradcam").score.notna().all()


def test_a_dataset_a_batch_and_one_graph_equal_the_list():
    model, graphs, dataset = case("graph").model, small_graphs(3), InMemoryDataset()
    dataset._data, dataset.slices = dataset.collate(graphs)
    expected, task = gxbench.explain(model, graphs, 0, "grad"), Task(level="graph")
    for data in (dataset, Batch.from_data_list(graphs), graphs[0]):
        assert np.allclose(gxbench.explain(model, data, 0, "grad", task=task), expected, atol=1e-5)


class Parts(nn.Module):
    def __init__(self, encoder):
        super().__init__()
        self.body = encoder

    def score(self, z, pairs):
        return (z[pairs[0]] * z[pairs[1]]).sum(1)


class OtherName(Parts):
    def forward(self, x, edge_index, pairs):
        return self.score(self.body(x, edge_index), pairs)


def test_every_way_to_name_a_link_model_gives_its_output():
    encoder, data = Encoder().eval(), sparse_graph(12, 0)
    ways = [
        (encoder, Task(level="link", decoder="dot"), None),
        (Parts(encoder), Task(level="link", encoder="body", decoder="score"), None),
        (OtherName(encoder), LINK, None),
        (
            Parts(encoder),
            LINK,
            lambda model, data: model.score(model.body(data.x, data.edge_index), data.edge_label_index),
        ),
        (GAE(encoder), None, None),
    ]
    z = encoder(data.x, data.edge_index).detach()  # after GAE has reset its weights
    for model, task, call in ways:
        predictor = open_inputs(model, data, task, call=call, targets=[(3, 8)]).predictor
        expected = (z[3] @ z[8]).sigmoid() if isinstance(model, GAE) else z[3] @ z[8]
        assert predictor.clean_output[predictor.targets].item() == pytest.approx(expected.item(), abs=1e-5)


def test_links_come_from_the_targets_or_the_labelled_links_or_the_edges():
    model, data = case("link").model, sparse_graph(12, 0)

    def links(targets):
        table = gxbench.sanity(model, data, "grad", "mprt", targets)
        return table[["target", "source", "destination"]].to_numpy().tolist()

    assert links([0]) == [[0, 0, 1]]
    data.edge_label_index, data.node_ids = torch.tensor([[4, 9], [1, 2]]), list(range(100, 112))
    assert links(None) == links(torch.tensor([[104, 101], [109, 102]])) == [[0, 104, 101], [1, 109, 102]]
    assert links([False, True]) == [[1, 109, 102]]


RATES, RATED = ("user", "rates", "film"), ("film", "rated by", "user")


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = HeteroConv({RATES: SAGEConv((2, 3), 4), RATED: SAGEConv((3, 2), 4)})

    def forward(self, x_dict, edge_index_dict, edge_label_index):
        z = self.conv(x_dict, edge_index_dict)
        return 4 * (z["film"][edge_label_index[0]] * z["user"][edge_label_index[1]]).sum(1)


def test_links_between_types_are_borne_out(no_searched_levels):
    model, data, links = Recommender().eval(), HeteroData(), [(5, 1), (0, 0), (2, 7)]
    data["user"].x, data["film"].x = torch.randn(9, 2), torch.randn(7, 3)
    data[RATES].edge_index = ((torch.rand(9, 7) < 0.25) | torch.eye(9, 7, dtype=bool)).nonzero().T
    data[RATED].edge_index = data[RATES].edge_index.flip(0)
    with pytest.raises(InputError, match="which edge type"):
        gxbench.explain(model, data, links[0], "grad")
    task = Task(level="link", edge_type=RATED)
    report = gxbench.audit(model, data, "grad", "loss", 2, "paper", links, task=task, sanity="mprt")
    held = set(map(tuple, data[RATES].edge_index.T.tolist()))
    assert report.settings["links_in_graph"] == sum(link[::-1] in held for link in links) > 0
    assert len(report.flips) and set(report.flips.u_type) == {"user"}
    for row, link in zip(report.targets.itertuples(), links, strict=True):
        flips = report.flips[report.flips.target == row.target]
        edges = torch.tensor(sorted(held ^ set(zip(flips.u, flips.v, strict=True)))).T
        output = (
            model(data.x_dict, {RATES: edges, RATED: edges.flip(0)}, torch.tensor([link]).T).sigmoid().item()
        )
        assert (row.source, row.destination) == link
        assert row.prob_attacked == pytest.approx(output if row.label_clean else 1 - output, abs=1e-5)


class Broadcasts(Encoder):
    def forward(self, x, edge_index, batch):
        return global_add_pool(super().forward(x, edge_index), batch)[batch]


def labelled():
    return sparse_graph(12, 0).update({"y": torch.arange(12) % 3})


def changed(**values):
    return [sparse_graph(5, 0), sparse_graph(5, 1).update(values)]


@pytest.mark.parametrize(
    ("kind", "data", "target", "task", "message"),
    [
        (Encoder, labelled(), 0, None, "6 numbers for each node but y has 3 classes, like an embedding"),
        (Broadcasts, labelled(), 0, None, "all nodes of a graph one output"),
        (Broadcasts, Batch.from_data_list(small_graphs(3)), 0, None, "all nodes of a graph one output"),
        (Broadcasts, small_graphs(2), 0, None, "must pool its nodes"),
        (Encoder, labelled(), (0, 1), LINK, "takes no edge_label_index"),
        (Encoder, labelled(), (0, 1), Task(level="link", decoder="head"), "no method or submodule 'head'"),
        (LinkModel, labelled(), (3, 3), None, "joins a node to itself"),
        (LinkModel, labelled(), (3, 12), None, "12 is out of range"),
        (LinkModel, labelled(), (3, 4, 5), None, "must be a pair"),
        (LinkModel, small_graphs(2), (0, 1), LINK, "audited on one graph"),
        (GraphModel, small_graphs(2), 2, None, "the graphs are 0 to 1"),
        (GraphModel, [], 0, None, "empty"),
        (GraphModel, [Data(), 3], 0, None, "graph 0 needs features"),
        (GraphModel, changed(x=torch.ones(5, 4)), 0, None, r"graph 1: x has .* shape \[4\]"),
        (
            GraphModel,
            changed(edge_index=torch.tensor([[0], [5]])),
            0,
            None,
            "graph 1: edge_index names a node",
        ),
        (GraphModel, small_graphs(2), 0, Task(regression=True), "one output, but the model gives 2"),
    ],
)
def test_what_cannot_be_explained_is_refused_with_its_cause(kind, data, target, task, message):
    with pytest.raises(InputError, match=message):
        gxbench.explain(kind(), data, target, "grad", task=task)


def test_class_scores_can_be_vouched_for():
    assert items_of(gxbench.explain(Encoder(), labelled(), 0, "grad", task=Task(output="logits")))


def test_a_classifier_is_not_refused_because_the_list_lacks_classes():
    model, graphs = GraphModel(outputs=6).eval(), small_graphs(3)
    model.head.bias.data[1] = 10
    assert items_of(
        gxbench.explain(model, [each.update({"y": torch.tensor([1])}) for each in graphs], 0, "grad")
    )


@pytest.mark.parametrize(("labels", "regression"), [([0, 1, 1], False), ([1, 3, 5], True)])
def test_ratings_mean_regression(labels, regression):
    data = sparse_graph(12, 0)
    data.edge_label_index, data.edge_label = torch.tensor([[0, 1, 2], [5, 6, 7]]), torch.tensor(labels)
    assert open_inputs(case("link").model, data).predictor.task.regression == regression


@pytest.mark.parametrize(
    "settings",
    [{"regression": False, "tolerance": 1.0}, {"regression": True, "threshold": 0.2}, {"decoder": "dot"}],
)
def test_a_task_that_contradicts_itself_is_refused(settings):
    with pytest.raises(ValidationError):
        Task(**settings)
