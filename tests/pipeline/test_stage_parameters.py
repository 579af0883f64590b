import runpy
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from gxbench.support.errors import InputError
from stages.common.params import read_block, read_seeds
from stages.common.stage import run_stage
from stages.paper.validation import validate_params

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_bytes((ROOT / "params.yaml").read_bytes())
    (tmp_path / "stages").symlink_to(ROOT / "stages")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["stage"])


def set_parameter(name, value):
    yaml = YAML(typ="safe")
    block = params = yaml.load(Path("params.yaml"))
    *parents, key = name.split(".")
    for parent in parents:
        block = block[parent]
    block[key] = value
    yaml.dump(params, Path("params.yaml"))


def test_the_committed_parameters_pass():
    ran = []
    run_stage(lambda: ran.append(True), validate_params)
    assert ran


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("atack", {"beta": 1}),
        ("attack.bta", 1),
        ("as_published.model.widht", 8),
        ("explainers.ig.stpes", 5),
        ("explainers.gard", {}),
        ("datasets.syn3.conection", 0.1),
        ("attack.beta", "abc"),
        ("attack.steps", 1.5),
        ("model.epochs", True),
        ("seeds", 3),
        ("device", 0),
        ("execution.workers", 0),
        ("execution.clustr", "x"),
        ("attack.threat", "mild"),
        ("seeds", [1, 1]),
        ("attack.budget", -1),
        ("datasets.syn1.max_budget", -1),
        ("sweeps.budget", [1, -1]),
        ("datasets.syn2.cluster_size", 3),
        ("datasets.syn2.connection", 0),
        ("datasets.syn2.motif", "star"),
        ("sweeps.dataset", "syn9"),
        ("case_study.dataset", "syn9"),
        ("case_study.target", -1),
    ],
)
def test_a_bad_parameter_stops_the_stage_with_one_line_that_names_it(name, value):
    set_parameter(name, value)
    with pytest.raises(SystemExit) as stop:
        run_stage(lambda: pytest.fail("the stage started"), validate_params)
    assert stop.value.code.startswith(f"error: {name}")
    assert "\n" not in stop.value.code


def test_settings_that_give_no_valid_graph_stop_the_generator(monkeypatch):
    set_parameter("datasets.syn1.connection", 1e-9)
    monkeypatch.setattr(sys, "argv", ["generate", "syn1"])
    with pytest.raises(SystemExit, match=r"^error: datasets\.syn1: connection: [^\n]*$"):
        runpy.run_path("stages/paper/generate.py", run_name="__main__")
    assert not Path("data").exists()


def test_an_exponent_without_a_point_is_a_number():
    Path("params.yaml").write_text("attack:\n  beta: 1e-06\n")
    assert read_block("attack.beta", float) == 1e-6


def test_broken_yaml_is_one_line():
    Path("params.yaml").write_text("seeds: [0,\nattack: {\n")
    with pytest.raises(InputError, match=r"^params\.yaml: [^\n]*$"):
        read_seeds()
