"""A scratch copy of the paper's pipeline, in which it can run without touching the committed results."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parent.parent


def committed_params() -> dict[str, Any]:
    return YAML(typ="safe").load(ROOT / "params.yaml")


def prepare(workspace: Path, datasets: dict[str, Any], **other_params: Any) -> None:
    shutil.rmtree(workspace, ignore_errors=True)
    (workspace / ".dvc").mkdir(parents=True)
    shutil.copytree(
        ROOT / "stages", workspace / "stages", ignore=shutil.ignore_patterns("dvc.lock", "__pycache__")
    )
    for path in ("dvc.yaml", "requirements.txt", ".dvcignore", ".dvc/config"):
        shutil.copy(ROOT / path, workspace / path)
    (workspace / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    # A link, not a copy: Numba keeps its compiled code beside the source.
    (workspace / "src").symlink_to(ROOT / "src")
    for study in workspace.glob("stages/*/dvc.yaml"):
        # No stages, but the study's block of params.yaml is still a known one.
        study.write_text("stages: {}\n")
    params = committed_params() | {"datasets": datasets} | other_params
    for block in ("sweeps", "case_study"):
        params[block]["dataset"] = next(iter(datasets))
    YAML().dump(params, workspace / "params.yaml")


def repro(workspace: Path, *arguments: str, preloaded: bool = False) -> subprocess.CompletedProcess:
    # The workspace has no .venv of its own, so its stages take the first Python on the path.
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [str(ROOT / "scripts/repro.py")] if preloaded else ["-m", "dvc", "repro"]
    return subprocess.run([sys.executable, *command, *arguments], cwd=workspace, env=environment)
