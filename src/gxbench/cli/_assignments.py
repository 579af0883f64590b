"""Options that take NAME=VALUE."""

from __future__ import annotations

import json
from argparse import ArgumentTypeError
from typing import TYPE_CHECKING, Any, TypeVar

from gxbench.support.errors import checked

if TYPE_CHECKING:
    from gxbench.support.settings import Method

M = TypeVar("M", bound="Method")


def _assignment(text: str) -> tuple[str, Any]:
    """The value is JSON, such as 3, 0.5, true or [0, 1], or else text."""
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ArgumentTypeError(f"give NAME=VALUE, got {text!r}")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


ASSIGNMENTS: dict[str, Any] = {
    "type": _assignment,
    "action": "append",
    "default": [],
    "metavar": "NAME=VALUE",
}


def with_settings(option: str, method: M, assignments: list[tuple[str, Any]]) -> M:
    given = {name.replace("-", "_"): value for name, value in assignments}
    if not given:
        return method
    valid = checked(f"{option} {method.name}", type(method), dict(method) | given)
    return method.model_copy(update={name: getattr(valid, name) for name in given})
