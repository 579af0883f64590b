"""A model of each layer in `torch_geometric.nn.conv`, held to the plain model on whole, really edited graphs."""

import inspect
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from plain_oracle import PlainOracle, awkward_graph, tidy_graph
from torch import nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import conv
from zoo import calibrated_once

import gxbench
from gxbench.auditing.inputs import open_inputs
from gxbench.core.ragged import Ragged
from gxbench.engine.crops.program import GeneralProgram
from gxbench.graph.graph import Variants
from gxbench.support.seeds import seeded_globals

pytestmark = pytest.mark.usefixtures("no_searched_levels")
WIDTH, RELATIONS = 4, 2
METADATA = (
    ["paper", "author"],
    [("paper", "cites", "paper"), ("author", "writes", "paper"), ("paper", "by", "author")],
)


def mlp(inputs, outputs=WIDTH):
    return nn.Sequential(nn.Linear(inputs, outputs), nn.Tanh())


# What a layer needs besides its two widths.
SETTINGS = {
    "ChebConv": {"K": 2},
    "FusedGATConv": {"in_channels": WIDTH, "out_channels": WIDTH, "add_self_loops": False},
    "TAGConv": {"K": 1},
    "GatedGraphConv": {"num_layers": 1},
    "SSGConv": {"alpha": 0.2},
    "APPNP": {"K": 1, "alpha": 0.2},
    "GCN2Conv": {"alpha": 0.2},
    "MixHopConv": {"out_channels": 2, "powers": [0, 1]},
    "GINConv": {"nn": lambda: mlp(WIDTH)},
    "GINEConv": {"nn": lambda: mlp(WIDTH), "edge_dim": 2},
    "EdgeConv": {"nn": lambda: mlp(2 * WIDTH)},
    "DynamicEdgeConv": {"nn": lambda: mlp(2 * WIDTH), "k": 2},
    "NNConv": {"nn": lambda: mlp(2, WIDTH**2)},
    "GATv2Conv": {"edge_dim": 2},
    "TransformerConv": {"edge_dim": 2},
    "CGConv": {"dim": 2},
    "GMMConv": {"dim": 2, "kernel_size": 2},
    "SplineConv": {"dim": 2, "kernel_size": 2},
    "XConv": {"dim": 3, "kernel_size": 2},
    "GravNetConv": {"space_dimensions": 2, "propagate_dimensions": 2, "k": 2},
    "PANConv": {"filter_size": 2},
    "PDNConv": {"edge_dim": 2, "hidden_channels": 4},
    "EGConv": {"num_heads": 2, "num_bases": 2},
    "SignedConv": {"out_channels": 2, "first_aggr": True},
    "FiLMConv": {"num_relations": RELATIONS},
    "PointNetConv": {"local_nn": lambda: mlp(WIDTH + 3)},
    "PPFConv": {"local_nn": lambda: mlp(WIDTH + 4)},
    "PointGNNConv": {
        "mlp_h": lambda: mlp(WIDTH, 3),
        "mlp_f": lambda: mlp(WIDTH + 3),
        "mlp_g": lambda: mlp(WIDTH),
    },
    "PNAConv": {
        "aggregators": ["mean", "max", "min", "var"],
        "scalers": ["identity", "amplification", "attenuation"],
        "deg": torch.tensor([1, 4, 6, 3, 1]),
    },
    "HEATConv": {
        "num_node_types": 2,
        "num_edge_types": RELATIONS,
        "edge_type_emb_dim": 2,
        "edge_dim": 2,
        "edge_attr_emb_dim": 2,
    },
    "GPSConv": {"conv": lambda: conv.SAGEConv(WIDTH, WIDTH)},
    "DirGNNConv": {"conv": lambda: conv.GCNConv(WIDTH, WIDTH)},
    "HeteroConv": {"convs": lambda: {kind: conv.GraphConv(WIDTH, WIDTH) for kind in METADATA[1]}},
}
USUAL = {
    "in_channels": WIDTH,
    "out_channels": WIDTH,
    "channels": WIDTH,
    "num_relations": RELATIONS,
    "metadata": METADATA,
}
BY_TYPE = ("HGTConv", "HANConv", "HeteroConv")
TAKE_EDGE_ATTR = (
    "GINEConv",
    "NNConv",
    "GATv2Conv",
    "TransformerConv",
    "CGConv",
    "GMMConv",
    "PDNConv",
    "HEATConv",
)
# Their scopes are too large to try every set of edges.
BOTH_WAYS = ("HypergraphConv", "DirGNNConv")
REFUSED = ("WLConv", "MeshCNNConv")
# Their gradients are differences between real removals.
NOT_RELAXED = ("MFConv",)
# No formulas over rows describe them.
ON_CROPS = (
    "GPSConv",
    "HANConv",
    "ChebConv",
    "DirGNNConv",
    "HypergraphConv",
    "MFConv",
    "HEATConv",
    "DNAConv",
    "PPFConv",
)


