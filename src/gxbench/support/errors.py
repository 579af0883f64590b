"""Errors that the user can fix."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError


class InputError(ValueError):
    """A graph, model or setting that cannot be used. The message is one line and names the cause."""


def describe(error: ValidationError, prefix: str = "") -> str:
    """One line that names each rejected parameter by its dotted path."""
    problems = []
    for problem in error.errors():
        name = ".".join(str(part) for part in (prefix, *problem["loc"]) if part != "")
        if problem["type"] == "extra_forbidden":
            reason = "unknown parameter"
        elif problem["type"] == "missing":
            reason = "missing"
        elif problem["type"] == "value_error":
            reason = str(problem["ctx"]["error"])
        else:
            reason = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, got {problem['input']!r}"
        problems.append(f"{name}: {reason}" if name else reason)
    return "; ".join(problems)


def checked(name: str, kind: Any, values: Any) -> Any:
    """`values` as a `kind`, or an error that calls them `name`."""
    try:
        return _adapter(kind).validate_python(values, strict=True)
    except ValidationError as error:
        raise InputError(describe(error, name)) from error


_adapter = cache(TypeAdapter)
