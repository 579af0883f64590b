"""Tables and groups of arrays as the named arrays of an .npz file, `<table>/<column>`, which need no pickle."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd


def as_arrays(contents: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Of DataFrames, mappings of arrays, and arrays, which keep their names."""
    arrays: dict[str, np.ndarray] = {}
    for name, each in contents.items():
        if isinstance(each, pd.DataFrame | Mapping):
            arrays |= {f"{name}/{column}": _plain(values) for column, values in each.items()}
        else:
            arrays[name] = np.asarray(each)
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray], group: Callable = pd.DataFrame) -> dict[str, Any]:
    """The reverse of `as_arrays`, with a `group` made of the columns of each table."""
    contents: dict[str, Any] = {}
    for key, array in arrays.items():
        name, slash, column = key.partition("/")
        contents[name] = contents.get(name, {}) | {column: array} if slash else array
    return {name: group(each) if isinstance(each, dict) else each for name, each in contents.items()}


def _plain(values: Any) -> np.ndarray:
    is_text = isinstance(values, pd.Series) and not pd.api.types.is_numeric_dtype(values)
    return np.array(values.tolist(), str) if is_text else np.asarray(values)
