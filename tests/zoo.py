"""Graphs and models that many tests share."""

from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, degree

import gxbench
from gxbench.auditing.bench import Bench
from gxbench.auditing.methods import as_attack, as_explainer
from gxbench.engine.predictor import Predictor
from gxbench.explainers.nearest import Nearest
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.truth import Truth
from gxbench.models.classifier import Training
from gxbench.support.seeds import seeded_globals


def audit(
    model, data, explainer="pgexplainer", attack="gxattack", budget=15, threat="paper", *more, **options
):
    """As in the paper. Most tests are about the attack, and the randomisation test would take most of their time."""
    return gxbench.audit(model, data, explainer, attack, budget, threat, *more, **{"sanity": None} | options)


@cache
def trained(name, seed=0):
    data = gxbench.load(name, seed=seed)
    return Training().gcn(data, seed), data


@cache
def fitted_pgexplainer(name, seed):
    return PGExplainer().fit(Predictor(*trained(name, seed)), seed)


def bench_of(name, explainer=None, every=1, seed=0, **options):
    model, data = trained(name, seed)
    predictor = Predictor(model, data)
    explainer = explainer.fit(predictor, seed) if explainer else fitted_pgexplainer(name, seed)
    truth = Truth.of(data, predictor.graph)
    return Bench(predictor, explainer, np.arange(0, data.num_nodes, every), seed, truth, **options)


def attacked(predictor, explainer, attack, budget, targets):
    """An audit's `targets` and `flips` under `paper`, without its controls and faithfulness, which cost far more."""
    bench = Bench(predictor, as_explainer(explainer).fit(predictor, 0), np.asarray(targets), 0)
    return bench.attack(as_attack(attack), budget)


@contextmanager
def unsearched_levels():
    """Chance and ceiling only for the scopes that `PlainOracle` can check, and no `refined` beside the explainer.

    Searching would take most of the time.
    """
    with (
        patch("gxbench.metrics.levels.EXACT_EDGES", 7),
        patch("gxbench.metrics.levels.searched_levels", lambda game, seed: [[0], [1]]),
        patch("gxbench.metrics.robust_fidelity.SAMPLES", 2),
        patch("gxbench.auditing.controls.ALTERNATIVE", Nearest()),
    ):
        yield


@contextmanager
def calibrated_once():
    """For several calls on one model and graph: all get the first one's predictor, whose trials have run."""
    made = []

    def first(*arguments, **options):
        if not made:
            made.append(Predictor(*arguments, **options))
        return made[0]

    with patch("gxbench.auditing.inputs.Predictor", first):
        yield


def graph_of(pairs, nodes=None, features=4, directed=False):
    arcs = torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T
    if not directed:
        arcs = torch.cat([arcs, arcs[:, arcs[0] != arcs[1]].flip(0)], 1)
    x = torch.randn(nodes or int(arcs.max()) + 1, features, generator=torch.Generator().manual_seed(0))
    return Data(x, arcs)


def random_graph(nodes=30, edges=45, seed=0, **options):
    pairs = np.random.default_rng(seed).integers(nodes, size=(edges, 2))
    pairs = pairs if options.get("directed") else np.sort(pairs)
    return graph_of(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0).tolist(), nodes, **options)


def apply_flips(data, flips, directed=False):
    """The arguments of the model on the edited graph, by plain Python. `flips` has rows (u, v)."""
    flipped = [tuple(pair) for pair in np.asarray(flips).tolist()]
    flipped += [] if directed else [pair[::-1] for pair in flipped]
    arcs = [tuple(arc) for arc in data.edge_index.T.tolist()]
    gone, present = set(flipped), set(arcs)
    kept = [column for column, arc in enumerate(arcs) if arc not in gone]
    added = [arc for arc in flipped if arc not in present]
    edge_index = torch.cat(
        [data.edge_index[:, kept], torch.tensor(added, dtype=torch.long).reshape(-1, 2).T], 1
    )
    extras = {
        name: torch.cat([data[name][kept], data[name].mean(0).expand(len(added), *data[name].shape[1:])])
        for name in ("edge_weight", "edge_attr")
        if name in data
    }
    return edge_index, extras


