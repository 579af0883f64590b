"""Ragged arrays, scopes and seeds against plain Python and NetworkX."""

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest
from zoo import apply_flips, graph_of

from gxbench.auditing.targets import stratified
from gxbench.core.ragged import Ragged, offsets
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import uniform, uniform_streams

pairs = st.tuples(st.integers(0, 9), st.integers(0, 9))


@given(
    st.lists(pairs, max_size=25),
    st.lists(st.lists(pairs, max_size=5), min_size=1, max_size=4),
    st.integers(1, 3),
    st.booleans(),
)
def test_scopes_equal_networkx_on_edited_graphs(edges, edits, hops, directed):
    data = graph_of(edges, 10, directed=directed)
    graph = Graph(data.edge_index.numpy(), 10, directed=directed)
    rows = [
        np.unique(graph.key(*np.array([p for p in edit if p[0] != p[1]], np.int64).reshape(-1, 2).T))
        for edit in edits
    ]
    flips = Ragged(np.concatenate(rows), offsets([len(row) for row in rows]))
    scopes = Scopes.of(graph, Variants(np.arange(len(rows)), flips), hops)
    for target, row in enumerate(rows):
        whole = nx.DiGraph(apply_flips(data, np.stack(graph.ends(row), 1), directed)[0].T.tolist())
        whole.add_nodes_from(range(10))
        inside = nx.single_source_shortest_path_length(whole.reverse(), target, hops)
        expected = sorted((u, v) for u, v in whole.subgraph(inside).edges if directed or u <= v)
        assert list(zip(*graph.ends(scopes.edges[target]), strict=True)) == expected
        assert scopes.nodes[target][0] == target
        assert (
            dict(zip(scopes.nodes[target], scopes.hop[scopes.nodes.owner == target], strict=True)) == inside
        )
    assert np.array_equal(scopes.nodes.values[scopes.ends], np.stack(graph.ends(scopes.edges.values)))


@given(st.lists(st.lists(st.integers(0, 2**62), max_size=6), min_size=1, max_size=5))
def test_sets_sort_each_row_and_drop_repeats_even_for_huge_keys(rows):
    ragged = Ragged(
        np.array([value for row in rows for value in row], np.int64), offsets([len(row) for row in rows])
    )
    sets = Ragged.sets(ragged.values, ragged.owner, len(rows))
    assert [sets[row].tolist() for row in range(len(rows))] == [sorted(set(row)) for row in rows]
    assert np.array_equal(sets.values[sets.find(ragged.owner, ragged.values)], ragged.values)


def test_a_crop_larger_than_the_first_buffer_is_complete():
    leaves = np.arange(1, 30_001)
    star = Graph(np.stack([np.r_[leaves, 0 * leaves], np.r_[0 * leaves, leaves]]), 30_001)
    assert Scopes.of(star, Variants.clean(leaves[:40]), 2).edges.sizes.tolist() == [30_000] * 40


def test_hashed_draws_are_uniform_and_unrelated():
    draws = uniform(3, np.arange(100)[:, None], np.arange(100))
    assert kstest(draws.ravel(), "uniform").pvalue > 0.01
    assert abs(np.corrcoef(draws[:-1].ravel(), draws[1:].ravel())[0, 1]) < 0.03
    assert np.array_equal(
        uniform_streams(3, np.array([5]), np.array([7]), 2, 9)[0], uniform(3, 5, 7, np.arange(2, 9))
    )


def test_a_sample_holds_the_rare_class_whole():
    classes = np.r_[np.zeros(997, int), 1, 1, 1]
    assert np.bincount(classes[stratified(np.arange(1000), classes, 20, seed=0)]).tolist() == [17, 3]


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from([0, 1.5, -np.inf, np.inf, np.nan]), st.booleans()), max_size=40),
        min_size=1,
    )
)
def test_ranks_are_those_of_a_stable_sort(rows):
    keys, places = (
        np.array([pair for row in rows for pair in row], float).reshape(-1, 2).T,
        Ragged.counting(np.array([len(row) for row in rows])),
    )
    order = np.lexsort((keys[1], keys[0], places.owner))
    assert np.array_equal(places.rank(keys[0], keys[1] > 0)[order], places.column)
