"""What the stages hand to one another: one versioned `.npz` file per step and dataset, under `data/`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gxbench.datasets.npz import read_npz, write_npz
from gxbench.support.tables import as_arrays, from_arrays

Arrays = Mapping[str, np.ndarray]
# Stages depend on folders, which a fresh clone can have: `dvc repro --dry` stops at a missing file. These steps are
# needed one dataset at a time.
_FOLDER_FOR_EACH = ("graphs", "models", "explainers")


def path_of(step: str, name: str) -> Path:
    return Path("data", step, name if step in _FOLDER_FOR_EACH else "", f"{name}.npz")


def write_groups(groups: Mapping[str, Arrays | pd.DataFrame], path: Path) -> None:
    write_npz(as_arrays(groups), path)


def read_groups(path: Path) -> dict[str, dict[str, np.ndarray]]:
    return from_arrays(read_npz(path), dict)


def read_tables(path: Path) -> dict[str, pd.DataFrame]:
    return from_arrays(read_npz(path))


def gather(step: str, names: list[str], key: str = "dataset", table: str = "targets") -> pd.DataFrame:
    """One table from each named file of a step, with the file's name in the column `key`."""
    tables = [read_tables(path_of(step, name))[table].assign(**{key: name}) for name in names]
    return pd.concat(tables, ignore_index=True)
