"""An exception in a user's explainer costs one explanation, and is reported."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from zoo import build, random_graph

import gxbench
from gxbench.attacks.search import Search
from gxbench.explainers.grad import Grad
from gxbench.explainers.smoothed import Smoothed

pytestmark = pytest.mark.usefixtures("no_searched_levels")
DATA, TARGETS = random_graph(), [1, 2, 4, 7, 9]
ARCS = DATA.edge_index.shape[1]


def gradient(model, x, edge_index, target):
    weights = torch.ones(edge_index.shape[1], requires_grad=True)
    return torch.autograd.grad(model(x, edge_index, edge_weight=weights)[target].max(), weights)[0]


def not_at_7(model, x, edge_index, target):
    if target == 7:
        raise FloatingPointError("did not converge")
    return gradient(model, x, edge_index, target)


def not_after_edits(model, x, edge_index, target):
    if edge_index.shape[1] != ARCS:
        raise IndexError("an unknown edge")
    return gradient(model, x, edge_index, target)


class BatchedNotAt7(Grad):
    def explain(self, predictor, scopes, labels, seed):
        if 7 in scopes.variants.targets:
            raise FloatingPointError("did not converge")
        return super().explain(predictor, scopes, labels, seed)


class Doubled(BatchedNotAt7):
    def explain(self, predictor, scopes, labels, seed):
        found = super().explain(predictor, scopes, labels, seed)
        return type(found)(scopes, 2 * found.scores)


def audit(explainer, attack="local", threat="paper", model=None, data=DATA, **options):
    options = {"targets": TARGETS, "sanity": None} | options
    return gxbench.audit(model or build("gcn"), data, explainer, attack, 1, threat, **options)


@pytest.mark.parametrize("threat", ["paper", "mislead"])
@pytest.mark.parametrize(
    ("failing", "sound"),
    [
        (not_at_7, gradient),
        (BatchedNotAt7(), Grad()),
        (Smoothed(explainer=BatchedNotAt7(), samples=2), Smoothed(explainer=Grad(), samples=2)),
    ],
    ids=["function", "class", "smoothed"],
)
def test_a_failing_target_costs_its_row_and_changes_no_other(failing, sound, threat):
    found, expected = (audit(each, threat=threat, sanity="mprt").targets for each in (failing, sound))
    lost = found.target == 7
    assert found.status[lost].tolist() == ["explainer failed"]
    assert found[lost][["cosine", "faithfulness_clean", "sanity"]].isna().all(axis=None)
    pd.testing.assert_frame_equal(found[~lost], expected[~lost], atol=1e-4)


def test_a_failure_inside_another_explainer_is_still_one():
    assert audit(Doubled()).targets.query("status == 'explainer failed'").target.tolist() == [7]


@pytest.mark.parametrize("threat", ["paper", "mislead"])
def test_a_failure_on_an_attacked_graph_is_no_success(threat, tmp_path):
    data = DATA.clone().update({"node_ids": [f"n{node}" for node in range(30)]})
    report = audit(not_after_edits, Search(queries=4), threat, data=data, targets=["n7", "n9"])
    rows, failures = report.targets, report.summary["settings"]["failures"]
    assert (rows.status == "ok").all()
    assert not rows.flips.any()
    assert rows.cosine.eq(1).all()
    assert rows.local_cosine[rows.local_flips > 0].isna().all()
    assert failures["count"] > failures["targets"] == 2
    (flip,) = failures["first"]["flips"]
    shown = (
        f"target n7, after the flips {flip['action']} ({flip['u']}, {flip['v']}): IndexError: an unknown edge"
    )
    report.save(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["counts"]["failures"] == failures["count"]
    for text in (
        str(report),
        str(gxbench.AuditReport.load(tmp_path)),
        (tmp_path / "report.html").read_text("utf-8"),
    ):
        assert shown in text


def test_flips_that_were_chosen_blindly_and_fail_are_in_no_figure():
    report = audit(not_after_edits, "flip")
    assert set(report.targets.status) == {"explainer failed"}
    assert report.targets[["cosine", "faithfulness_attacked", "destroyed"]].isna().all(axis=None)
    assert report.verdict.label == "inconclusive"


def test_a_failure_under_other_weights_is_no_sign_of_following_them():
    model = build("gcn")

    def picky(given, x, edge_index, target):
        if target == 7 and not torch.equal(given.convs[1].lin.weight, model.convs[1].lin.weight):
            raise ValueError("not my model")
        return gradient(given, x, edge_index, target)

    report = audit(picky, sanity="mprt")
    assert (report.targets.status == "ok").all()
    assert report.targets.target[report.targets.sanity.isna()].tolist() == [7]
    assert "target 7, under an altered model: ValueError: not my model" in str(report)


@pytest.mark.parametrize("call", [gxbench.audit, gxbench.explain_many, gxbench.faithfulness])
def test_if_every_call_fails_that_is_the_error(call):
    with pytest.raises(gxbench.InputError, match=r"every target: ZeroDivisionError: .*in <lambda>"):
        call(build("gcn"), DATA, explainer=lambda *_: 1 / 0, targets=TARGETS)


def test_the_other_functions_warn_and_go_on():
    with pytest.warns(UserWarning, match="target 7, without flips: FloatingPointError"):
        scores = gxbench.explain_many(build("gcn"), DATA, TARGETS, not_at_7)
    assert np.array_equal(scores.score.isna(), scores.target == 7)
    with pytest.warns(UserWarning, match="target 7"):
        rows = gxbench.faithfulness(build("gcn"), DATA, not_at_7, TARGETS)
    assert rows.target[rows.status == "explainer failed"].tolist() == [7]


def test_threads_and_a_resumed_run_report_the_same_failures(tmp_path, capsys):
    data = random_graph(90, 200)
    alone, threads, _, resumed = (
        audit(BatchedNotAt7(), data=data, targets=None, **options).summary
        for options in ({"workers": 1}, {"workers": 2}, {"checkpoint": tmp_path}, {"checkpoint": tmp_path})
    )
    assert alone["counts"]["failures"] == 1
    assert alone == threads == resumed
    assert "afresh" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "test", ["mprt", "emprt", gxbench.SmoothMPRT(samples=2)], ids=["mprt", "emprt", "smprt"]
)
@pytest.mark.parametrize("only_if_altered", [False, True])
def test_sanity_leaves_out_a_target_that_fails_under_any_model(test, only_if_altered):
    model = build("gcn")

    def explainer(given, *arguments):
        same = torch.equal(given.convs[1].lin.weight, model.convs[1].lin.weight)
        return (gradient if same and only_if_altered else not_at_7)(given, *arguments)

    with pytest.warns(UserWarning, match="target 7"):
        rows = gxbench.sanity(model, DATA, explainer, test, TARGETS)
    assert rows.target[rows.status == "explainer failed"].tolist() == [7]
    assert rows.target[rows.score.isna()].tolist() == [7]
    with pytest.raises(gxbench.InputError, match="every target"):
        gxbench.sanity(model, DATA, lambda *_: 1 / 0, test, TARGETS)
