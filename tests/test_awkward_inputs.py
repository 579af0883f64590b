"""Inputs that broke similar tools."""

import copy
import random

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch_geometric import explain
from torch_geometric import nn as pyg
from zoo import (
    MODELS,
    Stack,
    attacked,
    audit,
    build,
    calibrated_once,
    fresh_output,
    graph_of,
    random_graph,
    trained,
    unsearched_levels,
)

import gxbench
from gxbench import InputError, Task
from gxbench.attacks.deduction import DeductionAttack
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.loss import LossAttack
from gxbench.attacks.search import Search
from gxbench.auditing.inputs import open_inputs
from gxbench.engine.predictor import Predictor
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.pgm import PGMExplainer
from gxbench.explainers.smoothed import Smoothed
from gxbench.explainers.subgraphx import SubgraphX
from gxbench.models.classifier import Training
from gxbench.support.registry import method_names
from gxbench.support.seeds import seeded_globals

QUICK = {
    "subgraphx": SubgraphX(rollouts=1, samples=8, children=2),
    "pgm": PGMExplainer(samples=30),
    "gnnexplainer": GNNExplainer(epochs=5),
    "smoothed": Smoothed(explainer="grad", samples=3),
    "gxattack": GXAttack(steps=5, start=0.2),
    "search": Search(queries=8),
    "pgexplainer": PGExplainer(epochs=2),
    "loss": LossAttack(epochs=2),
    "deduction": DeductionAttack(epochs=2),
}
EXPLAINERS = [QUICK.get(name, name) for name in method_names("explainer")]
CONFIG = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}


