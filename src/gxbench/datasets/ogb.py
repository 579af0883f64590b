"""The labels and splits that OGB keeps beside a graph's `raw/data.npz`."""

from pathlib import Path

import numpy as np

from gxbench.datasets.npz import read_npz
from gxbench.datasets.table import too_many_rows
from gxbench.datasets.text import unpack
from gxbench.datasets.validation import MAX_NODES
from gxbench.support.errors import InputError


def arrays_beside(path: Path) -> dict[str, np.ndarray]:
    labels = path.with_name("node-label.npz")
    arrays = read_npz(labels) if labels.is_file() else {}
    folder = path.resolve().parent
    splits = sorted(folder.parent.glob("split/*/train.csv.gz")) if folder.name == "raw" else []
    for train in splits[:1]:
        for part in ("train", "valid", "test"):
            arrays[f"{part}_idx"] = _node_numbers(train.with_name(f"{part}.csv.gz"))
    return arrays


def _node_numbers(path: Path) -> np.ndarray:
    if (content := unpack(path, MAX_NODES)) is None:
        raise too_many_rows(path, MAX_NODES)
    try:
        return np.array(content.split(), np.int64)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: not a list of node numbers ({error})") from error
