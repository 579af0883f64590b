"""What is done otherwise where a scope has thousands of edges."""

import numpy as np
import pytest
import torch
from torch_geometric.nn import APPNP, GCN
from torch_geometric.utils import k_hop_subgraph, to_undirected
from zoo import Stack, build, random_graph, trained

from gxbench.attacks.common import horizons
from gxbench.attacks.search import Search
from gxbench.auditing.bench import Bench
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.crops.subgraphs import GeneralSubgraphs
from gxbench.engine.cutting import cut_off
from gxbench.engine.predictor import Predictor
from gxbench.explainers import pgexplainer
from gxbench.explainers.common import fit_sample
from gxbench.explainers.fixed_hash import FixedHash
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.refined import Refined
from gxbench.graph.graph import Variants
from gxbench.metrics import large_scopes, set_weights
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.metrics.levels import searched_levels
from gxbench.metrics.set_weights import SetWeights
from gxbench.metrics.shortlist import AdditiveShortlist, Shortlist
from gxbench.support.seeds import seeded_globals
from gxbench.threats.threat import THREATS


def game_of(predictor, target):
    scopes = predictor.scopes(Variants.clean(np.array([target])))
    return SetWeights(predictor, scopes, predictor.clean_labels[[target]])


@pytest.fixture(scope="module", params=["gcn", "sage"])
def predictor(request):
    return Predictor(build(request.param), random_graph(150, 1200))


@pytest.mark.parametrize("target", range(4))
def test_a_shortlist_finds_the_levels_of_the_search_over_all_edges(predictor, target, monkeypatch):
    monkeypatch.setattr(large_scopes, "_LISTED", 128)
    game = game_of(predictor, target)
    assert game.items.sizes[0] > 500
    (chance, ceiling), found = searched_levels(game, 0), large_scopes.searched_levels(game, 0)
    assert abs((found[0] - chance) / (ceiling - chance)) < 0.04
    assert (found[1] - chance) / (ceiling - chance) > 0.99
    monkeypatch.setattr(large_scopes, "LARGE_SCOPE", 300)
    refined = Refined().explain(game.predictor, game.scopes, game.labels, 0)
    assert game.area(refined.ranks(0)) <= found[1] + 1e-5


def test_at_a_hub_the_search_may_take_removals_to_add_up():
    data = random_graph(400, 500)
    spokes = torch.stack([torch.zeros(300, dtype=torch.long), torch.arange(1, 301)])
    data.edge_index = to_undirected(torch.cat([data.edge_index, spokes], 1))
    game = game_of(Predictor(build("gcn"), data), 0)
    (chance, ceiling), found = searched_levels(game, 0), large_scopes.searched_levels(game, 0)
    assert (found[:, 0] - chance) / (ceiling - chance) == pytest.approx([0, 1], abs=0.02)


def test_a_shortlist_weighs_sets_exactly_and_by_their_falls_one_edge(predictor):
    game, places = game_of(predictor, 0), np.arange(5, 45, 2)
    listed = np.isin(game.items.column, places)
    many = (np.random.default_rng(0).random((len(listed), 40)) < 0.5) & listed[:, None]
    found = Shortlist(game, places)(np.zeros(2, np.int64), np.vstack(np.hsplit(many[places], 2)))
    np.testing.assert_allclose(found.ravel(), game(game.everyone, many)[0], atol=1e-5)
    single = game.items.column[:, None] == places
    game.falls = game.left_out(np.where(listed, game.items.column, -1))
    found = AdditiveShortlist(game, places)(game.everyone, single[places])
    np.testing.assert_allclose(found, game(game.everyone, single), atol=1e-5)


def test_gains_at_a_set_are_the_gradients_at_the_set_and_at_the_rest(predictor):
    game, members = game_of(predictor, 1), np.array([40, 3, 77])
    inside = np.isin(game.items.column, members)
    expected = game.slopes(np.stack([inside, ~inside], 1).astype(np.float32)).sum(1)
    np.testing.assert_allclose(game.gains_at(0, members), np.nan_to_num(expected), rtol=1e-4, atol=1e-6)


