"""Write each stage's source files and libraries into every dvc.yaml, from its script's imports."""

import argparse
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from gxbench.support.errors import InputError
from gxbench.support.exits import exit_on_bad_input
from gxbench.support.files import atomic
from stages.common.imports import EXPLAINERS, Imports, explainer_files
from stages.common.trace import TRACED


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
    """A folder stands for its files if all are needed: DVC rewrites the lock after each stage, slowly if it is long."""
    whole = {
        folder
        for folder in {file.parent for file in files}
        if all(each in files or each.name.startswith((".", "__")) for each in folder.iterdir())
    }
    return sorted({file.parent if file.parent in whole else file for file in files})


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
