"""The exceptions of a user's explainer, which cost one explanation each and are reported at the end."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from gxbench.support.errors import InputError

FAILED = "explainer failed"


class Failure(NamedTuple):
    target: int
    flips: tuple[int, ...]  # the keys of the edges
    error: str
    molecule: str = ""  # the SMILES of the analogue, if it was one


_LOG: ContextVar[list[Failure] | None] = ContextVar("failures", default=None)


def current_log() -> list[Failure] | None:
    """None where nobody would report a failure, so that its exception must be let through."""
    return _LOG.get()


@contextmanager
def logging_to(log: list[Failure] | None) -> Iterator[None]:
    token = _LOG.set(log)
    try:
        yield
    finally:
        _LOG.reset(token)


def one_line(error: Exception) -> str:
    """What went wrong, and where."""
    if isinstance(error, InputError):
        return str(error)
    frame, reason = traceback.extract_tb(error.__traceback__)[-1], str(error).partition("\n")[0]
    # Not the file's name, which code loses on its way to a cluster.
    return f"{type(error).__name__}: {reason} (in {frame.name}, line {frame.lineno})"


def describe_failures(summary: Mapping[str, Any]) -> str:
    """`FailureLog.summary` in words."""
    first = summary["first"]
    flips = ", ".join(f"{flip['action']} ({flip['u']}, {flip['v']})" for flip in first["flips"])
    where = f"after the flips {flips}" if flips else "without flips"
    where = f"as the molecule {first['molecule']}" if "molecule" in first else where
    return (
        f"The explainer failed on {summary['count']:,} graph(s) of {summary['targets']:,} target(s). No figure "
        f"includes those, and none counts as an attack's success. The first was target {first['target']}, "
        f"{'under an altered model' if first['altered_model'] else where}: {first['error']}"
    )
