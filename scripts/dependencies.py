"""Write each stage's source files and libraries into every dvc.yaml, from its script's imports."""

import argparse
import io
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from gxbench.support.errors import InputError
from gxbench.support.exits import exit_on_bad_input
from gxbench.support.files import atomic
from stages.common.imports import EXPLAINERS, Imports, explainer_files, is_inert
from stages.common.trace import TRACED

_SHARE_OF_OTHERS = 0.25


def regenerated() -> dict[Path, str]:
    """The new text of each dvc.yaml that is out of date."""
    yaml, imports, texts = YAML(), Imports(), {}
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 1000, True
    for path in (Path("dvc.yaml"), *sorted(Path("stages").glob("*/dvc.yaml"))):
        pipeline, stream = yaml.load(path), io.StringIO()
        for name, stage in pipeline["stages"].items():
            _declare(f"{path}:{name}", stage.get("do", stage), imports)
        yaml.dump(pipeline, stream)
        if stream.getvalue() != path.read_text("utf-8"):
            texts[path] = stream.getvalue()
    return texts


def _declare(name: str, stage: dict[str, Any], imports: Imports) -> None:
    script = next((Path(word) for word in stage["cmd"].split() if word.endswith(".py")), None)
    if script is None or not script.is_file():
        raise InputError(f"{name}: its command names no script that exists")
    explainers, idle = explainer_files(), stage.get("meta", {}).get("never_runs", [])
    if unknown := sorted({*idle} - {*explainers}):
        raise InputError(f"{name}: never_runs: {unknown[0]!r} is no explainer")
    code = imports.behind(script, [explainers[each] for each in idle])
    files = {*code.files}
    if any(str(TRACED) in output for output in stage.get("outs", [])):
        # The whole folder, so that a new explainer needs no new entry.
        files |= {file for each in explainers.values() for file in imports.behind(each).files}
        files = {EXPLAINERS, *(file for file in files if EXPLAINERS not in file.parents)}
    else:
        _declare_libraries(stage, code.libraries)
    inputs = [path for path in stage.get("deps", []) if not path.startswith(("src/", "stages/"))]
    stage["deps"] = [script.as_posix(), *inputs, *(path.as_posix() for path in _by_folder(files - {script}))]


def _declare_libraries(stage: dict[str, Any], libraries: list[str]) -> None:
    params, keys = [], CommentedSeq()
    for entry in stage.get("params", []):
        if isinstance(entry, dict) and str(TRACED) in entry:
            keys += [key for key in entry[str(TRACED)] if not key.startswith("versions.")]
        else:
            params.append(entry)
    keys += [f"versions.{library}" for library in libraries]
    # With no keys, DVC would depend on the whole file.
    stage["params"] = [*params, {str(TRACED): keys}] if keys else params


def _by_folder(files: Collection[Path]) -> list[Path]:
    """DVC rewrites the lock after each stage, slowly if it is long. So a folder stands for its files where it can."""
    folders = {folder for file in files for folder in file.parents if len(folder.parts) > 2}
    whole = {folder for folder in folders if _stands_for_its_files(folder, files)}
    return sorted({min(whole & {*file.parents}, default=file) for file in files})


def _stands_for_its_files(folder: Path, needed: Collection[Path]) -> bool:
    """Nearly all are needed, and none of the others is promised to leave the stage as it is."""
    held = [
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.startswith((".", "__")) and "__pycache__" not in parent
    ]
    others = [file for file in held if file not in needed]
    promised = any(is_inert(file) or file.parent == EXPLAINERS for file in others)
    return len(held) > 1 and len(others) <= _SHARE_OF_OTHERS * len(held) and not promised


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a list is out of date"
    )
    check = parser.parse_args().check
    with exit_on_bad_input():
        texts = regenerated()
        if check and texts:
            raise InputError(f"{', '.join(map(str, texts))}: out of date; run `make dependencies`")
        for path, text in texts.items():
            with atomic(path) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
            print(f"Updated {path}")


if __name__ == "__main__":
    main()
