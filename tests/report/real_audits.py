"""One small, real audit of each kind that a report must show."""

from functools import cache

import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN, GraphSAGE, global_add_pool, to_hetero
from torch_geometric.utils import erdos_renyi_graph, from_smiles

import gxbench
from gxbench.models.gine import GineTraining
from gxbench.support.seeds import seeded_globals

QUICK = {"explainer": "grad", "attack": "local", "budget": 2, "targets": 12, "sanity": None}


def sharpened(model):
    """An untrained model whose edges matter."""
    with torch.no_grad():
        for weights in model.parameters():
            weights *= 3
    return model


@cache
@seeded_globals(0)
def nodes():
    data = gxbench.load("syn1")
    return gxbench.audit(sharpened(GCN(data.num_features, 8, 2, 2)), data, **QUICK)


@cache
@seeded_globals(0)
def heterogeneous():
    data, writes = HeteroData(), torch.stack([torch.arange(30) % 10, torch.randperm(30) // 2]).unique(dim=1)
    data["author"].x, data["paper"].x, data["paper"].y = (
        torch.randn(10, 4),
        torch.randn(15, 4),
        torch.arange(15) % 2,
    )
    data["author", "writes", "paper"].edge_index = writes
    data["paper", "rev_writes", "author"].edge_index = writes.flip(0)
    return gxbench.audit(sharpened(to_hetero(GraphSAGE(4, 8, 2, 2), data.metadata())), data, **QUICK)


class LinkModel(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.encoder = GCN(features, 8, 2)

    def forward(self, x, edge_index, edge_label_index):
        return self.encoder(x, edge_index)[edge_label_index].prod(0).sum(1)


class GraphModel(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = GCN(3, 8, 2, 1)

    def forward(self, x, edge_index, batch):
        return global_add_pool(self.encoder(x, edge_index), batch)


@cache
@seeded_globals(0)
def links():
    """The first six are edges of the graph."""
    data = gxbench.load("syn1")
    held = data.edge_index[:, data.edge_index[0] < data.edge_index[1]].T.tolist()
    pairs = (
        held[:60:10] + [pair for pair in ([node, 59 - node] for node in range(20)) if pair not in held][:6]
    )
    return gxbench.audit(sharpened(LinkModel(data.num_features)), data, **QUICK | {"targets": pairs})


@cache
@seeded_globals(0)
def regression_of_graphs():
    graphs = [Data(x=torch.randn(7, 3), edge_index=erdos_renyi_graph(7, 0.4)) for _ in range(12)]
    return gxbench.audit(GraphModel(), graphs, task=gxbench.Task(tolerance=0.5), **QUICK)


SMILES = "CCO CC(=O)O c1ccccc1O CCN(C)C FC(F)CCl CC(C)CO c1ccncc1C OCCO CC(=O)NC C1CC1CN NCCS CCCC[O-].[Na+]"


@cache
@seeded_globals(0)
def molecules():
    pytest.importorskip("rdkit")
    graphs = [from_smiles(each).update({"y": torch.tensor([0.5])}) for each in SMILES.split()]
    model = sharpened(GineTraining(width=8, layers=2).untrained(graphs))
    return gxbench.audit(model, graphs, task=gxbench.Task(tolerance=1e6), **QUICK | {"budget": 1})


AUDITS = {
    "molecule": molecules,
    "node": nodes,
    "link": links,
    "regression of graphs": regression_of_graphs,
    "heterogeneous": heterogeneous,
}