def new_layer(name):
    kind = getattr(conv, name)
    parameters = inspect.signature(kind.__init__).parameters
    given = {key: value for key, value in USUAL.items() if key in parameters} | SETTINGS.get(name, {})
    return kind(**{key: value() if inspect.isfunction(value) else value for key, value in given.items()})


class TwoLayers(nn.Module):
    def __init__(self, name):
        super().__init__()
        self.name, self.head = name, nn.Linear(WIDTH, 3)
        self.layers = nn.ModuleList(new_layer(name) for _ in range(2))

    def forward(self, data):
        if self.name in BY_TYPE:
            x = data.x_dict
            for layer in self.layers:
                x = {kind: rows.tanh() for kind, rows in layer(x, data.edge_index_dict).items()}
            return 3 * self.head(x["paper"])
        x, edges = data.x, data.edge_index
        if self.name == "WLConv":
            return self.head(data.x + self.layers[0](x.argmax(1), edges)[:, None] % 2)
        offered = {
            "x_0": x,
            "edge_index": edges,
            "hyperedge_index": edges,
            "num_edges": len(x),
            "pos_edge_index": edges[:, data.edge_type == 0],
            "neg_edge_index": edges[:, data.edge_type == 1],
            **{key: data[key] for key in ("pos", "normal", "edge_type", "node_type")},
            **({"edge_attr": data.edge_attr} if self.name in TAKE_EDGE_ATTR else {}),
        }
        for layer in self.layers:
            wanted = inspect.signature(layer.forward).parameters
            x = x[:, None] if self.name == "DNAConv" else x
            x = layer(x, **{key: value for key, value in offered.items() if key in wanted}).tanh()
        return 3 * self.head(x)


def graph_for(name, awkward):
    data = awkward_graph() if awkward else tidy_graph()
    if name == "MeshCNNConv":  # each node needs four neighbours
        nodes = torch.arange(data.num_nodes).repeat_interleave(4)
        data.edge_index = torch.stack([nodes, (nodes + torch.arange(len(nodes)) % 4 + 1) % data.num_nodes])
    generator, (source, sink) = torch.Generator().manual_seed(1), data.edge_index
    if name in BY_TYPE:
        typed, cites = HeteroData(), (source + sink) % 3 > 0
        typed["paper"].x, typed["paper"].y, typed["author"].x = (
            data.x,
            torch.arange(len(data.x)) % 3,
            data.x.flip(0),
        )
        typed[METADATA[1][0]].edge_index = data.edge_index[:, cites]
        typed[METADATA[1][1]].edge_index = data.edge_index[:, ~cites]
        typed[METADATA[1][2]].edge_index = data.edge_index[:, ~cites]
        return typed
    data.pos, data.normal = torch.randn(2, data.num_nodes, 3, generator=generator)
    data.node_type, data.edge_type = torch.arange(data.num_nodes) % 2, (source + sink) % RELATIONS
    data.edge_attr = (data.x[source, :2] + data.x[sink, :2]).sigmoid()
    return data


def model_of(name):
    """None if the layer needs a package or a GPU that is not here."""
    try:
        with seeded_globals(0), torch.no_grad():
            model = TwoLayers(name).eval()
            model(graph_for(name, False))
    except ImportError:
        return None
    return model


LAYERS = [name for name in conv.__all__ if name != "MessagePassing" and model_of(name) is not None]
SUPPORTED = [name for name in LAYERS if name not in REFUSED]


