"""What the user may say about a graph's files, and what a reader says that it made of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from gxbench.support.errors import InputError
from gxbench.support.settings import Settings, Whole

_LISTED = 12


class Options(Settings):
    """The keywords of `gxbench.load`, which explains them."""

    directed: bool = False
    id: str | None = None
    label: str | None = None
    features: list[str] | None = None
    categorical: list[str] | None = None
    ends: list[str] | None = Field(default=None, min_length=2, max_length=2)
    edge_weight: str | None = None
    split: Whole | None = Field(default=None, ge=0)
    encoding: str | None = None
    smiles: str | None = None

    def allow_only(self, kind: str, *names: str) -> None:
        """An option that would do nothing is refused, so that nobody believes in its effect."""
        for name in sorted(self.model_dump(exclude_defaults=True).keys() - set(names)):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}")


class Reading(NamedTuple):
    data: Any  # a Data, a HeteroData or a GraphList
    notes: Sequence[str] = ()  # for each file, what its columns or arrays were read as


def note(path: Path, roles: Mapping[str, str], encoding: str = "utf_8") -> str:
    text = "" if encoding.startswith("utf") else f" as {encoding} text"
    return f"Read {path.name}{text}: {'; '.join(f'{role} = {what}' for role, what in roles.items() if what)}."


def listed(names: Sequence[str]) -> str:
    """On one line, however many there are."""
    if len(names) > _LISTED:
        names = [*names[: _LISTED - 3], f"... ({len(names) - _LISTED + 1:,} more)", *names[-2:]]
    return ", ".join(" ".join(name.split()) for name in names)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name before an error that lacks it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(
            f"{path}{',' if str(error).startswith(('line ', 'row ')) else ':'} {error}"
        ) from error
