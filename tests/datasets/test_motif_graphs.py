"""The motif datasets."""

import networkx as nx
import pytest
import torch

import gxbench

MOTIFS = {
    "ba-shapes": nx.house_graph(),
    "tree-cycles": nx.cycle_graph(6),
    "tree-grid": nx.grid_2d_graph(3, 3),
}


@pytest.mark.parametrize("name", MOTIFS)
def test_a_motif_nodes_truth_is_its_own_motif(name):
    data = gxbench.load(name)
    assert torch.equal(data.edge_index, gxbench.load(name).edge_index)
    assert torch.equal(data.y > 0, data.motif > 0)
    assert data.truth_edges[:, 0].unique().tolist() == data.motif.nonzero()[:, 0].tolist()
    whole = nx.Graph(data.edge_index.T.tolist())
    for target in data.truth_edges[::97, 0].tolist():
        truth = nx.Graph(data.truth_edges[data.truth_edges[:, 0] == target, 1:].tolist())
        assert target in truth
        assert nx.is_isomorphic(truth, MOTIFS[name])
        assert all(whole.has_edge(*edge) for edge in truth.edges)