class HandWritten(pyg.MessagePassing):
    """Normalises by degree itself, and takes no edge weights."""

    def __init__(self, inputs, outputs):
        super().__init__("add")
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x, edge_index):
        edge_index, _ = add_self_loops(edge_index, num_nodes=len(x))
        scale = degree(edge_index[1], len(x), x.dtype).rsqrt()[:, None]
        return scale * self.propagate(edge_index, h=scale * self.linear(x))

    def message(self, h_j):
        return h_j


class Stack(nn.Module):
    def __init__(self, *layers, finish=None):
        super().__init__()
        self.layers, self.finish = nn.ModuleList(layers), finish

    def forward(self, x, edge_index):
        for index, layer in enumerate(self.layers):
            x = nn.functional.dropout(torch.relu(x), 0.3, self.training) if index else x
            x = layer(x, edge_index) if isinstance(layer, pyg.MessagePassing) else layer(x)
        return x if self.finish is None else self.finish(x)


def log_softmax(logits):
    return logits.log_softmax(1)


MODELS = {
    "gcn": lambda f, w, c: pyg.GCN(f, w, 2, c),
    "gcn-3": lambda f, w, c: pyg.GCN(f, w, 3, c),
    "gcn-cached": lambda f, w, c: Stack(
        pyg.GCNConv(f, w, cached=True), pyg.GCNConv(w, c, cached=True), finish=log_softmax
    ),
    "gcn-improved": lambda f, w, c: pyg.GCN(f, w, 2, c, improved=True),
    "gcn-batchnorm-skip": lambda f, w, c: pyg.GCN(f, w, 2, c, dropout=0.3, norm="batch_norm", jk="cat"),
    "gcn-layernorm": lambda f, w, c: pyg.GCN(f, w, 2, c, norm="layer_norm"),
    "sage": lambda f, w, c: pyg.GraphSAGE(f, w, 2, c),
    "sage-max": lambda f, w, c: pyg.GraphSAGE(f, w, 2, c, aggr="max"),
    "gat": lambda f, w, c: pyg.GAT(f, w, 2, c, heads=2),
    "gatv2-no-loops": lambda f, w, c: pyg.GAT(f, w, 2, c, v2=True, add_self_loops=False),
    "gin": lambda f, w, c: pyg.GIN(f, w, 2, c),
    "transformer": lambda f, w, c: Stack(pyg.TransformerConv(f, w), pyg.TransformerConv(w, c)),
    "appnp": lambda f, w, c: Stack(nn.Linear(f, w), nn.Linear(w, c), pyg.APPNP(3, 0.1, cached=True)),
    "sgc": lambda f, w, c: Stack(pyg.SGConv(f, c, K=2, cached=True)),
    "cheb": lambda f, w, c: Stack(pyg.ChebConv(f, c, K=3)),
    "hand-written": lambda f, w, c: Stack(HandWritten(f, w), HandWritten(w, c)),
}
DEPTHS = {"gcn-3": 3, "appnp": 3}


def build(name, features=4, width=8, classes=3, seed=0):
    """Untrained, with biases that are not zero."""
    with seeded_globals(seed), torch.no_grad():
        model = MODELS[name](features, width, classes).eval()
        for parameter in model.parameters():
            if not parameter.any():
                parameter.normal_(0, 0.1)
    return model


def fresh_output(model, data, flips, directed=False):
    """The plain model on the edited graph, with no graph cached."""
    for module in model.modules():
        for name in [name for name in vars(module) if name.startswith("_cached_")]:
            setattr(module, name, None)
    edge_index, extras = apply_flips(data, flips, directed)
    with torch.no_grad():
        return model(data.x, edge_index, **extras)
