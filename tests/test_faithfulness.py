"""Faithfulness, its chance level and ceiling, and Robust Fidelity, against brute force on the plain model."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from removal_oracle import Oracle
from scipy.stats import ttest_1samp
from torch_geometric.nn import GraphConv
from zoo import Stack, audit, build, graph_of, random_graph, trained

import gxbench
from gxbench.core.ragged import Ragged
from gxbench.engine.crops.subgraphs import GeneralSubgraphs
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.metrics import levels, robust_fidelity
from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.tasks.task import Task

SPARSE = random_graph(60, 70)


def with_scopes_of(model, data, fewest, most):
    sizes = gxbench.explain_many(model, data, explainer="fixed-hash").groupby("target").size()
    return sizes.index[sizes.between(fewest, most)].tolist()


def test_by_hand_on_a_model_that_sums_its_neighbours():
    layer = GraphConv(1, 1, bias=False)
    layer.lin_rel.weight.data.fill_(1), layer.lin_root.weight.data.fill_(0)
    data = graph_of([(0, 1), (0, 2), (0, 3), (0, 4), (5, 6)], features=1)
    data.x = torch.tensor([0.0, -4, -2, -1, 3, 1, 1])[:, None]

    def by_id(model, x, edge_index, target):
        return edge_index.sum(0).float() % 4

    # The logit is -4, so the edges support the prediction by 4, 2, 1 and -3, and a set weighs twice its sum less 4.
    # The ranking starts with 3 and 2: sets that weigh -2 and 2, where the best weigh 4 and 8, and random ones -2 and 0.
    rows = gxbench.faithfulness(Stack(layer), data, by_id, [0, 5])
    assert rows.columns.tolist() == ["target", "status", "area", "chance", "ceiling", "faithfulness"]
    assert rows.iloc[0, 2:].tolist() == pytest.approx([0, -1, 6, 1 / 7], abs=1e-6)
    assert rows.status.tolist() == ["ok", "edges do not matter"] and np.isnan(rows.faithfulness[1])
    data.x = data.x / 200
    assert gxbench.faithfulness(Stack(layer), data, by_id, [0]).status[0] == "edges do not matter"


@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_small_scopes_equal_brute_force(name):
    model = build(name)
    targets = with_scopes_of(model, SPARSE, 2, 9)[:6] + with_scopes_of(model, SPARSE, 12, 12)[:1]
    rows = gxbench.faithfulness(model, SPARSE, "grad", targets)
    rankings = gxbench.explain_many(model, SPARSE, targets, "grad")
    assert len(rows) == 7 and (rows.status == "ok").sum() >= 5
    for row in rows.itertuples():
        oracle, ranking = Oracle(model, SPARSE, row.target), rankings[rankings.target == row.target]
        chance, ceiling = oracle.levels()
        assert (row.area, row.chance, row.ceiling) == pytest.approx(
            (oracle.area(ranking), chance, ceiling), abs=1e-5
        )
        assert (row.status == "ok") == (ceiling - chance > 0.05)
        if row.status == "ok":
            assert row.faithfulness == pytest.approx(oracle.faithfulness(ranking), abs=1e-4)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_the_search_finds_the_exact_levels(name, monkeypatch):
    model = build(name)
    targets = with_scopes_of(model, SPARSE, 4, 14)
    found = []
    for limit in (14, 1):
        monkeypatch.setattr(levels, "EXACT_EDGES", limit)
        found.append(gxbench.faithfulness(model, SPARSE, "fixed-hash", targets))
    exact, searched = (each[found[0].status == "ok"] for each in found)
    span = exact.ceiling - exact.chance
    reached = (searched.ceiling - exact.chance) / span
    assert len(span) > 25 and reached.mean() >= 0.98 and reached.max() < 1 + 1e-4
    assert 0 < ((searched.chance - exact.chance) / span).abs().mean() < 0.02


def test_random_scores_average_zero_and_no_explainer_beats_the_ceiling():
    model, data = trained("syn3")
    draws = [
        gxbench.faithfulness(model, data, "random", seed=seed).query("status == 'ok'") for seed in range(12)
    ]
    rows, values = draws[0], pd.concat(draws)
    low, high = ttest_1samp(
        (values.area - values.chance) / (values.ceiling - values.chance), 0
    ).confidence_interval()
    assert -0.04 < low < 0 < high < 0.04
    # Clipping at -1 lifts the mean a little, since the worst sets can be further from chance than the best.
    assert abs(values.faithfulness.mean()) < 0.04
    for name in ("ig", "occlusion", "shapley"):
        other = gxbench.faithfulness(model, data, name).loc[rows.index]
        assert other[["chance", "ceiling"]].equals(rows[["chance", "ceiling"]])
        assert (other.area > other.ceiling + 1e-3).mean() < 0.01 and other.faithfulness.mean() > 0.6


def test_a_result_depends_on_the_seed_and_the_target_alone():
    model, data = trained("syn3")
    together = gxbench.faithfulness(model, data, "shapley", range(40), workers=2)
    assert gxbench.faithfulness(model, data, "shapley", range(40), workers=1).equals(together)
    alone = gxbench.faithfulness(model, data, "shapley", [31])
    assert alone.iloc[0, 2:].tolist() == pytest.approx(together.iloc[31, 2:].tolist(), abs=1e-5)


@pytest.mark.parametrize(
    ("task", "output", "labels", "expected"),
    [
        (Task(output="logits"), [[1.0, 0, 0], [200, 0, 0]], [0, 1], [1 - np.log(2), -200]),
        (Task(output="probabilities"), [[0.8, 0.1, 0.1], [1, 1e-20, 0]], [0, 0], [np.log(4), np.log(1e20)]),
        (Task(output="logits", threshold=0.03), [[-2.0], [-5]], [1, 0], [-2, 5]),
        (Task(output="probabilities"), [[0.2], [1]], [0, 1], [np.log(4), np.log(2**24)]),
        (Task(output="logits", multi_label=True), [[1.0, 3], [-1, -3]], [3, 0], [3, 1]),
    ],
)
def test_support_is_the_log_odds_and_does_not_saturate(task, output, labels, expected):
    assert task.support(torch.tensor(output), torch.tensor(labels)).tolist() == pytest.approx(expected, 1e-5)


def test_robust_fidelity_is_the_expected_fall_in_probability(monkeypatch):
    monkeypatch.setattr(robust_fidelity, "SAMPLES", 20_000)
    model = build("gcn")
    report = audit(model, SPARSE, "ig", "flip", 0, targets=with_scopes_of(model, SPARSE, 5, 7)[:4])
    for row in report.targets.itertuples():
        oracle, top = Oracle(model, SPARSE, row.target), report.edges.query("target == @row.target and top")
        top = set(zip(top.u, top.v, strict=True))
        for found, at_risk in (
            (row.robust_fidelity_plus_clean, top),
            (row.robust_fidelity_minus_clean, oracle.scope - top),
        ):
            outcomes = [(oracle.scope, 1)]
            for edge in at_risk:
                outcomes = [
                    pair for kept, p in outcomes for pair in ((kept, 0.9 * p), (kept - {edge}, 0.1 * p))
                ]
            expected = oracle.probability(oracle.scope) - sum(
                p * oracle.probability(kept) for kept, p in outcomes
            )
            assert found == pytest.approx(expected, abs=3e-4)
    assert report.targets.robust_fidelity_plus_clean.mean() > 2e-3


pairs = st.tuples(st.integers(0, 9), st.integers(0, 9))


@given(st.lists(pairs, min_size=3, max_size=25), pairs, st.sampled_from(["gcn", "gcn-3"]), st.booleans())
def test_the_gcn_kernel_equals_edited_graphs_with_loops_and_parallel_arcs(edges, flip, name, directed):
    data = graph_of([(0, 1), *edges], 10, directed=directed)
    predictor, owner = Predictor(build(name), data), np.arange(10)
    keys = Ragged.singletons(predictor.graph.key(*np.array([flip] * 10).T))
    scopes = predictor.scopes(Variants(owner, keys.where(np.full(10, flip[0] != flip[1]))))
    weights = np.random.default_rng(0).random((len(scopes.edges.values), 70))
    tuned, general = predictor.subgraphs(scopes), GeneralSubgraphs(predictor, scopes.variants, scopes.edges)
    assert predictor.tuned is not None
    torch.testing.assert_close(tuned(owner, weights < 0.6), general(owner, weights < 0.6))
    proper = np.not_equal(*scopes.ends)
    found, expected = (
        each.gradients(owner, weights[:, :3], lambda output: output[:, 1]) for each in (tuned, general)
    )
    if proper.all():
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert not found[~proper].any()


@given(st.lists(st.integers(0, 150), min_size=1, max_size=4))
def test_heads_are_those_of_a_sort(sizes):
    rows, scores = Ragged.counting(np.array(sizes)), np.random.default_rng(0).normal(size=(sum(sizes), 8))
    expected = np.stack([rows.rank(-column) for column in scores.T], 1)
    assert np.array_equal(head_ranks(rows.ptr, scores), expected.clip(max=HEAD))
