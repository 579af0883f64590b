"""Models are called as their users call them, and no edge data is dropped in silence."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from plain_oracle import PlainOracle, awkward_graph, tidy_graph
from torch import nn
from torch_geometric import explain
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import to_torch_csr_tensor
from zoo import calibrated_once

import gxbench
from gxbench import InputError
from gxbench.attacks.gxattack import GXAttack
from gxbench.auditing.inputs import open_inputs
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.pgm import PGMExplainer
from gxbench.explainers.subgraphx import SubgraphX
from gxbench.graph.graph import Variants
from gxbench.report.rerun import rerun_command
from gxbench.support.seeds import seeded_globals

pytestmark = [pytest.mark.filterwarnings("ignore:Sparse"), pytest.mark.usefixtures("no_searched_levels")]
TARGETS = [0, 7, 16]
CONFIG = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
EXPLAINERS = [
    *("grad", "ig", "guidedbp", "gradcam", GNNExplainer(epochs=2), PGExplainer(epochs=1, fit_nodes=4)),
    *(PGMExplainer(samples=10), SubgraphX(rollouts=1, samples=4, children=2)),
]


class Body(nn.Module):
    def __init__(self, layer=pyg.GCNConv, inputs=4):
        super().__init__()
        with seeded_globals(0):
            self.first, self.second, self.table = layer(inputs, 8), layer(8, 3), nn.Embedding(5, 4)
        self.eval()

    def hidden(self, x, *edges, **named):
        return self.first(x, *edges, **named).tanh()

    def scores(self, x, *edges, **named):
        return 3 * self.second(self.hidden(x, *edges, **named), *edges, **named)

    def forward(self, x, edge_index):
        return self.scores(x, edge_index)


def relational(*widths):
    return pyg.RGCNConv(*widths, 3)


class TakesTheGraph(Body):
    def forward(self, batch, verbose=False):
        return self.scores(batch.x + batch.pos.sum(1, keepdim=True), batch.edge_index, batch.cost)


class OtherNames(Body):
    def forward(self, features, arcs, *, cost):
        return self.scores(features, arcs, cost)


class OtherOrder(Body):
    def forward(self, edge_index, pos, x, batch):
        return self.scores(x + pos[:, :1] + batch[:, None], edge_index)


class Relations(Body):
    def forward(self, x, edge_index, edge_type):
        return self.scores(x, edge_index, edge_type)


class Keywords(Body):
    def forward(self, *inputs, **more):
        return self.scores(*inputs, **more)


class HiddenFirst(Body):
    def forward(self, x, edge_index):
        hidden = self.hidden(x, edge_index)
        return hidden, self.second(hidden, edge_index), hidden.mean()


class Named(Body):
    def forward(self, x, edge_index):
        return {"embedding": self.hidden(x, edge_index), "logits": self.scores(x, edge_index)}


class Categories(Body):
    def forward(self, x, edge_index):
        return self.scores(self.table(x).view(len(x), -1, 4).sum(1), edge_index)


class Sparse(Body):
    def forward(self, x, adj_t):
        assert adj_t.layout != torch.strided or self.first.explain
        return self.scores(x, adj_t)


class InPlace(Body):
    def forward(self, x, edge_index):
        return self.scores(x.mul_(2), edge_index)


class ReturnsALoss(Body):
    def forward(self, x, edge_index, y=None):
        scores = self.scores(x, edge_index)
        return scores if y is None else nn.functional.cross_entropy(scores, y)


def graph(*names, base=tidy_graph):
    data = base()
    ends = data.edge_index.sum(0)
    weights = ends % 4 + 0.5
    offered = {
        **dict.fromkeys(("cost", "edge_weight"), weights),
        "edge_attr": nn.functional.one_hot(ends % 5 // 2).float(),
        "edge_type": ends % 5 // 2,
        "pos": data.x[:, :2] ** 2,
        "y": torch.arange(data.num_nodes) % 3,
    }
    return data.update({name: offered[name] for name in names})


def with_x(x):
    return graph().update({"x": x})


def as_matrix(data):
    return ToSparseTensor()(data.clone())


def usual(model, data):
    return model(data.x, data.edge_index)


def sparse_call(model, data):
    return model(data.x, as_matrix(data).adj_t)


# The model, its graph, and the user's own call.
CONVENTIONS = {
    "graph": (TakesTheGraph(), graph("pos", "cost", "y"), lambda model, data: model(data)),
    "other names": (OtherNames(), graph("cost"), lambda m, d: m(d.x, d.edge_index, cost=d.cost)),
    "other order": (OtherOrder(), graph("pos"), lambda m, d: m(d.edge_index, d.pos, d.x, torch.zeros(26))),
    "relations": (Relations(relational), graph("edge_type"), lambda m, d: m(d.x, d.edge_index, d.edge_type)),
    "keywords": (
        Keywords(),
        graph("edge_weight", "edge_attr", "pos"),
        lambda m, d: m(d.x, d.edge_index, edge_weight=d.edge_weight),
    ),
    "keywords that lead nowhere": (Keywords(pyg.SAGEConv), graph("edge_weight"), usual),
    "tuple": (HiddenFirst(), graph(), lambda m, d: usual(m, d)[1]),
    "dict": (Named(), graph(), lambda m, d: usual(m, d)["logits"]),
    "integer columns": (Categories(), with_x(torch.arange(52).view(26, 2) ** 2 % 5), usual),
    "one category": (Categories(), with_x(torch.arange(26) % 5), usual),
    "in place": (InPlace(), graph(), usual),
    "optional labels": (ReturnsALoss(), graph("y"), usual),
    "weighted self-loops": (
        Keywords(),
        graph("edge_weight", base=awkward_graph),
        lambda m, d: m(d.x, d.edge_index, d.edge_weight),
    ),
}


def audit(model, data, explainer="grad", attack="local", **options):
    return gxbench.audit(model, data, explainer, attack, 2, "paper", TARGETS, **{"sanity": None} | options)


def scores(model, data, explainer="grad", **options):
    return gxbench.explain(model, data, 7, explainer, **options).sort_values(["u", "v"], ignore_index=True)


@pytest.mark.parametrize("name", CONVENTIONS)
def test_an_audit_reports_what_the_users_own_call_gives(name):
    model, data, call = CONVENTIONS[name]
    before = data.clone()
    report = audit(model, data, attack=GXAttack(steps=3, start=0.2), sanity="mprt")
    PlainOracle(model, data, report, call).assert_figures()
    assert "add" in set(report.flips.action)
    assert report.targets.sanity.notna().any()
    assert all(torch.equal(data[key], before[key]) for key in data.keys())  # noqa: SIM118


@pytest.mark.parametrize("name", CONVENTIONS)
def test_a_function_explainer_and_another_process_get_the_same_model(name):
    model, data, call = CONVENTIONS[name]
    expected = call(model, data.clone()).detach()

    def explainer(given, x, edge_index, target):
        torch.testing.assert_close(given(x, edge_index).detach(), expected)
        assert given.first.in_channels == 4
        return edge_index.sum(0)

    with calibrated_once():
        assert scores(model, data, explainer).score.nunique() > 1
        predictor = open_inputs(model, data).predictor
    assert predictor.relaxes
    torch.testing.assert_close(pickle.loads(pickle.dumps(predictor)).clean_output, expected)


@pytest.mark.parametrize("name", ["graph", "one category", "tuple"])
def test_every_kind_of_explainer_works(name):
    model, data, _ = CONVENTIONS[name]
    masks = explain.Explainer(model, explain.GNNExplainer(2), "model", CONFIG, edge_mask_type="object")
    with calibrated_once():
        for explainer in (*EXPLAINERS, masks):
            assert np.isfinite(scores(model, data, explainer).score).all()


def test_call_is_taken_everywhere_and_recorded():
    model, data, plain = OtherNames(), graph("edge_weight"), Keywords()

    def call(model, data):
        return model(data.x, data.edge_index, cost=data.edge_weight)

    pd.testing.assert_frame_equal(scores(model, data, call=call), scores(plain, data))
    for function in (gxbench.sanity, gxbench.sanity_curves):
        found, expected = (
            function(*each, "grad", "mprt", TARGETS, call=how)
            for *each, how in [(model, data, call), (plain, data, None)]
        )
        pd.testing.assert_frame_equal(found, expected)
    gxbench.check_explainer("grad", model, data, call=call)
    report = audit(model, data, call=call)
    PlainOracle(model, data, report, call).assert_figures()
    assert "call=your_call" in rerun_command(report.settings, TARGETS)
    assert "call=" not in rerun_command(audit(plain, data).settings, TARGETS)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("layer", [pyg.GCNConv, pyg.GraphConv])
def test_a_sparse_adjacency_is_the_graph_that_it_holds(layer, weighted):
    data = graph(*["edge_weight"] * weighted)
    model, dense, sparse = Sparse(layer), Keywords(layer), as_matrix(data)
    explainers = "ig", GNNExplainer(epochs=3), PGExplainer(epochs=1, fit_nodes=4)
    with calibrated_once():
        found = [scores(model, sparse, explainer) for explainer in explainers]
    with calibrated_once():
        expected = [scores(dense, data, explainer) for explainer in explainers]
    np.testing.assert_allclose(found, expected, atol=1e-4)
    both = sparse.clone().update({"edge_index": data.edge_index})
    report = audit(model, both, attack=GXAttack(steps=3, start=0.2))
    report.settings["edge_fill"] = {"edge_weight": report.settings["edge_fill"]["adj_t"]} if weighted else {}
    PlainOracle(model, data, report, sparse_call).assert_figures()
    assert "edge_index" not in sparse


def test_pygs_masks_fit_a_sparse_adjacency_or_are_refused():
    model, data = Sparse(), graph()
    masks = explain.Explainer(
        model, explain.CaptumExplainer("InputXGradient"), "model", CONFIG, None, "object"
    )
    np.testing.assert_allclose(scores(model, as_matrix(data), masks), scores(Body(), data, masks), atol=1e-5)
    with pytest.raises(InputError, match="sparse adj_t with weights"):
        scores(model, as_matrix(graph("edge_weight")), masks)


class Typed(nn.Module):
    def __init__(self):
        super().__init__()
        with seeded_globals(0):
            self.table = nn.Embedding(5, 4)
            self.conv = pyg.HeteroConv({kind: pyg.GraphConv(4, 3) for kind in typed_graph().edge_types})

    def scores(self, x_dict, *edges, **named):
        return self.conv(x_dict | {"shop": self.table(x_dict["shop"])}, *edges, **named)

    def forward(self, x_dict, edge_index_dict, edge_weight_dict=None):
        return self.scores(x_dict, edge_index_dict, edge_weight_dict=edge_weight_dict or {}), None


class TypedGraph(Typed):
    def forward(self, data):
        return self.scores(data.x_dict, data.edge_index_dict, edge_weight_dict=data.edge_weight_dict)


class TypedKeywords(Typed):
    def forward(self, x, edge_index, **more):
        return self.scores(x, edge_index, **more)


def typed_graph(name="edge_weight"):
    data, plain = HeteroData(), graph("edge_weight", "y")
    data["shop"].x, data["item"].x, data["item"].y = torch.arange(26) % 5, plain.x, plain.y
    for kind, columns in ((("item", "by", "shop"), slice(9)), (("shop", "has", "item"), slice(40))):
        data[kind].edge_index, data[kind][name] = plain.edge_index[:, columns], plain.edge_weight[columns]
    data["item", "like", "item"].edge_index = plain.edge_index[:, ::2]
    return data


@pytest.mark.parametrize("kind", [Typed, TypedGraph, TypedKeywords])
def test_a_heterogeneous_graphs_weights_follow_its_edits(kind):
    model, data = kind(), typed_graph()
    report = audit(model, data, sanity=gxbench.SmoothMPRT(samples=2))
    assert report.flips.query("action == 'add' and relation == 'has'").size
    PlainOracle(
        model, data, report, lambda model, data: TypedGraph.forward(model, data)["item"]
    ).assert_figures()


@pytest.mark.parametrize("explainer", ["ig", GNNExplainer(epochs=3)], ids=["ig", "gnnexplainer"])
def test_a_heterogeneous_graphs_sparse_matrices_are_the_graph_that_they_hold(explainer):
    class TypedSparse(Typed):
        def forward(self, x_dict, adj_t_dict):
            return self.scores(x_dict, adj_t_dict)

    found, expected = (
        gxbench.explain(model, data, 7, explainer).sort_values(["relation", "u", "v"]).score
        for model, data in ((TypedSparse(), as_matrix(typed_graph())), (Typed(), typed_graph()))
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_models_that_pyg_generates_get_their_weights():
    body, typed = Keywords(pyg.GraphConv), typed_graph()
    steps = [(layer, "x, edge_index, edge_weight -> x") for layer in (body.first, body.second)]
    chained = pyg.Sequential("x, edge_index, edge_weight", [steps[0], nn.Tanh(), steps[1]])
    data = graph("edge_weight")
    np.testing.assert_allclose(3 * scores(chained, data).score, scores(body, data).score, atol=1e-5)

    typed["shop"].x = typed["item"].x.flip(0)
    typed["item", "like", "item"].edge_weight = data.edge_weight[::2]
    with seeded_globals(0):
        model = pyg.to_hetero(chained, typed.metadata()).eval()
    PlainOracle(
        model,
        typed,
        audit(model, typed),
        lambda m, d: m(d.x_dict, d.edge_index_dict, d.edge_weight_dict)["item"],
    ).assert_figures()


class Weights(Body):
    def forward(self, x, edge_index, weights=None):
        return self.scores(x, edge_index, weights)


class Twins(Body):
    def forward(self, x, edge_index):
        return self.scores(x, edge_index), self.scores(-x, edge_index)


class OwnEdges(Body):
    def forward(self, x, edge_index):
        return self.scores(x, tidy_graph().edge_index)


def one_column():
    return graph().update({"edge_attr": graph("cost").cost})


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (Weights(), graph("edge_weight"), r"model\(data.x, data.edge_index, weights=data.edge_weight\)"),
        (Keywords(), graph("cost"), r"edge_weight=data.cost\)"),
        (Keywords(), one_column(), r"edge_weight=data.edge_attr\)"),
        (pyg.GCN(4, 8, 2, 3), one_column(), r"data.edge_index, edge_weight=data.edge_attr\)"),
        (pyg.GAT(4, 8, 2, 3, edge_dim=1), graph("edge_weight"), r"edge_attr=data.edge_weight\)"),
        (Typed(), typed_graph("cost"), r"data.edge_index_dict, edge_weight_dict=data.cost_dict\)"),
        (OtherNames(), graph("edge_weight"), r"needs cost.*cost=data.edge_weight\)"),
        (Sparse(), graph("edge_weight"), "adj_t.*edge_weight"),
        (Twins(), graph(), r"2 tensors.*data.edge_index\)\[0\]"),
        (OwnEdges(), graph(), "edges of its own"),
        (Body(pyg.SAGEConv, -1), graph(), "lazy layers.*run it once"),
        (torch.jit.script(pyg.GCN(4, 8, 2, 3)), graph(), "TorchScript.*load_state_dict"),
        (
            Sparse(),
            graph().update({"adj_t": to_torch_csr_tensor(torch.tensor([[0], [1]]), size=26)}),
            "different edges",
        ),
    ],
)
def test_what_is_unclear_or_cannot_work_gets_one_line_that_says_what_to_do(model, data, message):
    with pytest.raises(InputError, match=message) as error:
        scores(model, data)
    assert "\n" not in str(error.value)


def test_edge_data_that_the_model_cannot_take_is_no_error():
    for model in (pyg.GraphSAGE(4, 8, 2, 3), pyg.GCN(4, 8, 2, 3), Weights()):
        np.testing.assert_allclose(
            scores(model, graph("edge_attr", "edge_type")), scores(model, graph()), atol=1e-6
        )


def test_an_added_edge_gets_a_category_that_exists():
    data = graph("edge_type", "edge_attr", "cost", "pos")
    data.edge_attr = torch.cat([data.edge_attr, data.cost[:, None]], 1)
    fills, commonest = audit(TakesTheGraph(), data).settings["edge_fill"], int(data.edge_type.mode().values)
    assert fills["edge_type"] == commonest
    assert fills["edge_attr"] == pytest.approx([*np.eye(3)[commonest], float(data.cost.mean())])
    with pytest.raises(InputError, match="edge_type holds whole numbers"):
        audit(TakesTheGraph(), data, edge_fill={"edge_type": 0.5})


def test_as_many_arcs_as_nodes_do_not_confuse_their_attributes():
    nodes = torch.arange(26)
    data = graph("pos").update(
        {"edge_index": torch.stack([nodes, nodes.roll(1)]), "edge_weight": nodes + 1.0}
    )

    def call(model, data):
        return model(data.x + data.pos[:, :1], data.edge_index, data.edge_weight)

    PlainOracle(Keywords(), data, audit(Keywords(), data, call=call), call).assert_figures()


def test_a_norm_over_each_graph_of_a_batch_keeps_its_batch():
    with seeded_globals(0):
        model = pyg.GCN(4, 8, 2, 3, norm="graph_norm").eval()
    batch = Batch.from_data_list([tidy_graph(), tidy_graph().update({"x": tidy_graph().x + 2})])
    data = Data(batch.x, batch.edge_index, batch=batch.batch)
    PlainOracle(
        model, data, audit(model, batch), lambda m, d: m(d.x, d.edge_index, batch=d.batch)
    ).assert_figures()


def test_compiled_and_wrapped_models_are_the_model_inside():
    model, data = Body(), graph()
    whole, part, method, forward = (copy.deepcopy(model) for _ in range(4))
    part.first = torch.compile(part.first, backend="eager")
    method.compile(backend="eager")
    forward.forward = torch.compile(forward.forward, backend="eager")
    for each in (torch.compile(whole, backend="eager"), part, method, forward, nn.DataParallel(model)):
        assert scores(each, data).equals(scores(model, data))
    assert "_orig_mod" in part.first._modules


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("layer", [pyg.GCNConv, pyg.SAGEConv, pyg.GATConv])
def test_half_precision_reports_the_half_precision_models_outputs(layer, dtype):
    model, data = Body(layer).to(dtype), with_x(graph().x.to(dtype))
    single = scores(Body(layer), graph(), "ig")
    with calibrated_once():
        report = audit(model, data, attack=GXAttack(steps=3, start=0.2), sanity="mprt")
        PlainOracle(model, data, report, usual).assert_figures(2 * torch.finfo(dtype).eps)
        np.testing.assert_allclose(scores(model, data, "ig"), single, atol=0.03)
        for explainer in EXPLAINERS:
            assert np.isfinite(scores(model, data, explainer).score).all()
    gxbench.check_explainer("grad", model, data)


@pytest.mark.parametrize("name", ["one category", "half"])
def test_smprt_works_where_features_cannot_take_exact_noise(name):
    model, data, _ = CONVENTIONS.get(name, (Body().bfloat16(), with_x(graph().x.bfloat16()), None))
    table = gxbench.sanity(model, data, "grad", gxbench.SmoothMPRT(samples=3), TARGETS)
    assert (table.status == "ok").all()
    assert table.score.mean() < 0.9


def test_a_lazy_layer_that_never_runs_is_no_obstacle():
    model = Body()
    model.unused = pyg.Linear(-1, 2)
    report = audit(model, graph(), sanity="mprt")
    assert report.targets.equals(audit(Body(), graph(), sanity="mprt").targets)
    predictor = open_inputs(model, graph()).predictor
    assert predictor.held_to(Variants.clean(predictor.nodes)) is predictor