def test_heads_weigh_the_same_through_one_shared_row(predictor, monkeypatch):
    game = SetWeights(predictor, predictor.scopes(Variants.clean(np.arange(3))), predictor.clean_labels[:3])
    ranks = head_ranks(game.items.ptr, np.random.default_rng(0).random((len(game.items.values), 8)))
    expected = game.of_heads(ranks)
    monkeypatch.setattr(set_weights, "LARGE_SCOPE", np.sort(game.items.sizes)[0])
    np.testing.assert_allclose(game.of_heads(ranks), expected, atol=1e-5)


def test_a_guess_in_a_large_scope_has_the_true_area_and_is_near_the_measure(predictor, monkeypatch):
    monkeypatch.setattr(large_scopes, "LARGE_SCOPE", 300)
    targets, graph = np.arange(4), predictor.graph
    scopes = predictor.scopes(Variants(targets, Ragged.singletons(graph.key(targets, targets + 50))))
    labels, meter = predictor.clean_labels[:4], FaithfulnessMeter(predictor, 0)
    for explainer in (IntegratedGradients(), FixedHash()):
        found = explainer.ranked(predictor, scopes, labels, 0)
        guess, measured = meter.guess(found, labels, np.zeros(4, bool)), meter.measure(found, labels)
        np.testing.assert_allclose(guess.area, measured.area, atol=1e-5)
        assert np.abs(guess.value - measured.value).mean() < 0.15


def test_a_deep_model_is_cut_off_where_it_stops_heeding_and_the_reported_figure_is_the_real_one(monkeypatch):
    monkeypatch.setattr(large_scopes, "LARGE_SCOPE", 200)
    monkeypatch.setattr(horizons, "_LEAST_EDGES", 8)
    data = random_graph(250, 330)
    with seeded_globals(0):
        model = Stack(torch.nn.Linear(data.num_features, 3), APPNP(6, 0.4))
    predictor, targets = Predictor(model, data), np.arange(6)
    near = cut_off(predictor, Variants.clean(targets), np.array([3, 3, 3, 3, 3, 6]))
    for target in targets[:5].tolist():
        ball = k_hop_subgraph(target, 3, data.edge_index)[0]
        assert set(predictor.scopes(near).nodes[target]) == set(ball.tolist())
    assert not near.flips.sizes[5]

    bench = Bench(predictor, IntegratedGradients(), targets, 0, measures_faithfulness=True)
    clean = bench.subject.clean(targets, bench.top_sets, with_faithfulness=True)
    ranges, large = clean.faithfulness.ceiling - clean.faithfulness.chance, clean.edges.sizes > 200
    assert (horizons.horizons(predictor, clean, large, ranges)[large] < 6).any()
    assert (horizons.horizons(predictor, clean, large, 0 * ranges - 1) == 6).all()
    outcome = bench.attack(Search(queries=16), 1, THREATS["mislead"])
    rows = outcome.targets[large]
    assert rows.faithfulness_attacked.mean() < rows.faithfulness_clean.mean() - 0.03
    flips = outcome.flips
    keys = predictor.graph.key(flips.u.to_numpy(), flips.v.to_numpy())
    real = bench.subject.explain(
        Variants(targets, Ragged.sets(keys, flips.target.to_numpy(), 6)), clean.labels, 0
    )
    expected = FaithfulnessMeter(predictor, 0).measure(real, clean.labels).value
    np.testing.assert_allclose(rows.faithfulness_attacked, expected[large], atol=1e-4)


def test_refined_gives_a_scope_the_same_scores_beside_larger_and_smaller_ones(predictor, monkeypatch):
    scopes, labels = predictor.scopes(Variants.clean(np.arange(4))), predictor.clean_labels[:4]
    monkeypatch.setattr(large_scopes, "LARGE_SCOPE", np.sort(scopes.edges.sizes)[1])
    alone = [
        Refined().explain(predictor, game_of(predictor, row).scopes, labels[[row]], 0) for row in range(4)
    ]
    together = Refined().explain(predictor, scopes, labels, 0).scores
    np.testing.assert_allclose(together, np.concatenate([each.scores for each in alone]), atol=1e-5)


