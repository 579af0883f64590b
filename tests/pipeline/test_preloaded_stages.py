"""`scripts/repro.py` on a toy pipeline: a forked stage must behave as one that was started afresh."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stages are forked only on Linux")

STAGE = """
import json, os, sys, time
from pathlib import Path
early = [name for name in ("wave", "stages", "gxbench", "counter") if name in sys.modules]
import counter
counter.runs += 1
seen = {"early": early, "runs": counter.runs, "stage": os.environ["DVC_STAGE"], "argv": sys.argv, "pid": os.getpid()}
print("said", sys.argv[1])
Path("draft").write_text(json.dumps(seen))
Path("draft").rename(sys.argv[1])
if sys.argv[1] == "fails":
    sys.exit(3)
if sys.argv[1] == "waits":
    try:
        time.sleep(60)
    finally:
        Path("tidied").touch()
"""
PIPELINE = """stages:
  run:
    foreach: [first, second, waits]
    do:
      cmd: sh stages/python stage.py ${item}
      outs: ["${item}": {cache: false}]
  fails:
    cmd: sh stages/python stage.py fails
    deps: [first, second]
  last:
    cmd: sh stages/python stage.py last
    deps: [waits]
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    config = (ROOT / ".dvc/config").read_text() + "    no_scm = true\n"
    texts = {"stage.py": STAGE, "src/counter.py": "runs = 0\n", "dvc.yaml": PIPELINE, ".dvc/config": config}
    for name, text in texts.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("stages/common").mkdir(parents=True)
    for name in ("stages/python", "stages/common/launch.py"):
        shutil.copy(ROOT / name, name)
    # A small library stands for PyTorch.
    code = f"import sys; sys.path[0] = {str(ROOT / 'scripts')!r}\n"
    code += "import repro; repro.LIBRARIES = ['wave']; repro.main()"
    return lambda *stages: subprocess.Popen(
        [sys.executable, "-c", code, *stages],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def waiting_stage():
    deadline = time.monotonic() + 60
    while not Path("waits").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    time.sleep(0.2)
    return psutil.Process(json.loads(Path("waits").read_text())["pid"])


def test_each_stage_has_the_libraries_but_its_own_code_output_and_exit_status(start):
    run = start("fails")
    output = run.communicate(timeout=60)[0]
    for name in ("first", "second"):
        seen = json.loads(Path(name).read_text())
        del seen["pid"]
        assert seen == {"early": ["wave"], "runs": 1, "stage": f"run@{name}", "argv": ["stage.py", name]}
        assert f"said {name}" in output
    assert run.returncode and "exited with 3" in output


def test_ctrl_c_lets_the_stage_tidy_up_and_ends_the_run(start):
    run, stage = start("last"), waiting_stage()
    os.killpg(run.pid, signal.SIGINT)
    run.communicate(timeout=30)
    assert run.returncode and not stage.is_running()
    assert Path("tidied").exists() and not Path("last").exists()


def test_a_stage_ends_with_the_process_that_dvc_started(start):
    run, stage = start("run@waits"), waiting_stage()
    (caller,) = [each for each in psutil.Process(run.pid).children(True) if "stage.py" in each.cmdline()]
    caller.kill()
    run.communicate(timeout=30)
    assert run.returncode and not stage.is_running()
