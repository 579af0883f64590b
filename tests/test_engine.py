"""Both back ends against the plain model on whole, really edited graphs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import GCNConv
from zoo import DEPTHS, MODELS, Stack, build, fresh_output, graph_of, random_graph

from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants

CLOSE = {"atol": 2e-5, "rtol": 1e-4}


def some_pairs(predictor, rows, seed, each=8):
    """Present and absent edges alike."""
    graph, random = predictor.graph, np.random.default_rng(seed)
    u, v = random.integers(graph.num_nodes, size=(2, rows * each))
    keys = np.where(random.random(len(u)) < 0.5, graph.key(u, v), random.choice(graph.arc_key, len(u)))
    return Ragged.sets(keys, np.arange(len(u)) % rows, rows).where(
        np.not_equal(*graph.ends(Ragged.sets(keys, np.arange(len(u)) % rows, rows).values))
    )


def expected_outputs(model, data, predictor, variants):
    graph = predictor.graph
    edited = [np.stack(graph.ends(variants.flips[row]), 1) for row in range(len(variants))]
    return torch.stack(
        [
            fresh_output(model, data, flips, graph.directed)[target]
            for target, flips in zip(variants.targets, edited, strict=True)
        ]
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_weight_of_0_is_an_absent_edge_and_1_a_present_one(name, directed):
    model, data = build(name), random_graph(directed=directed)
    predictor = Predictor(model, data)
    assert predictor.depth == DEPTHS.get(name, 2)
    free = some_pairs(predictor, 10, seed=1)
    flipped = np.random.default_rng(2).random(len(free.values)) < 0.5
    variants = Variants(np.arange(10), free.where(flipped))
    expected = expected_outputs(model, data, predictor, variants)
    weights = torch.from_numpy(predictor.graph.has(free.values) != flipped).float()
    assert_close(predictor.plain_output(variants), expected, **CLOSE)
    assert_close(predictor.output(variants), expected, **CLOSE)
    assert_close(predictor.compile(Variants.clean(variants.targets), free)(weights).output, expected, **CLOSE)


@pytest.mark.parametrize(
    "name", ["gcn-batchnorm-skip", "sage", "sage-max", "gat", "gin", "sgc", "hand-written"]
)
def test_wide_features_are_projected_only_where_that_is_exact(name):
    model, data = build(name, features=64), random_graph(features=64)
    predictor = Predictor(model, data)
    variants = Variants(np.arange(6), some_pairs(predictor, 6, seed=0))
    assert (predictor._on_crops(variants).general.features.projection is None) == (name == "sage-max")
    assert_close(predictor.output(variants), expected_outputs(model, data, predictor, variants), **CLOSE)


@given(st.sampled_from(["gcn", "gcn-3", "gcn-cached"]), st.integers(0, 99), st.booleans(), st.booleans())
def test_the_back_ends_agree_in_values_and_gradients(name, seed, directed, guided):
    data = random_graph(seed=seed, directed=directed)
    data.edge_index = torch.cat([data.edge_index] + [data.edge_index] * (seed % 2), 1)  # parallel edges
    predictor = Predictor(build(name, seed=seed), data)
    assert predictor.tuned is not None
    variants, free = (
        Variants(np.arange(5), some_pairs(predictor, 5, seed, 3)),
        some_pairs(predictor, 5, seed + 1),
    )
    probes, generator = predictor.scopes(variants).nodes, torch.Generator().manual_seed(seed)
    inputs = [
        torch.rand(len(free.values), *shape, generator=generator).requires_grad_() for shape in ((), (2,))
    ]
    mixture = torch.randn(len(probes.values), 3, generator=generator)
    results = []
    for compile_ in (predictor.compile, predictor._on_crops):
        output, embedding = compile_(variants, free, probes)(*inputs, guided=guided)
        results.append([output, embedding, *torch.autograd.grad((output * mixture).sum(), inputs)])
    assert_close(*results, **CLOSE)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "gin"])
def test_masks_are_pygs(name):
    model, data = build(name), random_graph()
    predictor = Predictor(model, data)
    edges = np.unique(predictor.graph.arc_key)
    masks = torch.rand(len(edges), 2, generator=torch.Generator().manual_seed(0))
    found = predictor.compile(Variants.clean(np.array([4])), Ragged(edges, np.array([0, len(edges)])))(
        masks=masks
    )
    backward = (data.edge_index[0] > data.edge_index[1]).long()
    set_masks(
        model, masks[np.searchsorted(edges, predictor.graph.column_key), backward], data.edge_index, False
    )
    assert_close(found.output[0], model(data.x, data.edge_index)[4], **CLOSE)


@pytest.mark.parametrize("probe_all", [False, True])
@pytest.mark.parametrize("name", ["gcn", "gcn-3", "gat", "gcn-layernorm"])
def test_occlusion_equals_replacing_the_features(name, probe_all):
    model, data = build(name), random_graph()
    predictor, fill, owner = Predictor(model, data), torch.tensor([1.0, -2, 0, 3]), np.array([2, 0, 2])
    scopes = predictor.scopes(Variants(np.array([3, 7, 11]), some_pairs(predictor, 3, 0, 4)))
    keep = np.random.default_rng(0).random((scopes.nodes.sizes[owner].sum(), 70)) < 0.5
    found, expected = predictor.occluder(scopes, fill, probe_all=probe_all)(owner, keep), []
    for row, group in zip(owner, np.split(keep, scopes.nodes.sizes[owner].cumsum()[:-1]), strict=True):
        changed, nodes = data.clone(), scopes.nodes[row]
        changed.x[nodes[~group[:, 66]]] = fill
        flips = np.stack(predictor.graph.ends(scopes.variants.flips[row]), 1)
        expected.append(fresh_output(model, changed, flips)[nodes if probe_all else nodes[:1]])
    assert_close(found[..., 66], torch.cat(expected), **CLOSE)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_the_general_back_end_is_twice_differentiable(name):
    data = random_graph(12, 18)
    data.x = data.x.double()
    predictor = Predictor(build(name).double(), data)
    free = some_pairs(predictor, 2, 0, 5)
    program = predictor._on_crops(Variants.clean(np.arange(2)), free)
    weights = torch.linspace(0.15, 0.85, len(free.values), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda weights: program(weights).output, weights)


def test_small_components_do_not_hide_that_a_crop_needs_boundary_degrees():
    model, data = build("gcn-batchnorm-skip"), graph_of([(0, 1), (2, 3), (4, 5), (6, 7)])
    predictor = Predictor(model, data)
    variants = Variants(
        np.array([0]), Ragged(predictor.graph.key(np.array([1]), np.array([2])), np.array([0, 1]))
    )
    assert_close(
        predictor.plain_output(variants), expected_outputs(model, data, predictor, variants), **CLOSE
    )


def test_a_model_with_node_embeddings_runs_on_whole_graphs():
    class Embedded(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.rest = nn.Parameter(torch.linspace(-1, 1, 120).view(30, 4)), build("gcn")

        def forward(self, x, edge_index):
            return self.rest(x + self.table[: len(x)], edge_index)

    model, data = Embedded(), random_graph()
    predictor = Predictor(model, data)
    variants = Variants(np.arange(5, 9), some_pairs(predictor, 4, 0))
    assert_close(predictor.output(variants), expected_outputs(model, data, predictor, variants), **CLOSE)


def test_a_gcn_with_another_activation_is_not_mistaken_for_a_plain_one():
    assert Predictor(Stack(GCNConv(4, 8), nn.Tanh(), GCNConv(8, 3)), random_graph()).tuned is None


@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_a_varied_predictor_equals_a_new_one(name):
    data, other = random_graph(features=64), build(name, features=64, seed=1)
    moved = data.clone().update({"x": data.x + 1})
    predictor = Predictor(build(name, features=64), data)
    variants = Variants(np.arange(4), some_pairs(predictor, 4, 0))
    predictor.output(variants)
    varied = predictor.varied(other, lambda nodes: torch.ones(len(nodes), 64))
    assert_close(varied.output(variants), expected_outputs(other, moved, predictor, variants), **CLOSE)
    assert_close(varied.clean_output, other(moved.x, moved.edge_index), **CLOSE)
