import inspect
import re
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch_geometric.nn import GCN

import gxbench
from gxbench import cli
from gxbench.cli import audit
from gxbench.datasets import validation
from gxbench.models.gine import GineTraining
from gxbench.report.audit_report import AuditReport

pytestmark = pytest.mark.usefixtures("no_searched_levels")
IDS = ["007", "=1+1", "<script>", "'a", *(f"n{number}" for number in range(4, 20))]
MINE = """
from torch_geometric.nn import GAE, GCN

def build(data): return GCN(data.num_features, 4, 2, 2)
def double(): return GCN(2, 4, 2, 2).double()
def wider(): return GCN(2, 5, 2, 2)
def deeper(): return GCN(2, 2, 3, 2)
def for_another_graph(): return GCN(9, 4, 2, 2)
def greedy(inputs, classes): pass
def forgetful(): pass
def broken(): return 1 / 0
def by_features(model, x, edge_index, target): return x[edge_index, 0].sum(0)
def value(): return GCN(2, 4, 2, 1)
def autoencoder(): return GAE(GCN(2, 4, 2))
def spares_n5(u, v, adding): return u != "n5"

from torch_geometric.explain import DummyExplainer, Explainer
CONFIG = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
two_masks = Explainer(GCN(2, 4, 2, 2), DummyExplainer(), "model", CONFIG, "attributes", "object")
"""
QUICK = "--explainer grad --attack local --budget 2"
OWN_MODEL = "--model mine.py:build --weights weights.pt"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    nodes = [
        f"{name},{'ham' if row < 10 else 'spam'},{row / 10 - 1},{row % 3 / 9}" for row, name in enumerate(IDS)
    ]
    edges = [f"{IDS[row - step]},{name}" for row, name in enumerate(IDS) for step in (1, 2)]
    Path("graph").mkdir()
    Path("graph/nodes.csv").write_text("\n".join(["id,label,f,g", *nodes]))
    Path("graph/edges.csv").write_text("\n".join(["source,target", *edges]))
    Path("mine.py").write_text(MINE)
    torch.manual_seed(0)
    torch.save(GCN(2, 4, 2, 2).state_dict(), "weights.pt")


def run(line):
    cli.main(shlex.split(line))


def audited(line):
    run(f"audit {line} --out out")
    return AuditReport.load("out")


def refusal(line):
    with pytest.raises(SystemExit) as stop:
        run(line)
    assert stop.value.code.startswith("error: ") and "\n" not in stop.value.code
    return stop.value.code


def test_an_empty_table_is_called_empty_whatever_the_options():
    Path("empty.csv").touch()
    assert "empty.csv: the file is empty" in refusal("audit empty.csv --label y")


def test_the_default_model_is_tested_on_held_out_nodes(capsys):
    report = audited(f"graph {QUICK} --predicted-class spam --targets 3")
    assert report.targets.label_clean.tolist() == [1, 1, 1]
    printed = capsys.readouterr().out
    assert "Inconclusive" in printed and "Graph:     graph, 20 nodes" in printed
    for text in (
        printed,
        Path("out/summary.md").read_text("utf-8"),
        Path("out/report.html").read_text("utf-8"),
    ):
        assert re.search(
            r"GCN, trained by gxbench, since no model was given: accuracy \S+ on 4 held-out", text
        )


def test_the_gate_exits_with_3_unless_the_verdict_is_stable(make_report, monkeypatch, capsys):
    monkeypatch.setattr(audit, "run_audit", lambda *_: make_report())
    assert audited(f"graph {OWN_MODEL} --require stable").verdict.label == "stable"
    monkeypatch.setattr(audit, "run_audit", lambda *_: make_report(cosine=0.8))
    with pytest.raises(SystemExit) as stop:
        audited(f"graph {OWN_MODEL} --require stable")
    assert stop.value.code == 3 and "The verdict is inconclusive" in capsys.readouterr().err
    assert "inconclusive" in Path("out/summary.md").read_text("utf-8")
    assert audited(f"graph {OWN_MODEL}").verdict.label == "inconclusive"


def test_auto_adds_targets_up_to_its_cap_and_finds_what_one_audit_of_them_does(monkeypatch):
    monkeypatch.setattr("gxbench.report.sequential.FIRST_LOOK", 2)
    line = f"graph {OWN_MODEL} --explainer grad --attack flip --budget 1 --sanity none"
    auto, fixed = audited(f"{line} --targets auto --max-targets 5"), audited(f"{line} --targets 5")
    assert auto.settings["sequential"] == {"cap": 5, "looks": 3} and "all 3 looks" in str(auto)
    for name in ("targets", "flips"):
        found, wanted = (
            getattr(each, name).sort_values("target", ignore_index=True) for each in (auto, fixed)
        )
        pd.testing.assert_frame_equal(found, wanted, atol=1e-4)


