"""Metrics against values worked out by hand."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from zoo import audit, build, graph_of, random_graph

import gxbench
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.explainers.grad import Grad
from gxbench.explainers.smoothed import Smoothed
from gxbench.graph.graph import Graph, Variants
from gxbench.graph.scope import Scopes
from gxbench.metrics.accuracy import auroc, gea_ceiling, gea_chance, jaccard
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import cosine, cosine_shared, decided_by_ties
from gxbench.metrics.top_sets import TopSets

# Node 0 with leaves 1 to 8, so that the edge to leaf i has the key i; nodes 9 and 10 are loose.
STAR = Graph(graph_of([(0, leaf) for leaf in range(1, 9)], 11).edge_index.numpy(), 11)
FIRST = np.array([0])
PADDED = TopSets.of_the_paper()


def row(*values):
    return Ragged(np.array(values, np.int64), np.array([0, len(values)]))


def explained(scores, flips=()):
    return Explanations(Scopes.of(STAR, Variants(FIRST, row(*flips)), 2), np.array(scores, float))


def baseline(scores=(8, 7, 6, 5, 4, 3, 2, 1), seed=0, top_sets=PADDED):
    return CleanResults(explained(scores), torch.zeros(1, 2), torch.zeros(1).long(), top_sets, seed)


@pytest.mark.parametrize(
    ("flips", "scores", "plain", "shared"),
    [
        ((), [8, 7, 6, 5, 4, 3, 2, 1], 1, 1),
        ((), [8, 0, 6, 5, 4, 3, 2, 1], 0.5, 0.5),
        ((9, 10), [8, 7, 6, 5, 4, 3, 2, 1, 9, 9], 0, 1),  # two new edges take the top set, whose size stays 2
        ((1,), [7, 6, 5, 4, 3, 2, 1], 0.5, 1),
        ((2, 3, 4, 5, 6, 7, 8), [1], 2**-0.5, 1),
        ((1, 2, 3, 4, 5, 6, 7, 8), [], 0, 1),
        ((), [3] * 8, 0, 0),
        ((), [8, 7, 6, 5, 4, 3, 2, np.nan], 0, 0),
    ],
)
def test_cosines(flips, scores, plain, shared):
    after = explained(scores, flips)
    assert (cosine(baseline(), after, FIRST)[0], cosine_shared(baseline(), after, FIRST)[0]) == pytest.approx(
        (plain, shared)
    )


def test_signed_scores_rank_by_support_unless_magnitude_is_asked_for():
    model, data = build("gcn"), random_graph()
    by_support = gxbench.explain(model, data, 4, "grad").score
    assert by_support.is_monotonic_decreasing and not by_support.abs().is_monotonic_decreasing
    for explainer in (Grad(rank_by="magnitude"), Smoothed(explainer=Grad(rank_by="magnitude"), samples=1)):
        by_magnitude = gxbench.explain(model, data, 4, explainer).score
        assert by_magnitude.abs().is_monotonic_decreasing
        assert sorted(by_magnitude) == pytest.approx(sorted(by_support))


def test_a_sparse_mask_is_not_padded():
    halves = TopSets.of(0.5, None)
    clean = baseline([0, 0, 1, 0, 0, 0, 0.5, 0], top_sets=halves)
    assert (clean.top.values.tolist(), clean.k[0], decided_by_ties(clean)[0]) == ([3, 7], 2, False)
    for scores, expected in (([0, 0, 1, 0, 0, 0, 0, 0], 2**-0.5), ([1, 0, 0, 0, 0, 0, 0, 0], 0)):
        for measure in (cosine, cosine_shared):
            assert measure(clean, explained(scores), FIRST)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("edges", "options", "k"),
    [
        (1, {}, 1),
        (5, {}, 2),
        (200, {}, 32),
        (200, {"top_fraction": 0.25}, 50),
        (25, {"top_fraction": 0.28}, 7),
        (25, {"top_k": 3}, 3),
        (2, {"top_k": 3}, 2),
    ],
)
def test_the_size_of_a_top_set(edges, options, k):
    star = graph_of([(0, leaf + 1) for leaf in range(edges)])
    report = audit(build("gcn"), star, "fixed-hash", "flip", 0, targets=[0], **options)
    assert report.targets.k[0] == report.edges.query("graph == 'clean'").top.sum() == k


def test_ties_do_not_follow_the_order_of_ids():
    tied = [baseline([9, 1, 1, 1, 1, 1, 1, 1], seed) for seed in range(700)]
    assert np.bincount([each.top.values[1] for each in tied])[2:] == pytest.approx([100] * 7, abs=30)
    assert (decided_by_ties(tied[0])[0], decided_by_ties(baseline())[0]) == (True, False)


def test_gea_with_its_chance_level_and_ceiling():
    clean, truth = baseline(), row(2, 3, 4, 9)  # one true edge is outside the scope
    assert jaccard(clean.top, truth)[0] == pytest.approx(1 / 5)
    assert gea_ceiling(clean.edges, truth, clean.k)[0] == pytest.approx(2 / 4)
    every_top_set = [jaccard(row(*top), truth)[0] for top in itertools.combinations(range(1, 9), 2)]
    assert gea_chance(clean.edges, truth, clean.k)[0] == pytest.approx(np.mean(every_top_set))


@given(
    st.lists(st.integers(0, 3), min_size=8, max_size=8), st.sets(st.integers(1, 8), min_size=1, max_size=7)
)
def test_auroc_is_scikit_learns(scores, true):
    expected = roc_auc_score([leaf in true for leaf in range(1, 9)], scores)
    assert auroc(explained(scores), row(*sorted(true)))[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "published"), [("syn1", 0.752), ("syn2", 0.710), ("syn3", 0.510), ("syn5", 0.456)]
)
def test_on_the_papers_graphs_random_scores_are_at_chance_and_the_neighbourhood_gea_is_the_published_one(
    reference_data, name, published, no_searched_levels
):
    data = gxbench.load(reference_data / "syn" / f"{name}.npz")
    means = audit(build("gcn", features=10), data, "random", "flip").targets.mean(numeric_only=True)
    assert round(means.neighbourhood_gea_clean, 3) == published
    assert means.gea_clean == pytest.approx(means.gea_chance, abs=0.025)
    assert means.auroc_clean == pytest.approx(0.5, abs=0.06)
