import subprocess
import sys
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.neighbors import KNeighborsClassifier

from gxbench.datasets.shapeggen import MOTIF_EDGES, PAPER, ShapeGGen, _GrowingGraph
from gxbench.support.errors import InputError, describe

TABLE_3 = {
    "syn1": (59, 164),
    "syn2": (299, 970),
    "syn3": (521, 1432),
    "syn4": (511, 1314),
    "syn5": (489, 1664),
    "syn6": (492, 1898),
    "syn7": (1018, 3374),
}
SHAPES = {"house": nx.house_graph(), "circle": nx.cycle_graph(5)}


def induced_copies(graph, motif):
    matcher = nx.isomorphism.GraphMatcher(graph, SHAPES[motif])
    return {frozenset(match) for match in matcher.subgraph_isomorphisms_iter()}


@pytest.mark.parametrize("name", TABLE_3)
def test_mean_counts_are_within_15_percent_of_the_paper(name):
    counts = np.array([(len(g["y"]), g["edge_index"].shape[1]) for g in map(PAPER[name].generate, range(20))])
    assert counts[:5].mean(axis=0) == pytest.approx(TABLE_3[name], rel=0.15)
    assert counts.mean(axis=0) == pytest.approx(TABLE_3[name], rel=0.15)


@pytest.mark.parametrize("motif", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_graph_is_simple_connected_and_holds_only_the_planted_motifs(motif, seed):
    arrays = ShapeGGen(motif=motif, clusters=8, cluster_size=7, connection=0.4).generate(seed)
    graph = nx.Graph(arrays["edge_index"].T.tolist())
    assert nx.is_connected(graph) and sorted(graph) == list(range(len(arrays["y"])))
    assert arrays["edge_index"].shape[1] == 2 * graph.number_of_edges()
    ids = arrays["motif"]
    planted = {frozenset(np.flatnonzero(ids == k).tolist()) for k in range(1, ids.max() + 1)}
    assert induced_copies(graph, motif) == planted
    assert set(arrays["y"]) == {0, 1}


@pytest.mark.parametrize("motif", SHAPES)
def test_stray_motif_search_agrees_with_networkx(motif):
    verdicts = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        growing = _GrowingGraph(MOTIF_EDGES[motif], rng)
        count = {"house": 10, "circle": 6}[motif]
        clusters = [growing.add_cluster(6) for _ in range(count)]
        for first, second in nx.gnp_random_graph(count, 0.7, seed=seed).edges:
            growing.add_bridge(clusters[first], clusters[second])
        expected = len(induced_copies(nx.Graph(dict(enumerate(growing.neighbours))), motif)) > count
        assert growing.has_stray_motif(np.ones(6 * count, dtype=bool)) == expected
        verdicts.append(expected)
    assert set(verdicts) == {True, False}


def test_bridges_are_drawn_in_proportion_to_the_sum_of_degrees():
    rng, degree_sums = np.random.default_rng(0), Counter()
    for _ in range(6000):
        growing = _GrowingGraph(MOTIF_EDGES["house"], rng)
        growing.add_bridge(growing.add_cluster(5), growing.add_cluster(5))
        degree_sums[sum(growing.cluster_degree[end] for end in growing.bridges[0])] += 1 / 6000
    # Three nodes of degree 2 and two of degree 3: 9 pairs weigh 4, 12 weigh 5 and 4 weigh 6.
    assert degree_sums == pytest.approx({4: 36 / 120, 5: 60 / 120, 6: 24 / 120}, abs=0.02)


def test_one_seed_gives_one_graph_and_leaves_global_randomness_alone():
    before = np.random.get_state()[1:3]  # noqa: NPY002
    first, again, other = (PAPER["syn2"].generate(seed) for seed in (7, 7, 8))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["edge_index"], other["edge_index"])
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_splits_partition_the_nodes_and_features_predict_the_class():
    g = PAPER["syn7"].generate(0)
    masks = np.stack([g["train_mask"], g["valid_mask"], g["test_mask"]])
    assert (masks.sum(axis=0) == 1).all()
    assert masks.mean(axis=1) == pytest.approx([0.70, 0.05, 0.25], abs=0.002)
    assert g["x"].shape == (len(g["y"]), 10) and g["x"].dtype == np.float32
    classifier = KNeighborsClassifier().fit(g["x"][masks[0]], g["y"][masks[0]])
    assert classifier.score(g["x"][masks[2]], g["y"][masks[2]]) > 0.75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"motif": "star"}, "motif"),
        ({"clusters": 1}, "clusters"),
        ({"cluster_size": 4}, "cluster_size"),
        ({"connection": 0.0}, "connection"),
        ({"connection": 1.5}, "connection"),
        ({"clusters": 10**9}, "clusters.*limit is 200,000"),
        ({"clusters": 5000}, "connection.*limit is 100,000"),
    ],
)
def test_impossible_settings_are_refused_on_construction(change, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        ShapeGGen(**PAPER["syn1"].model_dump() | change)
    assert "\n" not in describe(refusal.value)


@pytest.mark.parametrize(
    ("connection", "advice"), [(1.0, "stray circle.*lower"), (1e-12, "one class.*raise")]
)
def test_hopeless_settings_stop_and_name_the_parameter(connection, advice, monkeypatch):
    monkeypatch.setattr("gxbench.datasets.shapeggen.MAX_ATTEMPTS", 5)
    with pytest.raises(InputError, match=f"^connection: no valid graph in 5 attempts.*{advice}"):
        ShapeGGen(motif="circle", clusters=40, cluster_size=8, connection=connection).generate(0)


def test_importing_the_generator_loads_no_heavy_library():
    code = "import sys, gxbench.datasets.shapeggen; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