def test_every_setting_of_audit_that_is_a_number_or_a_name_has_an_option():
    parser = ArgumentParser()
    audit.add_arguments(parser)
    settings = {*inspect.signature(gxbench.audit).parameters, *gxbench.Task.model_fields}
    assert settings - set(vars(parser.parse_args(["graph"]))) <= {
        "data",
        "task",
        "call",
        "allowed",
        "featurise",
    }


def test_links_and_regression():
    quick = f"{QUICK} --sanity none"
    links = audited(f"graph --model mine.py:autoencoder --encoder encode --decoder dot --link n4 n9 {quick}")
    assert links.targets[["source", "destination"]].to_numpy().tolist() == [["n4", "n9"]]
    values = audited(f"graph --model mine.py:value --tolerance 0.05 --ids n4 {quick}")
    assert values.settings["task"]["regression"] and values.targets.delta_output[0] <= 0.05


def test_features_are_audited_and_checked():
    assert "feature" in audited(f"graph {OWN_MODEL} {QUICK} --over features --ids n4 --sanity none").edges
    assert "features" in refusal(f"sanity graph {OWN_MODEL} --explainer pgm --over features --ids n4")


def test_a_table_of_molecules_trains_the_default_gine(monkeypatch, capsys):
    pytest.importorskip("rdkit")
    monkeypatch.setattr("gxbench.cli._default_model.GineTraining", partial(GineTraining, steps=20))
    rows = [f"{'C' * size}{end},{size / 3},{end == 'O'}" for size in range(1, 6) for end in "ON"]
    Path("m.csv").write_text("\n".join(["structure,mass,alcohol", *rows]))
    line = f"m.csv --smiles structure {QUICK} --sanity none"
    values = audited(f"{line} --label mass --ids 4 9")
    assert values.settings["task"]["regression"] and values.targets.target.tolist() == [4, 9]
    assert re.search(r"GINE, trained by gxbench.*RMSE \S+ on 2 held-out graphs", capsys.readouterr().out)
    assert "read as classes" in refusal(f"audit {line} --label alcohol --regression")
    monkeypatch.setitem(sys.modules, "rdkit", None)
    assert "pip install 'gxbench[molecules]'" in refusal(f"audit {line} --label mass")


def test_hyperparameters_reach_the_explainer_and_the_attack():
    methods = "--explainer ig --explainer-setting steps=3 --attack local --attack-setting samples=2"
    settings = audited(f"graph {OWN_MODEL} {methods} --ids n5 --sanity none --checkpoint kept").settings
    assert (settings["explainer_settings"]["steps"], settings["attack_settings"]["samples"]) == (3, 2)


def test_a_sample_is_drawn_from_within_a_mask():
    report = audited(f"syn1 {QUICK} --mask test_mask --targets 6 --threat strict --seed 2")
    assert gxbench.load("syn1").test_mask[report.targets.target.tolist()].tolist() == [True] * 6
    assert (report.settings["aim"], report.settings["seed"]) == ("cosine_shared", 2)


def test_the_recorded_command_repeats_an_audit_of_the_users_own_code():
    attack = f"--attack local --budget 2 --allow mine.py:spares_n5 --ids {shlex.join(IDS[:5])}"
    report = audited(f"graph {OWN_MODEL} --explainer mine.py:by_features {attack}")
    assert report.targets.target.tolist() == IDS[:5] and report.settings["explainer"] == "by_features"
    assert len(report.flips) and "n5" not in {*report.flips.u, *report.flips.v}
    first = Path("out/report.html").read_bytes()
    run(report.settings["command"].removeprefix("gxbench"))
    assert Path("out/report.html").read_bytes() == first


