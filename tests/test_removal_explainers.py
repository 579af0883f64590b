"""Occlusion, Shapley values and `refined`, which really remove edges, and the baselines, which ignore the model."""

import numpy as np
import pytest
from removal_oracle import Oracle
from test_faithfulness import SPARSE, with_scopes_of
from zoo import build, graph_of, trained

import gxbench
from gxbench.explainers.shapley import Shapley


def by_edge(table):
    return dict(zip(zip(table.u, table.v, strict=True), table.score, strict=True))


@pytest.mark.parametrize("name", ["gcn", "gat"])
def test_occlusion_is_leave_one_out_also_beyond_one_group_of_samples(name):
    model, data = (
        build(name),
        graph_of([(leaf % 5, leaf) for leaf in range(5, 140)] + [(0, 1), (0, 2), (0, 3)]),
    )
    oracle, scores = Oracle(model, data, 0), by_edge(gxbench.explain(model, data, 0, "occlusion"))
    whole = oracle.support(oracle.scope)
    assert len(scores) > 100
    assert scores == pytest.approx(
        {edge: whole - oracle.support(oracle.scope - {edge}) for edge in scores}, abs=2e-6
    )


@pytest.mark.parametrize("name", ["gcn", "sage"])
@pytest.mark.parametrize("edges", [1, 2, 5, 8])
def test_shapley_values_are_exact_on_small_scopes(name, edges):
    model = build(name)
    target = with_scopes_of(model, SPARSE, edges, edges)[0]
    oracle, scores = Oracle(model, SPARSE, target), by_edge(gxbench.explain(model, SPARSE, target, "shapley"))
    assert scores == pytest.approx({edge: oracle.shapley(edge) for edge in oracle.scope}, abs=1e-5)


def test_sampled_shapley_values_add_up_and_converge():
    model = build("gcn")
    targets = with_scopes_of(model, SPARSE, 13, 14)

    def scores(samples):
        return (
            gxbench.explain_many(model, SPARSE, targets, Shapley(samples=samples))
            .set_index(["target", "u", "v"])
            .score
        )

    exact, sampled = scores(2**13), [scores(samples) for samples in (8, 128, 2048)]
    errors = [np.linalg.norm(each - exact) / np.linalg.norm(exact) for each in sampled]
    assert 0 < errors[2] < errors[1] / 2 < errors[0] / 4 and errors[2] < 0.02
    oracle = Oracle(model, SPARSE, targets[0])
    assert sampled[0][targets[0]].sum() == pytest.approx(oracle.weight(oracle.scope), abs=1e-4)


def test_refined_nears_the_ceiling_and_ignores_the_seed():
    model, data = trained("syn3")
    refined, shapley = (
        gxbench.faithfulness(model, data, name, 100).faithfulness for name in ("refined", "shapley")
    )
    assert refined.mean() > max(0.97, shapley.mean() + 0.03)
    first, second = (gxbench.explain_many(model, data, range(50), "refined", seed) for seed in (0, 1))
    assert by_edge(first) == by_edge(second)


def test_the_baselines_by_hand():
    model, data = build("gcn"), graph_of([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5)])
    nearest, low_degree = (
        by_edge(gxbench.explain(model, data, 0, name)) for name in ("nearest", "low-degree")
    )
    assert nearest == {(0, 1): 1 / 2, (0, 2): 1 / 2, (1, 2): 1 / 3, (2, 3): 1 / 4}
    assert low_degree == {(0, 1): 1 / 4, (0, 2): 1 / 5, (1, 2): 1 / 5, (2, 3): 1 / 6}
