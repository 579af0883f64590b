"""One small, real audit of each kind that a report must show."""

from functools import cache

import torch
from torch_geometric.data import HeteroData
from torch_geometric.nn import GCN, GraphSAGE, to_hetero

import gxbench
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


AUDITS = {"node": nodes, "heterogeneous": heterogeneous}
