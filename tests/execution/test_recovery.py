"""Runs that are killed, interrupted or out of disk space."""

import errno
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from zoo import build, random_graph

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.cli import main
from gxbench.execution.checkpoint import Checkpoint
from gxbench.execution.executor import Executor

ROOT = Path(__file__).resolve().parents[2]
# Two batches of targets, so that a run can stop within a job.
AUDIT = ["audit", "syn2", "--targets", "18", "--budget", "1", "--sanity", "mprt", "--workers", "1"]
AUDIT += ["--out", "out"]
QUICK = ["audit", "syn1", "--targets", "4", "--attack", "flip", "--sanity", "none", "--out", "out"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def computed(monkeypatch):
    """The keys of the batches that this process has computed."""
    return recorded_writes(monkeypatch)


def recorded_writes(monkeypatch):
    keys, write = [], Checkpoint.write
    monkeypatch.setattr(
        Checkpoint, "write", lambda *arguments: (keys.append(arguments[1]), write(*arguments))
    )
    return keys


def finished(folder):
    return {file.name.removesuffix(".batch.npz") for file in folder.glob("*.batch.npz")}


def stop_after(command, folder, batches, how):
    # A background job passes on that it ignores Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL, preexec_fn=heed) as run:
        while len(finished(folder)) < batches:
            assert run.poll() is None
            time.sleep(0.002)
        run.send_signal(how)
    return run.returncode


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The keys of an audit's batches, and the files that it writes."""
    with chdir(tmp_path_factory.mktemp("unbroken")), pytest.MonkeyPatch.context() as patch:
        keys = recorded_writes(patch)
        main(AUDIT)
        return set(keys), contents("out")


@posix
@pytest.mark.parametrize(("how", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_audit_goes_on_to_the_same_bytes(
    unbroken, tmp_path, monkeypatch, capsys, computed, how, status
):
    monkeypatch.chdir(tmp_path)
    (everything, files), folder = unbroken, Path(".out.unfinished")
    assert stop_after(["-m", "gxbench", *AUDIT], folder, 2, getattr(signal, how)) == status
    assert not Path("out").exists()
    done = finished(folder)
    assert "Resumed" not in capsys.readouterr().err
    main(AUDIT)
    assert capsys.readouterr().err.count("Resumed") == 1
    assert done < everything
    assert set(computed) == everything - done
    assert contents("out") == files
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@posix
def test_a_killed_stage_goes_on_to_the_same_bytes(tmp_path, monkeypatch, computed):
    monkeypatch.chdir(tmp_path)
    Path("stages").symlink_to(ROOT / "stages")
    params = YAML(typ="safe").load(ROOT / "params.yaml") | {"seeds": [0, 1]}
    params["attack"]["steps"] = 10
    YAML().dump(params, Path("params.yaml"))

    def stage(name):
        computed.clear()
        monkeypatch.setattr(sys, "argv", [f"stages/paper/{name}.py", "syn1"])
        runpy.run_path(sys.argv[0], run_name="__main__")
        return set(computed)

    everything = [stage(name) for name in ("generate", "train", "fit", "attack")][-1]
    output, folder = Path("data/attacks/syn1.npz"), Path(".scratch/unfinished/paper-attack-syn1")
    unbroken = output.read_bytes()
    output.unlink()
    assert (
        stop_after(["-m", "stages.paper.attack", "syn1"], folder, len(everything) // 2, signal.SIGKILL) == -9
    )
    assert not output.exists()
    done = finished(folder)
    assert stage("attack") == everything - done != everything
    assert output.read_bytes() == unbroken
    assert not folder.exists()


@pytest.mark.parametrize("writer", ["numpy.savez", "gxbench.report.audit_report.write_text"])
def test_a_full_disk_leaves_no_output(tmp_path, monkeypatch, writer):
    def full(*arguments, **keywords):
        next(each for each in arguments if isinstance(each, Path)).write_text("the first half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="No space left"):
        patch.setattr(writer, full)
        main(QUICK)
    assert [path.name for path in tmp_path.iterdir()] == [".out.unfinished"]
    assert not list(tmp_path.rglob(".draft-*"))
    main(QUICK)
    assert len(gxbench.AuditReport.load("out").targets) == 4


SMALL = {"model": build("gcn"), "data": random_graph(), "explainer": "grad", "targets": [1, 2]}
SMALL |= {"attack": GXAttack(steps=2), "budget": 3, "sanity": "mprt"}


def assert_same(first, second):
    for table in ("targets", "flips", "edges"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """A finished audit and its checkpoint."""
    folder = tmp_path_factory.mktemp("kept")
    return gxbench.audit(**SMALL, checkpoint=folder), folder


def test_the_same_audit_reuses_all_its_work(kept, tmp_path, computed):
    assert_same(gxbench.audit(**SMALL, checkpoint=shutil.copytree(kept[1], tmp_path / "kept")), kept[0])
    assert not computed


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"budget": 1},
        {"threat": "strict"},
        {"top_fraction": 0.5},
        {"targets": [2, 3]},
        {"explainer": "guidedbp"},
        {"attack": GXAttack(steps=3)},
        {"model": build("gcn", seed=1)},
        {"data": random_graph(seed=1)},
        {"allowed": lambda u, v, adding: adding},
    ],
    ids=lambda change: next(iter(change)),
)
def test_work_is_reused_only_for_the_same_audit(kept, tmp_path, computed, change):
    changed = gxbench.audit(**SMALL | change, checkpoint=shutil.copytree(kept[1], tmp_path / "kept"))
    assert computed
    assert_same(changed, gxbench.audit(**SMALL | change))


def reads_a_file(model, x, edge_index, target):
    if target == 80 and Path("stop").exists():
        raise KeyboardInterrupt
    return (float(Path("scale").read_text()) * x[edge_index, 0].sum(0)).sin()


@pytest.mark.parametrize("scale", ["1", "5"])
def test_batches_are_reused_only_while_a_file_that_the_explainer_reads_is_the_same(
    tmp_path, monkeypatch, capsys, scale
):
    monkeypatch.chdir(tmp_path)
    call = build("gcn"), random_graph(90, 200), reads_a_file, "flip", 1, "paper", list(range(63, 81))
    Path("scale").write_text("1")
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        gxbench.audit(*call, sanity=None, checkpoint="kept")
    assert finished(Path("kept"))
    Path("stop").unlink()
    Path("scale").write_text(scale)
    resumed = gxbench.audit(*call, sanity=None, checkpoint="kept")
    said = capsys.readouterr().err
    assert ("Resumed" in said, "afresh" in said) == (scale == "1", scale != "1")
    pd.testing.assert_frame_equal(resumed.edges, gxbench.audit(*call, sanity=None).edges, check_exact=True)


def test_a_change_that_shows_only_in_a_later_job_voids_the_earlier_ones_too(tmp_path, monkeypatch):
    def first(batch):
        return {"value": np.array([batch * int(os.environ["FACTOR"])])}

    def second(batch):
        return first(batch + 1)

    def run():
        executor = Executor.of(1, None, tmp_path)
        return [
            part["value"][0] for job in (first, second) for part in executor.map(job, [0, 1], job.__name__)
        ]

    monkeypatch.setattr("gxbench.execution.checkpoint.fingerprint", lambda job, _: job.__name__)
    monkeypatch.setenv("FACTOR", "1")
    assert run() == [0, 1, 1, 2]
    monkeypatch.setenv("FACTOR", "2")
    with pytest.raises(gxbench.InputError, match="run again"):
        run()
    assert run() == [0, 2, 2, 4]