def assert_borne_out(report, model, data, directed=False):
    assert len(report.flips)
    for row in report.targets.itertuples():
        flips = report.flips[report.flips.target == row.target][["u", "v"]]
        probabilities = fresh_output(model, data, flips, directed)[row.target].softmax(0)
        assert probabilities.argmax() == row.label_attacked
        assert row.prob_attacked == pytest.approx(float(probabilities[row.label_clean]), abs=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_every_explainer_and_attack_works_on_every_model(name):
    model, data = build(name), graph_of([(node, (node + 1) % 16) for node in range(16)] + [(4, 9), (5, 12)])
    with calibrated_once():
        assert_borne_out(audit(model, data, "fixed-hash", "flip", 2, targets=[4]), model, data)
        for explainer in EXPLAINERS:
            table = gxbench.explain(model, data, 4, explainer)
            assert len(table) > 3
            assert np.isfinite(table.score).all()
        predictor = open_inputs(model, data).predictor
    for attack in set(method_names("attack")) - {"worst-case"}:
        assert_borne_out(
            attacked(predictor, "grad", QUICK.get(attack, attack), 2, [4, 5, 9, 12]), model, data
        )


@pytest.mark.parametrize("explainer", EXPLAINERS, ids=method_names("explainer"))
def test_two_nodes_and_one_edge_give_one_row_and_no_edges_a_status(explainer, brief_stand_in):
    assert gxbench.explain(build("gcn"), graph_of([(0, 1)]), 0, explainer)[
        ["u", "v"]
    ].to_numpy().tolist() == [[0, 1]]
    for data in (graph_of([(0, 1), (1, 2)], 4), graph_of([], 4)):
        assert gxbench.explain(build("gcn"), data, 3, explainer).empty
        row = audit(build("gcn"), data, explainer, QUICK["gxattack"], targets=[3]).targets.iloc[0]
        assert (row.status, row.flips, np.isnan(row.cosine)) == ("no edges", 0, True)


@pytest.mark.parametrize("attack", method_names("attack"))
@pytest.mark.parametrize("name", ["gcn", "gat"])
def test_attacks_cope_with_tiny_graphs_and_isolated_targets(name, attack):
    report = audit(build(name), graph_of([(0, 1)], 3), "grad", QUICK.get(attack, attack), budget=4)
    assert report.targets.status.tolist() == ["ok", "ok", "no edges"]
    assert report.targets.cosine[:2].between(0, 1).all()


def test_a_target_that_is_cut_off_has_cosine_and_gea_0():
    data = graph_of([(0, 1)])
    data.truth_edges = torch.tensor([[0, 0, 1]])
    row = audit(build("gcn"), data, "grad", "flip", budget=1, targets=[0]).targets.iloc[0]
    assert (row.flips, row.gea_clean, row.cosine, row.gea_attacked) == (1, 1, 0, 0)


def test_gat_sees_its_self_loops_and_scores_line_up_with_the_edges():
    pairs = [(0, 0), (0, 1), (1, 1), (1, 2), (0, 3), (2, 4)]
    model, data = build("gat"), graph_of(pairs)
    table = gxbench.explain(model, data, 0, "grad").set_index(["u", "v"]).score
    assert sorted(table.index) == sorted(pairs[:-1])
    without_loops = gxbench.explain(model, graph_of([(0, 1), (1, 2), (0, 3), (2, 4)]), 0, "grad")
    # GAT replaces a graph's loops by its own, so the other edges' gradients must not move.
    np.testing.assert_allclose(
        table[list(zip(without_loops.u, without_loops.v, strict=True))], without_loops.score, atol=1e-6
    )
    report = audit(build("gatv2-no-loops"), data, "grad", QUICK["search"], 2)
    assert_borne_out(report, build("gatv2-no-loops"), data)


class Pooled(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = build("gcn")

    def forward(self, x, edge_index):
        return self.body(x, edge_index).mean(0, keepdim=True)


class NeedsBatch(Pooled):
    def forward(self, x, edge_index, batch):
        return pyg.global_mean_pool(self.body(x, edge_index), batch)


class Links(Pooled):
    def forward(self, x, edge_index):
        return self.body(x, edge_index)[edge_index].prod(0).sum(1)


class AlwaysDrops(Pooled):
    def forward(self, x, edge_index):
        return self.body(nn.functional.dropout(x), edge_index)


def test_a_model_that_keeps_its_activations_works():
    class Keeps(Pooled):
        def forward(self, x, edge_index):
            self.last = self.body(x, edge_index)
            return self.last.tanh()

    assert_borne_out(audit(Keeps(), random_graph(), "gradcam", "flip"), Keeps(), random_graph())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AlwaysDrops(), "random in evaluation mode"),
        (Stack(nn.Linear(4, 3)), "no message passing"),
        (Pooled(), "graph-level"),
        (NeedsBatch(), "graph-level"),
        (Links(), "link-level"),
        (build("gcn", features=7), "does not fit this graph of 30 nodes and 4 float32 features"),
        (build("gcn").double(), "does not fit"),
        ("model.pt", "must be a torch.nn.Module"),
    ],
)
def test_other_kinds_of_model_are_refused_by_name(model, message):
    with pytest.raises(InputError, match=message):
        audit(model, random_graph())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": [30]}, "target 30 is out of range"),
        ({"targets": [-1]}, "target -1 is out of range"),
        ({"targets": []}, "no node is selected"),
        ({"targets": [True, False]}, "one entry per node"),
        ({"budget": -1}, "budget: input should be greater"),
        ({"budget": 2.5}, "budget: input should be a valid integer"),
        ({"threat": "loose"}, "unknown threat 'loose'"),
        ({"explainer": "lime"}, "unknown explainer 'lime'"),
        ({"attack": "nettack"}, "unknown attack 'nettack'"),
        ({"predicted_class": 7}, "predicted_class"),
        ({"allowed": lambda u, v, adding: True}, "one boolean per flip"),
        ({"explainer": lambda model, x, edge_index, target: x}, "one score per column of edge_index"),
    ],
)
def test_bad_arguments_get_one_line(options, message):
    with pytest.raises(InputError, match=message) as error:
        audit(build("gcn"), random_graph(), **options)
    assert "\n" not in str(error.value)


def test_targets_by_id_mask_or_class_and_results_by_the_users_ids():
    model, data = build("gcn"), random_graph()
    named = data.clone().update({"node_ids": [f"n{row}" for row in range(30)]})
    options = {"explainer": "grad", "attack": "flip"}
    by_id = audit(model, named, targets=["n4", "n9"], **options)
    by_mask = audit(model, data, targets=torch.isin(torch.arange(30), torch.tensor([4, 9])), **options)
    assert (
        by_id.flips[["target", "u", "v"]].to_numpy().tolist()
        == by_mask.flips[["target", "u", "v"]].map("n{}".format).to_numpy().tolist()
    )
    predicted = model(data.x, data.edge_index).argmax(1)
    of_class = audit(model, data, predicted_class=int(predicted[0]), **options).targets.target
    assert of_class.tolist() == (predicted == predicted[0]).nonzero()[:, 0].tolist()


