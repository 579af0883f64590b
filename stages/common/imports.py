"""The files and pinned libraries that can change what a script writes, read from its imports.

Nothing is imported, and paths are relative to the working directory, which is the project's root.
"""

import ast
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from gxbench.support.errors import InputError

ROOTS = {"gxbench": Path("src"), "stages": Path()}
EXPLAINERS = Path("src/gxbench/explainers")
# It imports on first use, so its imports cannot be read.
LAZY_PACKAGE = Path("src/gxbench/__init__.py")

# These decide where work runs, whether it starts and what is printed, but never what it writes.
INERT_FILES = (
    "src/gxbench/execution/*",
    "src/gxbench/*errors.py",
    "src/gxbench/support/exits.py",
    "src/gxbench/support/files.py",
    "src/gxbench/support/progress.py",
    "*/recovery.py",
    "*/stage.py",
    "stages/*/validation.py",
)
INERT_LIBRARIES = {"tqdm"}

# For an imported name, the distributions that do its work, if that is not just the one of the same name.
DISTRIBUTIONS = {
    "matplotlib": ("matplotlib", "pillow", "numpy"),
    "numba": ("numba", "llvmlite", "numpy"),
    "pandas": ("pandas", "numpy"),
    "ruamel": ("ruamel-yaml",),
    "scipy": ("scipy", "numpy"),
    "sklearn": ("scikit-learn", "scipy", "numpy"),
    "torch_geometric": ("torch-geometric", "torch"),
    "xgboost": ("xgboost", "xgboost-cpu"),
}


class Code(NamedTuple):
    files: list[Path]
    libraries: list[str]


def pinned_versions() -> dict[str, str]:
    pins = re.findall(r"^([\w.-]+)==([^\s;]+)", Path("requirements.txt").read_text("utf-8"), re.MULTILINE)
    return {_normalised(name): version for name, version in pins}


def is_inert(file: Path) -> bool:
    return any(fnmatch(file.as_posix(), each) for each in INERT_FILES)


def explainer_files() -> dict[str, Path]:
    return {_normalised(file.stem): file for file in sorted(EXPLAINERS.glob("[!_]*.py"))}


class Imports:
    """It reads each file once."""

    def __init__(self) -> None:
        self._pinned = pinned_versions()
        self._direct: dict[Path, Code] = {}

    def behind(self, script: Path, without: Collection[Path] = ()) -> Code:
        """`script` and all that it imports, directly or not, but never through the files `without`."""
        files, libraries, waiting = set(), set(), [script]
        while waiting:
            file = waiting.pop()
            if file in files or file in without or is_inert(file):
                continue
            files.add(file)
            if file.suffix == ".py":
                if file not in self._direct:
                    self._direct[file] = self._read(file)
                waiting += self._direct[file].files
                libraries.update(self._direct[file].libraries)
        return Code(sorted(files), sorted(libraries))

    def _read(self, file: Path) -> Code:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes(), file)))
        except SyntaxError as error:
            raise InputError(f"{file}:{error.lineno}: {error.msg}") from error
        files = list(_named_neighbours(file, nodes))
        libraries: list[str] = []
        for module, name in _imported(file, nodes):
            top = module.partition(".")[0]
            if top in ROOTS:
                files += _files_of(module, name, file)
            elif top not in sys.stdlib_module_names | INERT_LIBRARIES:
                libraries += DISTRIBUTIONS.get(top, [_normalised(top)])
        # An optional library that is not pinned is not installed either, so no stage can have used it.
        return Code(files, [name for name in libraries if name in self._pinned])


def _normalised(name: str) -> str:
    return re.sub(r"[_.]", "-", name.lower())


def _imported(file: Path, nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str]]:
    """Each module, with the name that is taken from it."""
    package = file.parent.parts[file.parts[0] == "src" :]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            yield from ((".".join(filter(None, [*start, node.module])), alias.name) for alias in node.names)


def _files_of(module: str, name: str, importer: Path) -> list[Path]:
    """The module's file, and the `__init__.py` files above it that hold code."""
    path = ROOTS[module.partition(".")[0]].joinpath(*module.split("."))
    choices = [
        each for stem in (path / name, path) for each in (stem.with_suffix(".py"), stem / "__init__.py")
    ]
    file = next(filter(Path.is_file, choices), None)
    if file is None:
        raise InputError(f"{importer}: imports {module}, which does not exist")
    if file == LAZY_PACKAGE:
        raise InputError(
            f"{importer}: stages use this file, so import from gxbench's modules, not from gxbench"
        )
    above = [folder / "__init__.py" for folder in file.parents]
    return [file, *(each for each in above if each != LAZY_PACKAGE and each.is_file() and _holds_code(each))]


def _holds_code(file: Path) -> bool:
    tree = ast.parse(file.read_bytes())
    return len(tree.body) > (ast.get_docstring(tree) is not None)


def _named_neighbours(file: Path, nodes: Iterable[ast.AST]) -> Iterator[Path]:
    """Templates and the like: what lies beside `file`, holds no Python, and has its name in the code."""
    constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
    for neighbour in file.parent.iterdir():
        if neighbour.name in constants:
            found = [each for each in (neighbour, *neighbour.rglob("*")) if each.is_file()]
            if not any(each.suffix in (".py", ".pyc") for each in found):
                yield from found
