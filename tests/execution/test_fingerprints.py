"""A fingerprint must change with anything that can change a result, and with nothing else."""

import os
import shutil
import site
import subprocess
import sys
import threading
import venv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import torch_geometric
from zoo import build, random_graph

import gxbench
from gxbench.cli._user_code import user_object
from gxbench.engine.predictor import Predictor
from gxbench.execution import code
from gxbench.execution import fingerprint as fingerprints
from gxbench.execution.checkpoint import Checkpoint
from gxbench.execution.fingerprint import fingerprint
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.graph import Variants
from gxbench.tasks.task import Task

USER_CODE = """
import torch
import helpers
SCALE = 2

def halved(x, by=2):
    return x / by

class Model(torch.nn.Module):
    shift = 1

    @torch.no_grad()
    def forward(self, x):
        import late
        return [SCALE * halved(row) + self.shift for row in helpers.activation(x).abs()]

model = Model()
"""


def test_it_is_the_same_in_another_process():
    script = (
        "import zoo; from gxbench.execution.fingerprint import fingerprint; "
        "print(fingerprint({'a', 'b', 'c'}, [zoo.Predictor(zoo.build(name), zoo.random_graph()) "
        "for name in ('gcn', 'gat', 'hand-written')], "
        "zoo.pyg.Sequential('x, e', [(zoo.pyg.SimpleConv(), 'x, e -> x')])))"
    )
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[1],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    ]
    first, second = (run.communicate()[0].strip() for run in runs)
    assert first == second
    assert len(first) == 64


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine.py", ".abs()", ".neg()"),
        ("mine.py", "SCALE = 2", "SCALE = 3"),
        ("mine.py", "x / by", "x * by"),
        ("mine.py", "by=2", "by=3"),
        ("mine.py", "shift = 1", "shift = 2"),
        ("helpers.py", "relu", "tanh"),
        ("late.py", "1", "2"),
    ],
)
def test_it_follows_the_users_code(tmp_path, monkeypatch, file, old, new):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    files = {"mine.py": USER_CODE, "helpers.py": "def activation(x): return x.relu()", "late.py": "a = 1"}

    def of(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        model = user_object("--model", f"{tmp_path / 'mine.py'}:model")
        found = fingerprint(model)
        del sys.modules[type(model).__module__], sys.modules["helpers"]
        return found

    assert of(files) == of(files) != of(files | {file: files[file].replace(old, new)})


def test_it_follows_a_predictors_inputs_and_not_its_caches():
    data, model = random_graph(), build("gcn")
    predictor = Predictor(model, data)
    first = fingerprint(predictor)
    predictor.plain_output(Variants.clean(np.arange(3)))
    assert fingerprint(predictor) == fingerprint(Predictor(model, data.clone())) == first
    slope = build("gat")
    slope.convs[0].negative_slope = 0.5
    others = [
        Predictor(build("gcn", seed=1), data),
        Predictor(build("gat"), data),
        Predictor(slope, data),
        Predictor(model, data.clone().update({"x": data.x + 1e-6})),
        Predictor(model, data.clone().update({"edge_index": data.edge_index[:, 1:]})),
        Predictor(model, data.clone().update({"directed": True})),
        Predictor(model, data, Task(multi_label=True)),
        predictor.varied(build("gcn", seed=1)),
    ]
    assert len({first, *map(fingerprint, others)}) == len(others) + 1


def test_it_follows_what_an_explainer_has_learnt():
    predictor = Predictor(build("gcn"), random_graph())
    first, again, other = (fingerprint(PGExplainer(epochs=1).fit(predictor, seed)) for seed in (0, 0, 1))
    assert first == again != other


def test_values_that_look_alike_differ():
    values = [
        1,
        1.0,
        True,
        "1",
        (1,),
        [1],
        {1},
        ((1,), 2),
        (1, (2,)),
        np.ones(1),
        np.ones((1, 1)),
        torch.ones(1),
    ]
    values += [(lambda limit: lambda x: x < limit)(each) for each in (1, 2)]
    assert len(set(map(fingerprint, values))) == len(values)


@pytest.mark.parametrize("digest", ["source_digest", "libraries_digest"])
def test_it_follows_our_source_and_the_installed_libraries(monkeypatch, digest):
    before = fingerprint(1)
    monkeypatch.setattr(fingerprints, digest, lambda: "other")
    assert fingerprint(1) != before


def draw():
    table = pd.DataFrame({"z": np.random.default_rng().random(2), "a": ["ok", "née"], "top": [True, False]})
    return {"table": table, "none": table[:0], "array": np.ones((2, 1), np.float32)}


def test_a_result_comes_back_exactly_and_only_for_the_same_inputs(tmp_path):
    checkpoint = Checkpoint(tmp_path)
    first, other, again = (checkpoint.once(draw, value) for value in (1, 2, 1))
    for name in ("table", "none"):
        pd.testing.assert_frame_equal(again[name], first[name], check_exact=True)
    np.testing.assert_array_equal(again["array"], first["array"], strict=True)
    assert not other["table"].equals(first["table"])


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_result_is_computed_again(tmp_path, kept):
    first = Checkpoint(tmp_path).once(draw)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert not Checkpoint(tmp_path).once(draw)["table"].equals(first["table"])


def test_a_job_without_a_fingerprint_runs_and_is_not_kept(tmp_path):
    with pytest.warns(UserWarning, match="not kept"):
        assert len(Checkpoint(tmp_path).once(draw, threading.Lock())["table"]) == 2
    assert not list(tmp_path.iterdir())


def test_clearing_spares_other_files(tmp_path):
    (tmp_path / "graph.npz").write_text("mine")
    Checkpoint(tmp_path).once(draw)
    Checkpoint(tmp_path).clear()
    assert [file.name for file in tmp_path.iterdir()] == ["graph.npz"]


def test_dependencies_that_a_pth_file_brings_have_a_fingerprint_which_follows_a_checkout(tmp_path):
    venv.create(tmp_path / "env", symlinks=os.name == "posix")
    checkout = shutil.copytree(torch_geometric.__path__[0], tmp_path / "checkout" / "torch_geometric")
    folders = [checkout.parent, Path(gxbench.__file__).parents[1], *site.getsitepackages()]
    (next(tmp_path.rglob("site-packages")) / "outside.pth").write_text("\n".join(map(str, folders)))
    script = (
        "import zoo; from gxbench.execution.fingerprint import fingerprint; "
        "print(fingerprint(zoo.Predictor(zoo.build('gcn'), zoo.random_graph())))"
    )

    def found(script):
        python = tmp_path / "env" / ("bin" if os.name == "posix" else "Scripts") / "python"
        return subprocess.check_output([python, "-c", script], cwd=Path(__file__).parents[1]).split()

    edit = (
        f"open({str(checkout / 'added.py')!r}, 'w').close(); "
        "from gxbench.execution import code; code.libraries_digest.cache_clear()"
    )
    (first,), (again, edited) = found(script), found(f"{script}; {edit}; {script}")
    assert first == again != edited


def test_a_package_that_was_installed_beside_the_users_code_is_told_from_it(tmp_path, monkeypatch):
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info" / "RECORD").write_text("theirs/__init__.py,,\n../../bin/tool,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    code._installed.cache_clear()
    assert not code.is_users({"__file__": str(tmp_path / "theirs" / "__init__.py")})
    assert code.is_users({"__file__": str(tmp_path / "mine.py")})