@pytest.mark.parametrize("explainer", EXPLAINERS, ids=method_names("explainer"))
def test_one_seed_gives_one_explanation_and_two_checkpoints_give_two(explainer):
    (model, data), other = trained("syn1"), Training(epochs=5).gcn(trained("syn1")[1], 1)
    first, again, second = (
        gxbench.explain_many(each, data, range(8), explainer, seed=5) for each in (model, model, other)
    )
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert first.equals(second) == (explainer in ("random", "fixed-hash", "nearest", "low-degree"))


@pytest.mark.parametrize(
    ("value", "status"), [(0.0, "constant explanation"), (np.nan, "non-finite explanation")]
)
def test_useless_explanations_are_flagged_and_left_out_of_the_means(value, status):
    def partly_broken(model, x, edge_index, target):
        return torch.full((edge_index.shape[1],), value) if target == 4 else x[edge_index, 0].sum(0)

    rows = audit(build("gcn"), random_graph(), partly_broken, "flip", targets=[4, 5]).targets
    assert rows.status.tolist() == [status, "ok"]
    assert rows.cosine.mean() == rows.cosine[1]


def test_a_float64_model_works(brief_stand_in):
    model, data = build("gcn").double(), random_graph()
    single = gxbench.explain(build("gcn"), data, 4, "ig")
    data.x = data.x.double()
    np.testing.assert_allclose(gxbench.explain(model, data, 4, "ig"), single, atol=1e-5)
    assert_borne_out(audit(model, data, "grad", QUICK["gxattack"], targets=[4, 5]), model, data)
    predictor = Predictor(model, data)
    for explainer in EXPLAINERS:
        assert_borne_out(attacked(predictor, explainer, QUICK["gxattack"], 15, [4, 5]), model, data)


@pytest.mark.parametrize("finish", [None, torch.sigmoid])
@unsearched_levels()
def test_one_score_is_kept_on_its_side_of_the_threshold(finish):
    data = random_graph()
    with seeded_globals(0), torch.no_grad():
        model = Stack(pyg.GCNConv(4, 8), pyg.GCNConv(8, 1), finish=finish).eval()
        model.layers[1].bias -= (
            3.5 + (torch.logit if finish else nn.Identity())(model(data.x, data.edge_index)).median()
        )

    def above(flips, target):
        score = fresh_output(model, data, flips)[target]
        return int((score if finish else score.sigmoid()) > 0.03)

    options = {"task": Task(threshold=0.03), "explainer": "grad", "budget": 8}
    assert audit(model, data, attack="rewire", **options).targets.delta_label.sum() > 0
    report = audit(model, data, attack="local", **options)
    assert set(report.targets.label_clean) == {0, 1}
    for row in report.targets.itertuples():
        flips = report.flips[report.flips.target == row.target][["u", "v"]]
        assert above([], row.target) == above(flips, row.target) == row.label_clean


def test_logits_log_probabilities_and_probabilities_give_the_same_report():
    data, base = random_graph(), build("gcn")
    reports = [
        audit(Stack(*base.convs, finish=finish), data, "fixed-hash", "flip").targets.prob_attacked
        for finish in (None, nn.LogSoftmax(1), nn.Softmax(1))
    ]
    np.testing.assert_allclose(reports[1:], reports[:1] * 2, atol=1e-6)


@pytest.mark.parametrize("name", ["gcn", "sage"])
@unsearched_levels()
def test_one_way_parallel_and_looped_edges_stay_as_they_are(name):
    model, data = build(name), random_graph(edges=70, directed=True)
    data.edge_index = torch.cat([data.edge_index, data.edge_index[:, :20], torch.arange(5).expand(2, -1)], 1)
    report = audit(model, data, QUICK["pgexplainer"], QUICK["gxattack"])
    assert report.targets.label_clean.tolist() == model(data.x, data.edge_index).argmax(1).tolist()
    assert (report.flips.u > report.flips.v).any()
    assert_borne_out(report, model, data, directed=True)


