import json
from itertools import combinations, permutations
from math import comb

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import HeteroData

from gxbench.api.synhin import synhin
from gxbench.datasets.synhin.presets import GRAPHLETS, PRESETS
from gxbench.datasets.synhin.reference import Reference, Relation, ks_distance
from gxbench.heterogeneous import graphlets
from gxbench.heterogeneous.extraction import extract
from gxbench.heterogeneous.graphlets import count_graphlets
from gxbench.support.errors import InputError

SHAPES = {
    "G9": [(0, 1), (1, 2), (2, 3), (3, 4)],
    "G10": [(0, 1), (0, 2), (0, 3), (3, 4)],
    "G11": [(0, 1), (0, 2), (0, 3), (0, 4)],
    "G20": [(0, 2), (0, 3), (0, 4), (1, 2), (1, 3), (1, 4)],
}
DRAWINGS = {
    name: {frozenset(frozenset((order[u], order[v])) for u, v in edges) for order in permutations(range(5))}
    for name, edges in SHAPES.items()
}


def brute_force(adjacent, induced):
    counts = dict.fromkeys(SHAPES, 0)
    for nodes in combinations(range(len(adjacent)), 5):
        present = {frozenset((u, v)) for u, v in combinations(range(5), 2) if adjacent[nodes[u], nodes[v]]}
        for name, drawings in DRAWINGS.items():
            counts[name] += sum(drawing == present if induced else drawing <= present for drawing in drawings)
    return counts


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([0.15, 0.3, 0.5, 0.8]), st.booleans())
def test_graphlets_equal_a_brute_force_count(seed, split, density, bipartite):
    arcs = np.random.default_rng(seed).random((9, 9)) < density
    if bipartite:
        arcs[:split, :split] = arcs[split:, split:] = False
    data, parts = HeteroData(), {"a": slice(0, split), "b": slice(split, 9)}
    for source, rows in parts.items():
        data[source].num_nodes = rows.stop - rows.start
        for destination, columns in parts.items():
            data[source, "to", destination].edge_index = torch.tensor(np.argwhere(arcs[rows, columns]).T)
    for induced in (True, False):
        assert count_graphlets(data, induced=induced) == brute_force(arcs | arcs.T, induced)


def star(leaves):
    data = HeteroData()
    data["leaf", "on", "hub"].edge_index = torch.stack([torch.arange(leaves), torch.zeros(leaves, dtype=int)])
    return data


def test_counts_do_not_depend_on_the_blocks(monkeypatch):
    data = synhin("imdb", motifs=20)
    whole = count_graphlets(data)
    monkeypatch.setattr(graphlets, "_WEDGES_AT_ONCE", 100)
    assert count_graphlets(data) == whole


def test_unmerged_motifs_are_the_only_g20():
    assert count_graphlets(synhin("imdb", motifs=30, in_cluster=1, out_cluster=1))["G20"] == 30


def test_graphs_past_the_limits_are_refused():
    with pytest.raises(InputError, match="two-step walks; the limit"):
        count_graphlets(star(50_000))
    data = star(1000)
    data["leaf", "by", "leaf"].edge_index = torch.tensor([[0], [1]])
    with pytest.raises(InputError, match="Pass induced=False"):
        count_graphlets(data)
    assert count_graphlets(data, induced=False)["G11"] == comb(1000, 4)


def test_ks_distance():
    assert ks_distance({1: 1, 3: 3}, {2: 10, 3: 10, 4: 20}) == 0.5


def library():
    data = HeteroData()
    data["book"].y = torch.tensor([4, 7, -1])
    data["book"].x = torch.zeros(3, 6)
    data["town"].num_nodes = 2
    data["writer", "lives", "town"].edge_index = torch.tensor([[0, 1], [0, 0]])
    data["writer", "to", "book"].edge_index = torch.tensor([[0, 0, 1, 1], [0, 1, 1, 1]])
    data["book", "to", "writer"].edge_index = torch.tensor([[1, 1, 0], [1, 0, 0]])
    data["moon", "orbits", "planet"].edge_index = torch.tensor([[0], [0]])
    return data


def test_extraction_by_hand():
    relations = (
        Relation(("writer", "to", "book"), {0: 1, 1: 1, 2: 1}, {1: 1, 2: 1}, near_row=1),
        Relation(("writer", "lives", "town"), {1: 2}, {0: 1, 2: 1}),
    )
    assert extract(library()) == Reference("book", 2, False, relations, features=6)
    assert synhin(library(), motifs=5)["town"].x.shape[1] == 6


@pytest.mark.parametrize(
    ("store", "key", "value", "message"),
    [
        ("town", "y", torch.tensor([0, 1]), "all have y"),
        ("book", "y", torch.tensor([1, 1, 1]), "at least 2 classes"),
        ("book", "y", torch.tensor([0.5, 1, 2]), "class number"),
        ("lives", "edge_index", torch.tensor([[0], [2]]), "names town 2, but that type has 2 nodes"),
        ("lives", "edge_index", torch.tensor([[0], [-1]]), "integers from 0 up"),
    ],
)
def test_a_bad_reference_is_refused(store, key, value, message):
    data = library()
    data[store][key] = value
    with pytest.raises(InputError, match=message):
        extract(data)


@pytest.mark.parametrize("name", ["imdb", "acm"])
def test_presets_are_the_statistics_of_the_real_graphs(reference_data, name):
    preset, data = PRESETS[name], HeteroData()
    labels = pd.read_csv(reference_data / name / "labels.csv", index_col=0)
    data[preset.labelled].y = torch.tensor(labels.to_numpy())
    for relation in preset.relations:
        edges = pd.read_csv(reference_data / name / f"{relation.near}-{relation.far}.csv")
        data[relation.edge_type].edge_index = torch.tensor(edges.to_numpy().T)
    assert extract(data) == preset
    assert count_graphlets(data) == GRAPHLETS[name]


def test_the_dblp_preset_holds_the_real_histograms(reference_data):
    real = json.loads((reference_data / "dblp-statistics.json").read_text())["degree_histograms"]
    for relation in PRESETS["dblp"].relations:
        near, far = relation.near, relation.far
        for ours, key in (
            (relation.near_degrees, f"{far}s per {near}"),
            (relation.far_degrees, f"{near}s per {far}"),
        ):
            assert ours == {int(degree): nodes for degree, nodes in real[key].items()}