def test_nine_in_ten_layers_are_supported_and_the_docs_name_the_others():
    assert len(SUPPORTED) >= 0.9 * len(LAYERS) >= 45
    page = (Path(__file__).parents[1] / "docs/models.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in page for name in (*REFUSED, *NOT_RELAXED, *ON_CROPS))


@pytest.mark.parametrize("name", REFUSED)
def test_the_others_are_refused_by_name(name):
    with pytest.raises(gxbench.InputError, match=name):
        gxbench.explain(model_of(name), graph_for(name, False), 0, "grad")


@pytest.mark.parametrize("awkward", [False, True], ids=["tidy", "awkward"])
@pytest.mark.parametrize("name", SUPPORTED)
def test_figures_and_gradients_are_the_plain_models(name, awkward):
    model, data, targets = model_of(name), graph_for(name, awkward), [1, 7]
    target = targets[1]
    with calibrated_once():
        report = gxbench.audit(model, data, "grad", "local", 2, "paper", targets, sanity=None, workers=1)
        grad, ig = (gxbench.explain(model, data, target, explainer) for explainer in ("grad", "ig"))
        predictor = open_inputs(model, data).predictor
    oracle = PlainOracle(model, data, report)
    assert {"chance", "ceiling"} <= oracle.assert_figures() or name in BOTH_WAYS

    directions = np.where(
        oracle.directed | (ig.u == ig.v) & (ig.get("u_type", 0) == ig.get("v_type", 0)), 1, 2
    )
    whole = oracle.score(target, ig[:0])
    assert ig.score @ directions == pytest.approx(whole - oracle.score(target, ig), abs=0.02)

    assert predictor.relaxes == (name not in NOT_RELAXED)
    assert (predictor.incremental is None) == (name in ON_CROPS)
    directions = np.where(
        oracle.directed | (grad.u == grad.v) & (grad.get("u_type", 0) == grad.get("v_type", 0)), 1, 2
    )
    if predictor.relaxes:
        with default_dtype(torch.float64):  # some layers count degrees in it
            expected = np.sort(finite_differences(model, data, target))
        np.testing.assert_allclose(np.sort(grad.score * directions), expected, atol=2e-4, rtol=1e-3)
    else:
        expected = [whole - oracle.score(target, grad[row : row + 1]) for row in range(len(grad))]
        np.testing.assert_allclose(grad.score * directions, expected, atol=1e-5)


@contextmanager
def default_dtype(dtype):
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def finite_differences(model, data, target, step=1e-6):
    """In double precision, of the weighted model, which must be the plain one at weights of 0 and 1."""
    data = data.clone().apply(lambda values: values.double() if values.is_floating_point() else values)
    predictor = open_inputs(model.double(), data).predictor
    node = predictor.nodes[[target]]
    edges = predictor.scopes(Variants.clean(node)).edges
    count, label = len(edges.values), predictor.clean_labels[node]
    copies = np.zeros(count + 1, np.int64)
    probes = Ragged.singletons(node[copies])
    program = GeneralProgram(predictor._whole, Variants.clean(node[copies]), edges.take(copies), probes)
    steps = torch.cat([torch.zeros(1, count), torch.eye(count)]).double()
    removed = edges.take(copies).where(steps.flatten().numpy() > 0)
    plain = GeneralProgram(
        predictor._whole, Variants(node[copies], removed), Ragged.empty(count + 1), probes
    ).plain()
    torch.testing.assert_close(program((1 - steps).flatten()).output, plain)
    scores = program((1 + step * steps).flatten()).output[:, label[0]]
    return ((scores[1:] - scores[0]) / step).numpy()


WEIGHTED = [
    "GCNConv",
    "ChebConv",
    "GraphConv",
    "TAGConv",
    "ARMAConv",
    "SGConv",
    "APPNP",
    "WLConvContinuous",
    "LEConv",
]


@pytest.mark.parametrize("name", WEIGHTED)
def test_grad_equals_finite_differences_in_a_layers_own_edge_weights(name):
    class Weighted(TwoLayers):
        def forward(self, x, edge_index, edge_weight=None):
            for layer in self.layers:
                x = layer(x, edge_index, edge_weight).tanh()
            return self.head(x)

    with seeded_globals(0):
        model, data = Weighted(name).double().eval().requires_grad_(False), tidy_graph()
    data.x = data.x.double()
    label = model(data.x, data.edge_index)[7].argmax()
    for row in gxbench.explain(model, data, 7, "grad").itertuples():
        step = 1e-6 * (torch.tensor([row.u, row.v]) == data.edge_index.sort(0).values.T).all(1).double()
        up, down = (model(data.x, data.edge_index, 1 + sign * step)[7, label] for sign in (1, -1))
        assert 2 * row.score == pytest.approx(float(up - down) / 2e-6, abs=1e-6)
