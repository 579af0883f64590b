"""What the stages hand to one another: one versioned `.npz` file per step and dataset, under `data/`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gxbench.datasets.npz import read_npz, write_npz
from gxbench.execution.checkpoint import plain

Arrays = Mapping[str, np.ndarray]
# Stages depend on folders, which a fresh clone can have: `dvc repro --dry` stops at a missing file. These steps are
# needed one dataset at a time.
_FOLDER_FOR_EACH = ("graphs", "models", "explainers")


def path_of(step: str, name: str) -> Path:
    return Path("data", step, name if step in _FOLDER_FOR_EACH else "", f"{name}.npz")


def write_groups(groups: Mapping[str, Arrays], path: Path) -> None:
    write_npz(
        {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}, path
    )


def read_groups(path: Path) -> dict[str, dict[str, np.ndarray]]:
    groups: dict[str, dict[str, np.ndarray]] = {}
    for key, array in read_npz(path).items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = array
    return groups


def write_tables(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    write_groups(
        {name: {column: plain(table[column]) for column in table} for name, table in tables.items()}, path
    )


def read_tables(path: Path) -> dict[str, pd.DataFrame]:
    return {name: pd.DataFrame(columns) for name, columns in read_groups(path).items()}


def gather(step: str, names: list[str], key: str = "dataset", table: str = "targets") -> pd.DataFrame:
    """One table from each named file of a step, with the file's name in the column `key`."""
    tables = [read_tables(path_of(step, name))[table].assign(**{key: name}) for name in names]
    return pd.concat(tables, ignore_index=True)
