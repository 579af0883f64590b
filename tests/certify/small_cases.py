from functools import cache

import torch
from torch_geometric.utils import from_smiles
from zoo import build, graph_of

from gxbench.models.gine import GineTraining
from gxbench.support.seeds import seeded_globals

# A triangle with a branch and a long tail, whose end lies beyond any reach of node 0.
TAILED = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (4, 5), (5, 6), (6, 7), (7, 8)]


def removals(u, v, adding):
    return ~adding


def sharp(model):
    """So that edges matter."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter *= 2
    return model


@cache
def node_case(name="gcn", directed=False):
    pairs = [(v, u) for u, v in TAILED] + [(0, 3), (2, 4)] if directed else TAILED
    return sharp(build(name, width=16)), graph_of(pairs, directed=directed)


@cache
def molecule_case(*smiles):
    graphs = [from_smiles(each) for each in smiles]
    for number, graph in enumerate(graphs):
        graph.y = torch.tensor([number % 2])
    with seeded_globals(0):
        model = GineTraining(layers=2, width=8).untrained(graphs).eval()
    model.scale.fill_(20)
    return model, graphs
