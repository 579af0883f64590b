"""The shortcuts that large graphs take, against the plain computation, and the work that they save."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest
from test_engine import CLOSE, expected_outputs, some_pairs
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn import GCN
from torch_geometric.utils import to_undirected
from zoo import audit, build, random_graph

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.auditing.methods import as_explainer
from gxbench.core.ragged import Ragged
from gxbench.engine import features
from gxbench.engine.batching import BATCH_TARGETS
from gxbench.engine.predictor import Predictor
from gxbench.explainers import pgm
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph import crop as crops
from gxbench.graph.graph import Graph, Variants
from gxbench.models.classifier import Training
from gxbench.randomisation.noise import perturbed
from gxbench.support.seeds import normal_rows


@cache
def large(nodes=30_000, hub=0):
    """Of mean degree 4, with a few self-loops. Node 0 is joined to the nodes 1 to `hub`."""
    generator = torch.Generator().manual_seed(0)
    spokes = torch.stack([torch.zeros(hub, dtype=torch.long), torch.arange(1, hub + 1)])
    pairs = [torch.randint(nodes, (2, 2 * nodes), generator=generator), spokes, torch.arange(5).repeat(2, 1)]
    return Data(torch.randn(nodes, 4, generator=generator), to_undirected(torch.cat(pairs, 1)))


@pytest.mark.parametrize("name", ["gcn", "gcn-cached", "sage", "gcn-layernorm"])
def test_a_model_that_is_calibrated_on_a_specimen_gives_the_whole_graphs_outputs(name):
    model, data = build(name), large(hub=20_000)
    predictor = Predictor(model, data)
    assert predictor.excerpt.graph.num_nodes < data.num_nodes
    assert (predictor.tuned is not None) == (name in ("gcn", "gcn-cached"))
    assert_close(predictor.clean_output, model(data.x, data.edge_index), atol=1e-3, rtol=1e-4)
    variants = Variants(np.array([1, 25_000]), some_pairs(predictor, 2, 0))
    assert_close(predictor.output(variants), expected_outputs(model, data, predictor, variants), **CLOSE)


def test_a_model_that_fits_no_specimen_is_calibrated_on_the_whole_graph():
    class Embedded(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.rest = nn.Parameter(large().x.flip(0)), build("gcn")

        def forward(self, x, edge_index):
            return self.rest(x + self.table, edge_index)

    assert_close(Predictor(Embedded(), large()).clean_output, Embedded()(large().x, large().edge_index))


@given(st.sampled_from(["gcn", "gcn-3"]), st.integers(0, 99), st.booleans())
def test_self_loops_are_the_same_to_both_back_ends(name, seed, directed):
    data = random_graph(seed=seed, directed=directed)
    data.edge_index = torch.cat([data.edge_index, torch.arange(0, 30, 2).repeat(2, 1)], 1)
    predictor = Predictor(build(name, seed=seed), data)
    assert predictor.tuned is not None
    edges = predictor.scopes(Variants.clean(np.arange(5))).edges
    scopes = predictor.scopes(Variants(np.arange(5), edges.where(edges.column % 5 == 0)))
    generator, results = torch.Generator().manual_seed(seed), []
    inputs = [
        torch.rand(len(scopes.edges.values), *shape, generator=generator).requires_grad_()
        for shape in ((), (2,))
    ]
    for compile_ in (predictor.compile, predictor._on_crops):
        output = compile_(scopes.variants, scopes.edges, scopes.nodes)(*inputs).output
        results.append([output, *torch.autograd.grad(output.square().sum(), inputs)])
    assert_close(*results, atol=1e-4, rtol=1e-3)


@given(st.integers(0, 99), st.booleans(), st.integers(1, 3))
def test_walks_bound_the_arcs_of_a_crop(seed, directed, hops):
    graph, none = Graph.of(random_graph(seed=seed, directed=directed)), Ragged.empty(30)
    cut = crops.crop(graph, none, none, Ragged.singletons(np.arange(30)), hops)
    arcs = cut.nodes.sum(cut.incoming.sizes)
    assert (arcs == graph.walks(hops)).all() if hops == 1 else (arcs <= graph.walks(hops)).all()


def test_a_crop_that_outgrows_its_tables_is_the_same(monkeypatch):
    predictor = Predictor(build("gcn"), random_graph())
    arguments = (
        predictor.graph,
        some_pairs(predictor, 9, 0),
        some_pairs(predictor, 9, 1),
        Ragged.singletons(np.arange(9)),
    )
    expected = crops.crop(*arguments, 2)
    monkeypatch.setattr(crops, "_IDLE", [])
    monkeypatch.setattr(crops, "_FIRST_ROOM", 3)
    found = crops.crop(*arguments, 2)
    for name in ("edge_index", "key", "slot", "fixed_degree", "slot_arcs"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    assert not crops._IDLE[0].marks.any()


def test_work_per_target_does_not_grow_with_the_graph(monkeypatch):
    """Counted, not timed: the arcs that are cropped and the feature rows that get noise."""
    work, walk, computed = [], crops._walk, features.Features.computed
    monkeypatch.setattr(crops, "_walk", lambda *arguments: (work.append(walk(*arguments)), work[-1])[1])
    monkeypatch.setattr(
        features.Features, "computed", lambda *both: (work.append(len(both[1])), computed(*both))[1]
    )
    totals = []
    for nodes in (30_000, 300_000):
        work.clear()
        audit(
            build("gcn"),
            large(nodes),
            PGExplainer(epochs=1, fit_nodes=16),
            GXAttack(steps=2),
            targets=24,
            sanity="smprt",
        )
        totals.append(sum(work))
    assert totals[1] < 1.5 * totals[0]


@pytest.mark.parametrize("noise", ["inputs", "weights"])
@pytest.mark.parametrize("name", ["gcn", "sage"])
@pytest.mark.parametrize(
    "explainer", ["grad", "gradcam", PGExplainer(epochs=0, fit_nodes=4), pgm.PGMExplainer(samples=50)]
)
def test_noise_on_a_few_neighbourhoods_equals_noise_on_the_whole_graph(explainer, name, noise):
    predictor, rows = Predictor(build(name), large()), np.array([2, 700])
    method, scopes = as_explainer(explainer).fit(predictor, 0), predictor.scopes(Variants.clean(rows))
    local, whole = (perturbed(predictor, noise, 0.1, 5, batches) for batches in (1, None))
    found, expected = (
        method.explain(each, scopes, predictor.clean_labels[rows], 0).scores for each in (local, whole)
    )
    assert_close(found, expected, **CLOSE)
    assert "whole" not in vars(local.features)


def test_the_noise_is_standard_normal_and_independent():
    draws = normal_rows(0, np.arange(20_000), 5)
    assert kstest(draws.flatten(), "norm").pvalue > 0.01
    together = torch.cat(
        [draws[1:], draws[:-1], draws[1:].square(), normal_rows(1, np.arange(1, 20_000), 5)], 1
    )
    assert (together.T.corrcoef() - torch.eye(20)).abs().max() < 0.05
    assert_close(normal_rows(0, np.array([77, 3]), 5), draws[[77, 3]])


def test_batches_shrink_around_hubs():
    targets = np.arange(1, 257)
    plain, around_hub = (
        Predictor(build("gcn"), large(hub=hub)).batching.batches(targets) for hub in (0, 20_000)
    )
    assert [batch.stop - batch.start for batch in plain] == [BATCH_TARGETS] * 4
    assert max(batch.stop - batch.start for batch in around_hub) <= 4
    assert np.array_equal(np.concatenate([targets[batch] for batch in around_hub]), targets)


def test_a_hub_and_its_neighbour_are_attacked():
    model, data = build("gcn"), large(hub=20_000)
    report = audit(model, data, PGExplainer(epochs=1, fit_nodes=4), GXAttack(steps=5), targets=[0, 1])
    assert (report.targets.status == "ok").all()
    assert (report.targets.scope_size > 20_000).all()
    assert (report.targets.flips > 0).all()
    assert (report.targets.label_attacked == report.targets.label_clean).all()


def test_subgraphx_refuses_a_scope_that_it_could_not_search():
    with pytest.raises(gxbench.InputError, match="the limit is 5,000"):
        gxbench.explain(build("gcn"), large(hub=20_000), 1, "subgraphx")


def test_pgm_is_the_same_with_its_samples_in_parts(monkeypatch):
    call = build("gcn"), random_graph(), 3, pgm.PGMExplainer(samples=200, threshold=0.01)
    whole = gxbench.explain(*call)
    monkeypatch.setattr(pgm, "_DRAWS_AT_ONCE", 1)
    assert gxbench.explain(*call).equals(whole)


@pytest.mark.parametrize("kind", ["plain", "directed", "weighted", "sparse features"])
def test_training_on_sparse_matrices_equals_pygs(kind):
    data = random_graph(features=50, directed=kind == "directed")
    data.y, training = torch.arange(30) % 3, Training(epochs=20, layers=3)
    if kind == "weighted":
        data.edge_weight = torch.linspace(0.5, 2, data.num_edges)
    if kind == "sparse features":
        data.x = data.x * (data.x > 2)
    expected = training.untrained(data, 4)
    assert type(expected) is GCN
    training.fit(expected, data, data.x, data.edge_index, data.get("edge_weight"))
    assert_close(training.gcn(data, 4).state_dict(), expected.state_dict(), atol=1e-4, rtol=1e-3)
