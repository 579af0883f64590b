"""What is done otherwise where a scope has thousands of edges."""

import numpy as np
import pytest
import torch
from torch_geometric.utils import to_undirected
from zoo import build, random_graph, trained

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers import pgexplainer
from gxbench.explainers.common import fit_sample
from gxbench.explainers.refined import Refined
from gxbench.graph.graph import Variants
from gxbench.metrics import shortlist
from gxbench.metrics.heads import HEAD, head_ranks
from gxbench.metrics.levels import searched_levels
from gxbench.metrics.set_weights import SetWeights


@pytest.fixture(scope="module", params=["gcn", "sage"])
def game(request):
    predictor = Predictor(build(request.param), random_graph(150, 1200))
    scopes = predictor.scopes(Variants.clean(np.arange(4)))
    assert scopes.edges.sizes.min() > 500
    return SetWeights(predictor, scopes, predictor.clean_labels[:4])


def test_a_shortlist_finds_the_levels_of_the_search_over_all_edges(game, monkeypatch):
    monkeypatch.setattr(shortlist, "_LISTED", 128)
    (chance, ceiling), found = searched_levels(game, 0), shortlist.shortlisted_levels(game, 0)
    assert np.abs((found[0] - chance) / (ceiling - chance)).max() < 0.04
    assert ((found[1] - chance) / (ceiling - chance)).min() > 0.99
    refined = Refined().explain(game.predictor, game.scopes, game.labels, 0)
    assert (game.area(refined.ranks(0)) <= found[1] + 1e-5).all()


def test_at_a_hub_the_search_may_take_removals_to_add_up():
    data = random_graph(400, 500)
    spokes = torch.stack([torch.zeros(300, dtype=torch.long), torch.arange(1, 301)])
    data.edge_index = to_undirected(torch.cat([data.edge_index, spokes], 1))
    predictor = Predictor(build("gcn"), data)
    game = SetWeights(predictor, predictor.scopes(Variants.clean(np.arange(1))), predictor.clean_labels[:1])
    (chance, ceiling), found = searched_levels(game, 0), shortlist.shortlisted_levels(game, 0)
    assert (found[1] - chance) / (ceiling - chance) == pytest.approx(1, abs=0.02)


def test_a_shortlist_weighs_sets_exactly_and_by_their_falls_one_edge_but_for_a_constant(game):
    listed, turn = game.items.column < 20, np.where(game.items.column < 20, game.items.column, -1)
    sets = game.items.column[:, None] == np.arange(20)
    short = shortlist.Shortlist(game, listed, game.left_out(turn))
    many = (np.random.default_rng(0).random(sets.shape) < 0.5) & listed[:, None]
    exact = shortlist.Shortlist(game, listed)(game.everyone, many[listed])
    np.testing.assert_allclose(exact, game(game.everyone, many), atol=1e-5)
    gaps = short(game.everyone, sets[listed]) - game(game.everyone, sets)
    assert np.ptp(gaps, axis=1).max() < 1e-5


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
