"""Which code is running: gxbench's, the installed libraries' and the user's own."""

import csv
import hashlib
import re
import site
import sysconfig
from functools import cache
from importlib.metadata import distributions, requires
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


@cache
def source_digest() -> str:
    """Of gxbench's source, which can change while its version does not."""
    return _digest_of(_PACKAGE)


@cache
def libraries_digest() -> str:
    """Of everything that is installed. A distribution's RECORD holds the hash of each of its files."""
    records = sorted({each.read_text("RECORD") or f"{each.name} {each.version}" for each in distributions()})
    return hashlib.sha256("".join([*records, *map(_digest_of, _checkouts())]).encode()).hexdigest()


def is_users(namespace: dict) -> bool:
    """Whether these globals are those of a script, a notebook or a module that was not installed."""
    file = namespace.get("__file__")
    if isinstance(file, str):
        return _is_users_file(file)
    return getattr(namespace.get("__spec__"), "origin", None) not in ("built-in", "frozen")


@cache
def _is_users_file(file: str) -> bool:
    path = Path(file)
    return not (
        path.suffix in (".so", ".pyd")
        or _is_installed(path)
        or any(path.resolve().is_relative_to(home) for home in (_PACKAGE, *_checkouts()))
    )


def _is_installed(path: Path) -> bool:
    places = {*path.absolute().parents, path.resolve(), *path.resolve().parents}
    named = any(place.name in ("site-packages", "dist-packages") for place in places)
    return named or not places.isdisjoint(_installed())


@cache
def _installed() -> frozenset[Path]:
    """Where installed code lies. A .pth file or PYTHONPATH can bring it from anywhere, also from beside the user's."""
    homes = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    for each in distributions():
        # `each.files` would ask the disk about every file of every package.
        rows = csv.reader((each.read_text("RECORD") or "").splitlines())
        tops = {row[0].partition("/")[0] for row in rows if row} - {"", ".", ".."}
        homes += [str(each.locate_file(top)) for top in tops]
    return frozenset(Path(home).resolve() for home in homes)


@cache
def _checkouts() -> tuple[Path, ...]:
    """gxbench's dependencies that run from their source folders, as after `pip install -e`."""
    names = {re.split(r"[^\w-]", line)[0].replace("-", "_") for line in requires("gxbench") or ()}
    specs = [spec for name in sorted(names) if (spec := find_spec(name)) and spec.origin]
    folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
    return tuple(folder.resolve() for folder in folders if not _is_installed(folder))


def _digest_of(package: Path) -> str:
    files = sorted(package.rglob("*.py"))
    return hashlib.sha256(repr([file.read_text("utf-8", "replace") for file in files]).encode()).hexdigest()
