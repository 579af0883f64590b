"""Methods are found by file name, so adding one edits no shared file."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from gxbench.support.errors import InputError

Method = TypeVar("Method")


def method_names(kind: str) -> list[str]:
    """The names of the built-in methods of a `kind`, "explainer" or "attack", without importing them."""
    folder = Path(__file__).parent.parent / f"{kind}s"
    modules = pkgutil.iter_modules([str(folder)])
    return sorted(module.name.replace("_", "-") for module in modules if not module.ispkg)


def method_class(kind: str, name: str, base: type[Method]) -> type[Method]:
    """The subclass of `base` that the file of this `name` defines."""
    if name not in method_names(kind):
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(method_names(kind))}")
    module = import_module(f"gxbench.{kind}s.{name.replace('-', '_')}")
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise InputError(f"{module.__name__} must define exactly one {base.__name__}, not {len(found)}")
    return found[0]
