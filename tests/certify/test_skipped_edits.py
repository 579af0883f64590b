"""Only edits that can change nothing are left out."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from small_cases import node_case, removals
from torch_geometric.data import HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero
from zoo import graph_of, random_graph

import gxbench
from gxbench.attacks.search import Search
from gxbench.auditing.bench import Bench
from gxbench.auditing.certificates.flip_sets import FlipSets
from gxbench.auditing.inputs import open_inputs
from gxbench.core.ragged import Ragged
from gxbench.engine.crops.program import Reach
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.grad import Grad
from gxbench.graph.graph import Graph, Variants
from gxbench.metrics.top_sets import TopSets
from gxbench.support.registry import method_class, method_names
from gxbench.support.seeds import seeded_globals
from gxbench.threats.threat import THREATS


def crop_of(edges, reach, directed):
    graph = nx.DiGraph(edges) if directed and not reach.both_ways else nx.Graph(edges).to_directed()
    graph.add_node(0)
    hop = nx.single_source_shortest_path_length(graph.reverse(), 0, reach.hops)
    inside = [(u, v) for u, v in edges if u in hop and v in hop]
    return frozenset(
        (u, v)
        for u, v in inside
        if reach.induced or (hop[v] if directed else min(hop[u], hop[v])) < reach.hops
    )


@pytest.mark.parametrize(
    ("reach", "directed"),
    [(Reach(2, False), False), (Reach(2, True), False), (Reach(3, False), True), (Reach(2, True), True),
     (Reach(2, True, True), True)],
)  # fmt: skip
def test_the_listed_sets_give_each_crop_that_any_set_gives_exactly_once(reach, directed):
    data = random_graph(7, 7, seed=3, directed=directed)
    graph, budget = Graph(data.edge_index.numpy(), 7, directed=directed), 2 if directed else 3
    pairs = list((permutations if directed else combinations)(range(7), 2))
    edges = set(map(tuple, data.edge_index.T.tolist())) & set(pairs)
    every = [set(flips) for size in range(budget + 1) for flips in combinations(pairs, size)]
    sets = FlipSets(graph, np.array([0]), reach, lambda keys: np.not_equal(*graph.ends(keys))).up_to(budget)
    listed = [frozenset(), *(frozenset(divmod(key, 7) for key in keys) for keys in sets)]
    assert len(set(listed)) == len(listed) < len(every)
    assert [len(each) for each in listed] == sorted(map(len, listed))
    assert {crop_of(edges ^ flips, reach, directed) for flips in listed} == {
        crop_of(edges ^ flips, reach, directed) for flips in every
    }


BUILT_IN = [method_class("explainer", name, Explainer) for name in method_names("explainer")]


@pytest.mark.parametrize("kind", [kind for kind in BUILT_IN if kind.reads])
def test_no_skipped_flip_moves_a_score(kind):
    model, data = node_case()
    predictor = open_inputs(model, data).predictor
    settings = {name: 2 for name in ("epochs", "rollouts") if name in kind.model_fields}
    bench = Bench(predictor, kind(**settings).fit(predictor, 0), np.array([0]), 0)
    clean = bench.subject.clean(bench.targets, TopSets(), with_faithfulness=False)
    listed = {key for (key,) in bench.edit_space(clean, 1, THREATS["paper"]).listed(0)}
    skipped = [key for u, v in combinations(range(9), 2) if (key := 9 * u + v) not in listed]
    assert skipped
    flips = Ragged.singletons(np.array(skipped))
    after = bench.subject.explain(Variants(0 * flips.values, flips), clean.labels.expand(len(skipped)), 0)
    assert after.scores == pytest.approx(np.tile(clean.explanations.scores, len(skipped)), abs=1e-5)


def unskipped(monkeypatch, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr("gxbench.auditing.certificates.flips.influence", lambda *_: None)
        return gxbench.certify(*arguments, **options)


@pytest.mark.parametrize(("name", "directed"), [("gcn", False), ("sage", True), ("hand-written", False)])
def test_skipping_changes_nothing_but_the_count(monkeypatch, name, directed):
    def rule(u, v, adding):
        return ~adding | ((u + v) % 4 == 0)

    arguments, options = (*node_case(name, directed), "grad", 2), {"targets": [0, 3, 5], "allowed": rule}
    some, every = gxbench.certify(*arguments, **options), unskipped(monkeypatch, *arguments, **options)
    pd.testing.assert_frame_equal(*(rows[["status", "worst", "exact"]] for rows in (some, every)), atol=1e-5)
    assert some.tried.sum() < every.tried.sum() and (some.worst < some.unedited).any()


def test_degree_normalisation_reaches_one_hop_beyond_the_scope():
    model, data = node_case()
    rows = gxbench.certify(model, data, "grad", targets=[0], allowed=lambda u, v, adding: u * v == 4 * 5)
    assert rows.tried[0] == 1


class OwnGrad(Grad):
    """It could read anything."""


def by_features(model, x, edge_index, target):
    return x[edge_index, 0].sum(0)


@pytest.mark.parametrize(
    ("name", "explainer"),
    [("gcn-layernorm", "grad"), ("gcn", OwnGrad()), ("gcn", by_features), ("gcn", "smoothed")],
)
def test_nothing_is_skipped_if_the_model_or_the_explainer_may_read_the_whole_graph(name, explainer):
    model, data = node_case(name)
    far = gxbench.certify(model, data, explainer, targets=[0], allowed=lambda u, v, adding: u * v == 7 * 8)
    assert far.tried[0] == 1


def test_an_adapters_crop_limits_the_edits():
    data = graph_of([(node, node + 1) for node in range(999)])
    rows = gxbench.certify(node_case()[0], data, by_features, targets=[500], allowed=removals)
    assert rows.tried[0] == 6 and rows.exact[0]


def test_every_relation_that_the_types_admit_is_tried(monkeypatch):
    data = HeteroData()
    with seeded_globals(0):
        data["user"].x, data["item"].x = torch.randn(4, 3), torch.randn(3, 3)
        data["user"].y = torch.tensor([0, 1, 0, 1])
        for name, arcs in (("buys", [[0, 1, 1, 2, 3], [0, 0, 1, 1, 2]]), ("rates", [[0, 2], [1, 2]])):
            data["user", name, "item"].edge_index = torch.tensor(arcs)
            data["item", f"rev_{name}", "user"].edge_index = torch.tensor(arcs).flip(0)
        model = to_hetero(GraphSAGE(3, 8, 2, 2, act="tanh"), data.metadata()).eval()
    some = gxbench.certify(model, data, "occlusion", targets=[0, 3], attack=Search(queries=64))
    every = unskipped(monkeypatch, model, data, "occlusion", targets=[0, 3])
    assert every.tried.tolist() == [2 * 4 * 3] * 2 and some.tried.sum() < every.tried.sum()
    assert some.worst.tolist() == pytest.approx(every.worst.tolist(), abs=1e-5)
    assert some.attacked.tolist() == pytest.approx(some.worst.tolist(), abs=1e-5)
    assert {edit[3:] for edits in some.edits for edit in edits} <= {
        ("user", name, "item") for name in ("buys", "rates")
    }
    assert any(some.edits)
