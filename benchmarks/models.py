"""Other models against the GCN, and default audits of graphs that are dense, or of models that are deep.

It prints two tables of docs/speed.md. Run it on an idle machine.
"""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cases import random_graph
from run import apart, show
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, degree

import gxbench
from gxbench.attacks.common.base import Attack
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.search import Search
from gxbench.auditing.bench import Bench
from gxbench.engine.predictor import Predictor
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.autoencoder import LinkTraining, with_held_out_links
from gxbench.models.classifier import Training
from gxbench.models.families import FAMILIES
from gxbench.support.seeds import seeded_globals
from gxbench.threats.threat import THREATS

WIDTH = 32


class HandWritten(pyg.MessagePassing):
    """It normalises by degree itself, and gates each message."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__("add")
        self.linear, self.gate = nn.Linear(inputs, outputs), nn.Linear(2 * outputs, 1)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        edge_index, _ = add_self_loops(edge_index, num_nodes=len(x))
        scale = degree(edge_index[1], len(x), x.dtype).rsqrt()[:, None]
        return scale * self.propagate(edge_index, h=scale * self.linear(x))

    def message(self, h_i: Tensor, h_j: Tensor) -> Tensor:
        return h_j * self.gate(torch.cat([h_i, h_j], 1)).sigmoid()


class Layers(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, edge_index) if isinstance(layer, pyg.MessagePassing) else layer(x)
        return x


def _gin(inputs: int, outputs: int) -> nn.Module:
    return pyg.GINConv(pyg.MLP([inputs, WIDTH, outputs], norm=None))


MODELS: dict[str, Callable[[int, int], nn.Module]] = {
    "GCN": lambda features, classes: pyg.GCN(features, WIDTH, 2, classes),
    "GCN with edge weights": lambda features, classes: pyg.GCN(features, WIDTH, 2, classes),
    "GraphSAGE": lambda features, classes: FAMILIES["sage"](features, WIDTH, 2, classes),
    "GIN": lambda features, classes: Layers(_gin(features, WIDTH), nn.ReLU(), _gin(WIDTH, classes)),
    "GAT": lambda features, classes: FAMILIES["gat"](features, WIDTH, 2, classes),
    "Hand-written": lambda features, classes: Layers(
        HandWritten(features, WIDTH), nn.ReLU(), HandWritten(WIDTH, classes)
    ),
    "APPNP": lambda features, classes: Layers(
        pyg.MLP([features, WIDTH, classes], norm=None), pyg.APPNP(10, 0.1)
    ),
}
# With the budget, the threat model and the number of targets.
ATTACKS: dict[str, tuple[Attack, int, str, int]] = {
    "GXAttack": (GXAttack(), 15, "paper", 128),
    "search": (Search(), 3, "mislead", 8),
}
AUDITS = {
    "minesweeper": ("heterophilous/minesweeper.npz", "GraphSAGE", 200),
    "cora-links": ("cora", "GAE", 100),
    "cora": ("cora", "APPNP", 50),
    "tolokers": ("heterophilous/tolokers.npz", "GCN", 20),
}


def trained(name: str, data: Data, epochs: int) -> nn.Module:
    with seeded_globals(0):
        model = MODELS[name](data.num_features, int(data.y.max()) + 1)
    Training(epochs=epochs).fit(model, data, data.x, data.edge_index)
    return model.eval()


def per_target(name: str, nodes: int) -> dict[str, str]:
    """Milliseconds on two cores, without the set-up and the explainer's fit."""
    data, row = random_graph(nodes), {"Model": name, "Nodes": f"{nodes:,}"}
    if "weights" in name:
        data.edge_weight = 0.5 + data.edge_index.sum(0) % 3 / 2
    predictor = Predictor(trained(name, random_graph(2000), 30), data)
    explainer = PGExplainer(fit_nodes=64).fit(predictor, 0)
    Bench(predictor, explainer, np.array([nodes - 1]), 0, measures_faithfulness=True).attack(
        GXAttack(steps=2), 3
    )
    for label, (attack, budget, threat, count) in ATTACKS.items():
        bench = Bench(predictor, explainer, np.arange(count), 0, measures_faithfulness=threat == "mislead")
        start = time.perf_counter()
        outcome = bench.attack(attack, budget, THREATS[threat])
        row[label] = f"{1e3 * (time.perf_counter() - start) / (outcome.targets.status == 'ok').sum():.0f}"
    return row


def link_system(data: Data, count: int) -> tuple[nn.Module, Data, list]:
    """A graph autoencoder, the graph without a tenth of its edges, and `count` of those."""
    seen = with_held_out_links(data, 0)
    links = list(map(tuple, seen.edge_label_index.T[:count].tolist()))
    return LinkTraining().fit(seen, 0), Data(seen.x, seen.edge_index), links


def default_audit(folder: Path, name: str, targets: int | None) -> dict[str, str]:
    file, kind, count = AUDITS[name]
    data, count = gxbench.load(folder / file), targets or count
    model, data, chosen = (
        link_system(data, count) if kind == "GAE" else (trained(kind, data, 100), data, count)
    )
    start = time.perf_counter()
    report = gxbench.audit(model, data, "ig", targets=chosen)
    return {
        "Graph": name,
        "Model": kind,
        "Targets": str(count),
        "Median scope": f"{report.targets.scope_size.median():,.0f}",
        "Time": f"{time.perf_counter() - start:.0f} s",
        "Peak memory": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB",
        "Faithfulness": "{:.2f} → {:.2f}".format(
            *report.targets[["faithfulness_clean", "faithfulness_attacked"]].mean()
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", nargs="*", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--audits", nargs="*", choices=AUDITS, default=list(AUDITS))
    parser.add_argument("--data", type=Path, help="the folder with cora/ and heterophilous/, for the audits")
    parser.add_argument("--targets", type=int, help="of each audit, in place of its usual number")
    arguments = parser.parse_args()
    rows = [apart(per_target, name, nodes) for nodes in arguments.nodes for name in list(MODELS)[:-1]]
    for row in rows:
        gcn = next(each for each in rows if each["Nodes"] == row["Nodes"])
        row |= {f"{label}, to the GCN": f"{float(row[label]) / float(gcn[label]):.1f}×" for label in ATTACKS}
    show(rows)
    if arguments.data:
        show(
            [
                apart(partial(default_audit, arguments.data), name, arguments.targets)
                for name in arguments.audits
            ]
        )


if __name__ == "__main__":
    main()