def test_heads_of_long_rankings_are_those_of_a_whole_sort():
    predictor = Predictor(build("gcn"), random_graph(150, 2500))
    scopes, random = predictor.scopes(Variants.clean(np.arange(2))), np.random.default_rng(0)
    tied = Explanations(scopes, random.integers(50, size=len(scopes.edges.values)).astype(float))
    assert np.array_equal(tied.ranks(0, HEAD).clip(max=HEAD), tied.ranks(0).clip(max=HEAD))
    scores = random.permutation(4 * len(tied.scores)).reshape(-1, 4)
    expected = np.stack([scopes.edges.rank(-column) for column in scores.T], 1).clip(max=HEAD)
    assert np.array_equal(head_ranks(scopes.edges.ptr, scores), expected)


def test_pgexplainer_is_fitted_on_its_whole_sample_with_thinned_scopes(monkeypatch):
    monkeypatch.setattr(fit_sample, "MOST_EDGES", 12)
    predictor, seen = Predictor(*trained("syn1")), []

    def watched(*arguments):
        seen.append(fit_sample.scopes_to_fit(*arguments))
        return seen[-1]

    monkeypatch.setattr(pgexplainer, "scopes_to_fit", watched)
    pgexplainer.PGExplainer(fit_nodes=32, epochs=1).fit(predictor, 0)
    assert sum(map(len, seen)) == 32
    for thinned in seen:
        whole = predictor.scopes(thinned.variants)
        large = whole.edges.sizes > 12
        assert whole.edges.holds(thinned.edges).all() and 9 < thinned.edges.sizes[large].mean() < 15
        assert np.array_equal(thinned.edges.sizes[~large], whole.edges.sizes[~large])
        assert np.array_equal(thinned.nodes.values[thinned.ends], predictor.graph.ends(thinned.edges.values))
        assert np.array_equal(thinned.nodes.values[thinned.central], thinned.variants.targets)


def test_a_deep_model_is_fitted_on_the_largest_balls_that_have_few_enough_edges(monkeypatch):
    monkeypatch.setattr(fit_sample, "MOST_EDGES", 150)
    data = random_graph(250, 330)
    predictor = Predictor(Stack(torch.nn.Linear(data.num_features, 3), APPNP(8, 0.1)), data)
    scopes = fit_sample.scopes_to_fit(predictor, np.arange(5), 0)
    assert np.array_equal(scopes.edges.values, predictor.scopes(scopes.variants).edges.values)
    for target in range(5):
        sizes = [k_hop_subgraph(target, hops, data.edge_index)[1].shape[1] // 2 for hops in range(3, 9)]
        assert scopes.edges.sizes[target] == max(size for size in sizes if size <= 150)


@pytest.mark.parametrize(("edges", "sums_first"), [(80, False), (1500, True)])
def test_a_gcn_gives_the_same_subgraphs_whether_it_sums_few_features_first_or_not(edges, sums_first):
    data = random_graph(60, edges)
    with seeded_globals(0):
        predictor = Predictor(GCN(data.num_features, 24, 2, 3), data)
    scopes, owner, random = (
        predictor.scopes(Variants.clean(np.arange(3))),
        np.arange(3),
        np.random.default_rng(0),
    )
    tuned, general = predictor.subgraphs(scopes), GeneralSubgraphs(predictor, scopes.variants, scopes.edges)
    assert bool(tuned.parameters.summed[0]) == sums_first
    weights, steps = random.random((len(scopes.edges.values), 3), np.float32), random.random((2, 70))
    for result in (
        lambda each: each(owner, weights < 0.5),
        lambda each: each.gradients(owner, weights, lambda output: output[:, 1].sin()),
        lambda each: each.integral(owner, len(weights), *steps, lambda output: output[:, 0]).gradients,
        lambda each: each.integral(owner, len(weights), *steps, lambda output: output[:, 0]).ends,
    ):
        np.testing.assert_allclose(result(tuned), result(general), rtol=1e-3, atol=1e-5)
