"""Limits, notes, bad input, the mark in an audit, and the command."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from small_cases import TAILED, node_case, removals
from test_docs import run_page
from zoo import graph_of

import gxbench
from gxbench import AuditReport, InputError, cli
from gxbench.attacks.local import LocalFlipping
from gxbench.engine.predictor import Predictor
from gxbench.explainers.occlusion import Occlusion


def certify(explainer="occlusion", budget=1, **options):
    return gxbench.certify(*node_case(), explainer, budget, **{"targets": [0]} | options).iloc[0]


def test_the_limit_is_met_exactly_and_decides_only_what_it_can():
    whole = certify()
    low, high = {"pass_mark": 1e-9, "targets": [4]}, {"pass_mark": 1}
    assert whole.exact and whole.note == "" and certify(limit=int(whole.tried)).equals(whole)
    short = certify(limit=int(whole.tried) - 1, **high)
    assert (short.status, short.tried, short.exact) == ("broken", whole.tried - 1, False)
    assert certify(allowed=removals, **low).status == "proved"
    short = certify(allowed=removals, limit=2, **low)
    assert (short.status, short.tried, short.note) == ("unknown", 2, "limit reached")


def test_an_astronomically_large_space_is_never_listed():
    data = graph_of([(node, node + 1) for node in range(19_999)])
    rows = gxbench.certify(node_case()[0], data, "grad", 10_000, "strict", [9], limit=50, pass_mark=1e-9)
    assert rows.tried.tolist() == [50]


def test_it_can_stop_at_the_first_break():
    whole = certify(budget=2, pass_mark=0.9)
    stopped = certify(budget=2, pass_mark=0.9, stop_at_break=True)
    assert (stopped.status, stopped.exact, stopped.note) == ("broken", False, "stopped at a break")
    assert whole.worst < stopped.worst < 0.9 and stopped.tried < whole.tried


def test_a_random_explainer_is_certified_for_one_seed():
    first, second = (certify("random", seed=seed, allowed=removals) for seed in (0, 1))
    assert (first.note, second.note) == (
        "for seed 0 only",
        "for seed 1 only",
    ) and first.unedited != second.unedited


def test_a_target_without_a_figure_is_unknown():
    rows = gxbench.certify(node_case()[0], graph_of([*TAILED, (9, 10)], 12), "grad", targets=[9, 11])
    assert rows.note.tolist() == ["edges do not matter", "no edges"]
    assert (rows.status == "unknown").all() and rows.worst.isna().all() and not rows.tried.any()


class Brittle(Occlusion):
    def explain(self, predictor, scopes, labels, seed):
        if (scopes.variants.flips.values == 9 * 4 + 5).any():
            raise ValueError("not this edge")
        return super().explain(predictor, scopes, labels, seed)


def test_a_graph_on_which_the_explainer_fails_prevents_a_proof():
    options = {"allowed": removals, "pass_mark": 1e-9}
    with pytest.warns(UserWarning, match="not this edge"):
        row = certify(Brittle(), **options)
    assert certify(**options).status == "proved" and (row.status, row.note) == ("unknown", "explainer failed")


def test_the_plain_model_decides_whether_the_worst_graph_is_admissible(monkeypatch):
    options = {"budget": 2, "threat": "strict", "targets": [3], "explainer": "grad"}
    expected = certify(**options)
    monkeypatch.setattr(Predictor, "output", lambda self, variants: self.clean_output[variants.targets])
    assert certify(**options).worst == expected.worst
    monkeypatch.setattr(Predictor, "plain_output", Predictor.output)
    monkeypatch.setattr(Predictor, "held_to", lambda self, reported: self)
    assert certify(**options).worst < expected.worst


def test_it_goes_on_from_a_checkpoint_and_leaves_its_inputs_alone(tmp_path, capsys):
    (model, data), state = node_case(), torch.get_rng_state()
    edges = data.edge_index.clone()
    first, second = (
        gxbench.certify(model, data, "grad", allowed=removals, checkpoint=tmp_path, workers=workers)
        for workers in (1, 2)
    )
    assert "Resumed" in capsys.readouterr().err
    pd.testing.assert_frame_equal(first, second)
    assert torch.equal(edges, data.edge_index) and torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0}, "limit"),
        ({"budget": -1}, "budget"),
        ({"pass_mark": 1.5}, "pass_mark"),
        ({"stop_at_break": "no"}, "stop_at_break"),
        ({"threat": "gentle"}, "unknown threat"),
        ({"threat": "analogue"}, "list of molecules"),
        ({"targets": "auto"}, "targets must be"),
        ({"allowed": "remove"}, "allowed must be a function"),
        ({"allowed": lambda u, v, adding: True}, "one boolean per flip"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        certify(**options)


def test_an_audit_marks_its_targets_as_certify_does(tmp_path):
    options = {"budget": 1, "pass_mark": 0.3}
    report = gxbench.audit(
        *node_case(), "grad", LocalFlipping(samples=1), sanity=None, certify=True, **options
    )
    rows, exact = report.targets, gxbench.certify(*node_case(), "grad", **options)
    assert rows.certificate.tolist() == exact.status.tolist() and {"proved", "broken"} <= set(exact.status)
    proved, missed = rows.certificate == "proved", rows.certificate_edits != ""
    assert np.allclose(rows.certificate_worst[proved], exact.worst[proved], atol=1e-5)
    assert missed.any() and (rows.faithfulness_attacked[missed] >= 0.3).all()
    assert not rows.certificate_tried[rows.faithfulness_attacked < 0.3].any()
    assert report.summary["counts"]["certificates"]["proved"] == proved.sum()
    assert f"Certified: {proved.sum()} proved" in str(report)
    report.save(tmp_path / "out")
    pd.testing.assert_frame_equal(AuditReport.load(tmp_path / "out").targets, rows, check_dtype=False)
    assert "certify=True" in (tmp_path / "out/report.html").read_text("utf-8")


def run(line):
    cli.main(shlex.split(line))


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("graph").mkdir()
    nodes = [f"n{node},{node % 2},{node % 3},{node / 4}" for node in range(9)]
    Path("graph/nodes.csv").write_text("\n".join(["id,label,f,g", *nodes]))
    Path("graph/edges.csv").write_text("\n".join(["source,target", *(f"n{u},n{v}" for u, v in TAILED)]))
    options = "graph --explainer grad --threat paper --budget 1 --allow remove --ids n0 n4"
    with pytest.raises(SystemExit) as stop:
        run(f"certify {options} --require proved --out out")
    table, summary = pd.read_csv("out/certificates.csv"), json.loads(Path("out/summary.json").read_text())
    broken = table[table.status == "broken"]
    assert stop.value.code == 3 and summary["counts"]["broken"] == len(broken) > 0
    assert f"{len(broken)} broken, 0 unknown, at the mark of 0.8" in capsys.readouterr().out
    ((u, v, action),) = json.loads(broken.edits.iloc[0])
    assert (int(u[1:]), int(v[1:])) in TAILED and action == "remove"

    run(f"certify {options} --budget 0 --require proved --out out")
    assert json.loads(Path("out/summary.json").read_text())["counts"]["proved"] == 2
    run(f"audit {options} --attack local --sanity none --certify --out audit")
    assert AuditReport.load("audit").targets.certificate.tolist() == table.status.tolist()
    for line, message in (
        (f"audit {options} --limit 9", "needs --certify"),
        (f"certify {options} --out audit", "no part of"),
    ):
        with pytest.raises(SystemExit, match=message):
            run(line)


def test_the_example_in_the_manual_runs():
    assert run_page("certificates.md")["rows"].exact.all()