@pytest.mark.parametrize("kind", ["edge_weight", "edge_attr"])
@unsearched_levels()
def test_edge_data_reaches_the_model_and_added_edges_get_the_fill(kind):
    data = random_graph()
    values = data.x[data.edge_index].sum(0).abs()
    data[kind] = values[:, 0] if kind == "edge_weight" else values
    with seeded_globals(0):
        model = (pyg.GCN(4, 8, 2, 3) if kind == "edge_weight" else pyg.GAT(4, 8, 2, 3, edge_dim=4)).eval()
    call = model, data, QUICK["pgexplainer"], QUICK["gxattack"]
    report = audit(*call, targets=8)
    assert_borne_out(report, model, data)
    filled = audit(*call, targets=8, edge_fill={kind: 9.0})
    assert not np.allclose(filled.targets.prob_attacked, report.targets.prob_attacked)


def test_a_pyg_explainer_is_rebound():
    model, data = build("gcn"), random_graph()
    algorithm = explain.CaptumExplainer("InputXGradient")
    for_another = explain.Explainer(build("gcn", seed=1), algorithm, "model", CONFIG, edge_mask_type="object")
    direct = explain.Explainer(copy.deepcopy(model), algorithm, "model", CONFIG, edge_mask_type="object")
    masks = direct(data.x, data.edge_index, index=4).edge_mask
    for row in gxbench.explain(model, data, 4, for_another).itertuples():
        columns = (torch.tensor([row.u, row.v]) == data.edge_index.sort(0).values.T).all(1)
        assert row.score == pytest.approx(masks[columns].mean().item(), abs=1e-6)


def test_unlabelled_nodes_are_left_out_of_training_and_are_still_targets():
    data = trained("syn1")[1].clone()
    left_out = data.clone().update({"train_mask": data.train_mask & (torch.arange(data.num_nodes) >= 20)})
    data.y[:20] = -1
    model = Training(epochs=20).gcn(data, 0)
    torch.testing.assert_close(model.state_dict(), Training(epochs=20).gcn(left_out, 0).state_dict())
    assert audit(model, data, targets=[0, 1]).targets.status.tolist() == ["ok", "ok"]


def test_masks_left_behind_by_pygs_gnnexplainer_change_nothing():
    model, data = build("gat"), random_graph()
    before = gxbench.explain(model, data, 4)
    explain.Explainer(model, explain.GNNExplainer(2), "model", CONFIG, edge_mask_type="object")(
        data.x, data.edge_index, index=4
    )
    pd.testing.assert_frame_equal(gxbench.explain(model, data, 4), before)


@pytest.mark.parametrize("name", ["gcn-cached", "gcn-batchnorm-skip"])
def test_the_callers_model_data_and_generators_are_untouched(name, brief_stand_in):
    model, data = build(name).train(), random_graph()
    model.kept = model(data.x, data.edge_index)  # deepcopy refuses such an activation

    def vandal(model, x, edge_index, target):
        next(model.parameters()).data.zero_()
        x.zero_()
        return torch.rand(edge_index.shape[1]) + random.random() + np.random.rand()  # noqa: NPY002

    def state():
        hooks = [
            (key, len(value))
            for module in model.modules()
            for key, value in vars(module).items()
            if "hooks" in key
        ]
        flags = [(module.training, getattr(module, "cached", None)) for module in model.modules()]
        tensors = [*model.state_dict().values(), data.x, data.edge_index, torch.get_rng_state()]
        gradients = [(parameter.requires_grad, parameter.grad) for parameter in model.parameters()]
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_num_threads()  # noqa: NPY002
        return hooks, flags, [tensor.tolist() for tensor in tensors], gradients, generators

    before = state()
    with calibrated_once(), unsearched_levels():
        for explainer in (*EXPLAINERS, vandal):
            audit(model, data, explainer, QUICK["gxattack"], targets=[4])
    assert state() == before


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_works_where_the_caller_has_switched_gradients_off(mode):
    model, data = build("gat"), random_graph()
    expected = audit(model, data, "grad", QUICK["gxattack"], targets=[4]).targets
    with mode():
        pd.testing.assert_frame_equal(
            audit(model, data, "grad", QUICK["gxattack"], targets=[4]).targets, expected
        )
