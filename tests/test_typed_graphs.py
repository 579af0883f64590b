"""`explain` and `audit` on HeteroData, checked on the edited HeteroData with the plain model."""

from functools import cache

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.nn import HeteroConv, SAGEConv
from zoo import audit, calibrated_once

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.search import Search
from gxbench.auditing.inputs import open_inputs
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.graph import Variants
from gxbench.heterogeneous.training import Training
from gxbench.support.seeds import seeded_globals

pytestmark = pytest.mark.usefixtures("no_searched_levels")
MODELS = ["hgt", "simple-hgn", "treexgnn", "layer-per-type"]


class LayerPerType(nn.Module):
    def __init__(self, data):
        super().__init__()
        self.layers = nn.ModuleList(
            HeteroConv({kind: SAGEConv(8, size) for kind in data.edge_types}) for size in (8, 5)
        )

    def forward(self, x_dict, edge_index_dict):
        hidden = {name: h.relu() for name, h in self.layers[0](x_dict, edge_index_dict).items()}
        return self.layers[1](x_dict | hidden, edge_index_dict)


@cache
def system(name, multi_label=True):
    data = gxbench.synhin("imdb", motifs=30, features=8, multi_label=multi_label)
    with seeded_globals(0):
        return (
            LayerPerType(data) if name == "layer-per-type" else Training(epochs=8, width=8).fit(name, data)
        ), data


def output_after(model, data, flips):
    edges = {kind: set(map(tuple, arcs.T.tolist())) for kind, arcs in data.edge_index_dict.items()}
    for flip in flips.itertuples():
        edges[flip.u_type, flip.relation, flip.v_type] ^= {
            (flip.u, flip.v)
        }  # a KeyError if outside the schema
        if (mirror := (flip.v_type, f"rev_{flip.relation}", flip.u_type)) in edges:
            edges[mirror] ^= {(flip.v, flip.u)}
    output = model(data.x_dict, {kind: torch.tensor(sorted(arcs)).T for kind, arcs in edges.items()})
    return (output["movie"] if isinstance(output, dict) else output).detach()


@pytest.mark.parametrize("name", MODELS)
def test_reported_attacks_check_out(name):
    model, data = system(name)
    call, options = (model, data, PGExplainer(epochs=1, fit_nodes=8)), {"budget": 2, "targets": [0, 7, 20]}
    with calibrated_once():
        for attack in (GXAttack(steps=4, candidates=32, start=0.2), Search(queries=8), "flip"):
            assert_checks_out(audit(*call, attack, **options), model, data, attack)


def assert_checks_out(report, model, data, attack):
    clean = output_after(model, data, report.flips[:0]).sigmoid()
    assert len(report.flips)
    for row in report.targets.itertuples():
        after = output_after(model, data, report.flips[report.flips.target == row.target])[
            row.target
        ].sigmoid()
        score = float(after[row.label_clean])
        assert row.label_clean == clean[row.target].argmax()
        assert row.prob_attacked == pytest.approx(
            score if clean[row.target].max() > 0.5 else 1 - score, abs=1e-5
        )
        assert attack == "flip" or torch.equal(after > 0.5, clean[row.target] > 0.5)


@pytest.mark.parametrize("name", MODELS)
def test_masks_change_the_output_and_a_weight_of_0_removes_the_edge(name):
    model, data = system(name)
    predictor = open_inputs(model, data).predictor
    scopes = predictor.scopes(Variants.clean(predictor.nodes[:4]))
    program, removed = predictor.compile(scopes.variants, scopes.edges), scopes.edges.column % 3 == 0
    kept = torch.from_numpy(~removed).float()
    assert (program(masks=kept[:, None].expand(-1, 2)).output - program().output).abs().amax(1).min() > 1e-3
    expected = predictor.plain_output(Variants(scopes.variants.targets, scopes.edges.where(removed)))
    torch.testing.assert_close(program(kept).output, expected, atol=2e-5, rtol=1e-4)


def test_integrated_gradients_are_complete_and_the_scope_is_the_typed_neighbourhood():
    model, data = system("hgt", multi_label=False)
    table = gxbench.explain(model, data, 7, IntegratedGradients(steps=200))
    whole, bare = (output_after(model, data, flips)[7] for flips in (table[:0], table))
    assert 2 * table.score.sum() == pytest.approx(float((whole - bare)[whole.argmax()]), rel=0.02, abs=1e-3)
    stars = data["movie", "stars", "actor"].edge_index
    assert sorted(table.query("u == 7 and relation == 'stars'").v) == sorted(stars[1, stars[0] == 7].tolist())


@pytest.mark.parametrize(
    "explainer", ["grad", GNNExplainer(epochs=3), "random"], ids=["grad", "gnnexplainer", "random"]
)
def test_gea_counts_the_motifs_edges(explainer):
    model, data = system("hgt", multi_label=False)
    report = audit(model, data, explainer, "flip", budget=1, targets=[7])
    truth = {
        (kind[1], u, v)
        for kind, rows in data.truth_edges_dict.items()
        for target, _, u, v in rows.tolist()
        if target == 7
    }
    top = set(
        report.edges.query("top and graph == 'clean'")[["relation", "u", "v"]].itertuples(
            index=False, name=None
        )
    )
    assert len(truth) == 6
    assert report.targets.gea_clean[0] == pytest.approx(len(top & truth) / len(top | truth))


def test_without_mirror_images_a_flip_is_one_arc_of_an_existing_type():
    data = system("hgt")[1].clone()
    for kind in [kind for kind in data.edge_types if kind[0] == "movie"]:
        del data[kind]
    data["movie", "follows", "movie"].edge_index = torch.stack([torch.arange(20), torch.arange(1, 21)])
    data["movie", "remakes", "movie"].edge_index = torch.stack([torch.arange(20), torch.arange(1, 21)])
    with seeded_globals(0):
        model = LayerPerType(data)
    report = audit(model, data, "grad", "local", budget=6, targets=range(8))
    assert {"follows", "remakes"} <= set(report.flips.relation)
    for row in report.targets.itertuples():
        after = output_after(model, data, report.flips[report.flips.target == row.target])[
            row.target
        ].sigmoid()
        assert np.isclose(
            row.prob_attacked, [after[row.label_clean], 1 - after[row.label_clean]], atol=1e-5
        ).any()


@pytest.mark.parametrize("name", MODELS)
def test_randomising_the_weights_changes_gradients_but_not_a_fixed_hash(name):
    given = system(name)
    with calibrated_once():
        grad, fixed = (gxbench.sanity(*given, each, "mprt", targets=6) for each in ("grad", "fixed-hash"))
    assert grad.score.mean() < 0.9
    assert fixed.score.tolist() == pytest.approx([1] * 6)
