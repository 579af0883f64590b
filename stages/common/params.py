"""Reading `params.yaml` as DVC does, with every value checked."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, NonNegativeInt
from ruamel.yaml import YAML, YAMLError

from gxbench.support.errors import InputError, checked

PARAMS = Path("params.yaml")


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"must not repeat, got {seeds}")
    return seeds


Seeds = Annotated[list[NonNegativeInt], Field(min_length=1), AfterValidator(_distinct)]


def read_params(file: Path = PARAMS) -> dict[str, Any]:
    try:
        return deepcopy(_parsed(file.read_bytes()))
    except YAMLError as error:
        raise InputError(f"{file}: {' '.join(str(error).split())}") from error


@cache
def _parsed(text: bytes) -> dict[str, Any]:
    """A stage reads dozens of blocks, and parsing takes 30 ms."""
    # YAML 1.2, as in DVC: PyYAML would read the 1e-06 that `dvc exp run` writes as text.
    return YAML(typ="safe").load(text)


def read_block(name: str, kind: Any, file: Path = PARAMS) -> Any:
    """The block at the dotted path `name`."""
    values = read_params(file)
    for key in name.split("."):
        if not isinstance(values, dict) or key not in values:
            raise InputError(f"{name}: missing from {file}")
        values = values[key]
    return checked(name, kind, values)


def read_device() -> str:
    return read_block("device", str)


def read_seeds() -> list[int]:
    return read_block("seeds", Seeds)


def read_names(block: str) -> list[str]:
    """The keys of a block. Tables follow these, never the files that happen to lie in `data/`."""
    return list(read_block(block, dict))


def split(block: dict[str, Any], *keys: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries with these keys, and the rest."""
    return {key: block[key] for key in keys if key in block}, {
        key: block[key] for key in block if key not in keys
    }
