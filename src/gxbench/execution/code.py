"""Which code is running: gxbench's, the installed libraries' and the user's own."""

import hashlib
import site
import sysconfig
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


@cache
def source_digest() -> str:
    """Of gxbench's source, which can change while its version does not."""
    files = sorted(_PACKAGE.rglob("*.py"))
    return hashlib.sha256(repr([file.read_text("utf-8") for file in files]).encode()).hexdigest()


@cache
def libraries_digest() -> str:
    """Of everything that is installed. A distribution's RECORD holds the hash of each of its files."""
    records = sorted({each.read_text("RECORD") or f"{each.name} {each.version}" for each in distributions()})
    return hashlib.sha256("".join(records).encode()).hexdigest()


def is_users(namespace: dict) -> bool:
    """Whether these globals are those of a script, a notebook or a module that was not installed."""
    file = namespace.get("__file__")
    if isinstance(file, str):
        return _is_users_file(file)
    return getattr(namespace.get("__spec__"), "origin", None) not in ("built-in", "frozen")


@cache
def _is_users_file(file: str) -> bool:
    homes = (str(_PACKAGE), sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    path = Path(file)
    return path.suffix not in (".so", ".pyd") and not any(
        path.resolve().is_relative_to(Path(home).resolve()) for home in homes
    )