@pytest.mark.parametrize("action", ["add", "remove"])
def test_flips_of_one_kind_on_a_directed_graph_with_a_float64_model(action):
    report = audited(f"graph --model mine:double {QUICK} --directed --allow {action} --targets all")
    assert set(report.flips.action) == {action} and len(report.targets) == 20
    assert report.settings["graph"]["directed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"graph {OWN_MODEL} --ids 7", "'7' is not a node id"),
        ("syn1 --model mine.py:build --ids 3 60", "60 is out of range"),
        ("nowhere", "no such file or folder"),
        ("graph --mask test_mask", "has no 'test_mask'"),
        ("graph --predicted-class eggs", "'ham', 'spam'"),
        ("graph --explainer best", "unknown explainer 'best'"),
        ("graph --attack best", "unknown attack 'best'"),
        ("graph --explainer ig --explainer-setting steps=many", "steps: input should be a valid integer"),
        ("graph --attack-setting effort=1", "--attack-setting worst-case.effort: unknown parameter"),
        (f"graph {OWN_MODEL} --edge-fill colour=1", "the model reads no colour"),
        (f"graph {OWN_MODEL} --edge-fill colour=red", "--edge-fill.colour"),
        ("graph --link n4 n9", "give any other with --model"),
        (f"graph {OWN_MODEL} --explainer mine.py:two_masks --targets auto", "choose it with --over"),
        ("graph --max-targets 9", "needs --targets auto"),
        ("graph --out a --checkpoint a/b", "outside --out"),
        ("graph --threat mild", "unknown threat 'mild'"),
        ("graph --allow sometimes", "add, remove or FILE.py:FUNCTION"),
        ("graph --threshold 2", "threshold: input should be less than 1"),
        (f"graph {OWN_MODEL} --budget 10001", "budget: input should be less than or equal to 10000"),
        ("graph --weights weights.pt", "--weights needs --model"),
        ("graph --model mine.py", "give FILE.py:NAME"),
        ("graph --model yours.py:build", "yours.py: no such file"),
        ("graph --model yours:build", "No module named 'yours'"),
        ("graph --model mine.py:make", "defines no 'make'"),
        ("graph --model mine.py:greedy", "needs inputs, classes"),
        ("graph --model mine.py:forgetful", "returned a NoneType"),
        ("graph --model mine.py:broken", "ZeroDivisionError: division by zero (mine.py, line 11)"),
        ("graph --model mine.py:for_another_graph", "does not fit this graph"),
        ("graph --model mine.py:wider --weights weights.pt", "size mismatch for convs.0"),
        ("graph --model mine.py:deeper --weights weights.pt", "does not fit the model"),
        ("graph --model mine.py:build --weights mine.py", "torch.save(model.state_dict(), FILE)"),
        ("graph --model mine.py:build --weights none.pt", "No such file"),
        ("nowhere --out graph", "graph holds 'edges.csv'"),
        ("nowhere --out mine.py/audit", "not a folder that you can write to"),
        ("nowhere --out .", "name a folder inside it"),
    ],
)
def test_bad_input_gets_one_line(options, message):
    assert message in refusal(f"audit {options}")
    assert not Path("gxbench-audit").exists()


def test_weights_that_are_no_state_dict_are_refused():
    model = GCN(2, 4, 2, 2)
    torch.save(model, "weights.pt")
    assert "pickled whole model" in refusal(f"audit graph {OWN_MODEL}")
    torch.save({"model": torch.ones(2)}, "weights.pt")
    assert "lacks 'convs.0.bias' and 3 more" in refusal(f"audit graph {OWN_MODEL}")


def test_bad_graphs_get_one_line(monkeypatch):
    monkeypatch.setattr(validation, "MAX_NODES", 50)
    assert "60 nodes; the limit is 50" in refusal("audit syn1")
    nodes = Path("graph/nodes.csv")
    nodes.write_text(nodes.read_text().replace("-0.9", "NaN"))
    assert "line 3: 'NaN' in column 'f'" in refusal("audit graph")


def test_ctrl_c_exits_quietly(monkeypatch, capsys):
    def interrupt(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(audit, "run", interrupt)
    with pytest.raises(SystemExit, match="130"):
        run("audit syn1")
    assert capsys.readouterr().err == "interrupted\n"


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gxbench", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "compare" in done.stdout and "gxbench.cli" in imported
    assert not imported & {"torch", "numpy", "pandas", "matplotlib", "dvc"}


def test_comparing_explainers_equals_comparing_their_saved_audits(capsys):
    pytest.importorskip("matplotlib")
    run(f"compare graph {OWN_MODEL} {QUICK} --explainer random --save-audits kept --out direct")
    run("compare kept/grad kept/random --out saved")
    table = Path("direct/comparison.md").read_text("utf-8")
    assert table == Path("saved/comparison.md").read_text("utf-8")
    assert capsys.readouterr().out.endswith("each is unfaithful or unreproducible.\n")
    assert "unfaithful" in next(line for line in table.splitlines() if line.startswith("| random"))
    assert "--budget applies to a graph" in refusal("compare kept/grad kept/random --budget 1")
    assert "graph is not a saved audit" in refusal("compare kept/grad graph")
    assert "kept holds 'grad'" in refusal("compare kept/grad kept/random --out kept")
    assert "outside --out" in refusal("compare graph --explainer grad ig --save-audits new/kept --out new")


def test_the_gate_in_the_docs_is_a_valid_workflow_with_a_valid_command():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    (workflow,) = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    (command,) = re.findall(r"gxbench (audit .*\n.*)", workflow)
    assert cli._parser().parse_args(command.split()).require == "stable"
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    checked = subprocess.run(["actionlint", "-"], input=workflow, text=True, capture_output=True)
    assert checked.returncode == 0, checked.stdout
