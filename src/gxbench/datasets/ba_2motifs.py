"""BA-2motifs (Luo et al., 2020): a random tree with a house or a 5-cycle attached, which is the class."""

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from gxbench.datasets.graph_list import GraphList
from gxbench.support.seeds import derive

GRAPHS, TREE_NODES, MOTIF_NODES = 1000, 20, 5
_CYCLE = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
MOTIFS = {"cycle": _CYCLE, "house": [*_CYCLE, (1, 4)]}


def generate_ba_2motifs(seed: int) -> GraphList:
    generator = np.random.default_rng(derive(seed, "ba-2motifs"))
    return GraphList((_graph(place % 2, generator) for place in range(GRAPHS)), list(MOTIFS))


def _graph(label: int, generator: np.random.Generator) -> Data:
    ends = [0, 1]  # a node is here once for each of its edges, so a uniform draw prefers the hubs
    for node in range(2, TREE_NODES):
        ends += [node, ends[generator.integers(len(ends))]]
    motif = np.array(list(MOTIFS.values())[label]) + TREE_NODES
    joint = generator.integers(TREE_NODES), TREE_NODES + generator.integers(MOTIF_NODES)
    # Shuffled, or a node's number would tell whether it is in the motif.
    number = torch.from_numpy(generator.permutation(TREE_NODES + MOTIF_NODES))
    pairs = number[np.vstack([np.reshape(ends, (-1, 2)), joint, motif])]
    return Data(
        x=torch.ones(len(number), 1),
        edge_index=to_undirected(pairs.T),
        y=torch.tensor([label]),
        truth_edges=number[motif].sort(1).values,
    )
