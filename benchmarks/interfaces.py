"""A feature's wall time through the command line and through DVC, start-up included."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from cases import SEED, Case

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
import workspace


def command_seconds(case: Case, arguments: list[Any]) -> float:
    out = case.folder / ("out.npz" if arguments[0] == "generate" else "out")
    shutil.rmtree(out, ignore_errors=True)
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "gxbench", *map(str, arguments), "--out", out],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return time.perf_counter() - start


def stage_seconds(case: Case, stages: list[str]) -> dict[str, float]:
    """`dvc repro` of each stage alone, in a pipeline with one seed and the case's graph as its only dataset."""
    folder, times = case.folder / "pipeline", {}
    workspace.prepare(folder, {"graph": case.generator.model_dump()}, seeds=[SEED], device=case.device)
    inputs = [f"{name}@graph" for name in ("generate", "train", "fit", "attack", "baselines")]
    for stage in dict.fromkeys(inputs + stages) if stages else ():
        start = time.perf_counter()
        workspace.repro(folder, "--quiet", "--single-item", stage).check_returncode()
        times[stage] = time.perf_counter() - start
    return times
