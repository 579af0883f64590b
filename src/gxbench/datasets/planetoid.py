"""Cora, CiteSeer and PubMed (Yang et al., 2016) from their raw files, equal to PyG's `Planetoid`."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gxbench.datasets.arrays import sorted_distinct
from gxbench.datasets.pickles import Record, expecting, numpy_value, read_records
from gxbench.support.errors import InputError
from gxbench.support.files import atomic

NAMES = ("cora", "citeseer", "pubmed")
VALIDATION_NODES = 500
_PICKLED_PARTS = ("y", "allx", "ally", "tx", "ty", "graph")


def find_planetoid(folder: Path) -> Path | None:
    """The raw files' common stem, such as `raw/ind.cora`, in a PyG root, a dataset's folder or its `raw`."""
    for inside in ("", "raw/", "*/raw/"):
        stems = sorted(path.with_suffix("") for path in folder.glob(f"{inside}ind.*.graph"))
        if len(stems) > 1:
            names = ", ".join(stem.suffix[1:] for stem in stems)
            raise InputError(f"{folder}: holds several Planetoid datasets ({names}); give the folder of one")
        if stems:
            return stems[0]
    return None


def fetch_planetoid(name: str) -> Path:
    """The stem of the raw files in the user's cache, downloaded on first use."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gxbench" / name
    if not folder.exists():
        from torch_geometric.datasets import Planetoid
        from torch_geometric.io import fs

        # Constructing `Planetoid` would download too, but then unpickle what arrived.
        with atomic(folder) as draft:
            draft.mkdir()
            try:
                for part in (*_PICKLED_PARTS, "test.index"):
                    fs.cp(f"{Planetoid.url}/ind.{name}.{part}", str(draft), log=False)
            except Exception as error:  # the HTTP client's errors share no base class with OSError
                raise InputError(
                    f"could not download {name} from {Planetoid.url} ({type(error).__name__}); "
                    "check the connection, or give a folder that holds its raw files"
                ) from error
    return folder / f"ind.{name}"


def read_planetoid(stem: Path) -> dict[str, np.ndarray]:
    """The graph with its public split. Writes nothing."""
    parts = {part: _read_part(Path(f"{stem}.{part}")) for part in _PICKLED_PARTS}
    with expecting("a consistent Planetoid dataset", stem):
        test_nodes = np.array(Path(f"{stem}.test.index").read_text("utf-8-sig").split(), dtype=np.int64)
        nodes = np.arange(test_nodes.max() + 1)
        # CiteSeer has isolated nodes that no file lists; as in PyG they get zero features and class 0.
        listed = np.concatenate([np.arange(len(parts["allx"])), test_nodes])
        x = np.zeros((len(nodes), parts["allx"].shape[1]), dtype=np.float32)
        x[listed] = np.concatenate([parts["allx"], parts["tx"]])
        y = np.zeros(len(nodes), dtype=np.int64)
        y[listed] = np.concatenate([parts["ally"], parts["ty"]]).argmax(axis=1)
    training = len(parts["y"])
    return {
        "x": x,
        "y": y,
        "edge_index": parts["graph"],
        "train_mask": nodes < training,
        "val_mask": (training <= nodes) & (nodes < training + VALIDATION_NODES),
        "test_mask": np.isin(nodes, test_nodes),
    }


def _read_part(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path}: this Planetoid file is missing")
    with expecting("a Planetoid file", path), path.open("rb") as stream, _without_collection():
        if path.suffix == ".graph":
            return _to_edge_index(read_records(stream).items)
        return _to_array(read_records(stream))


@contextmanager
def _without_collection() -> Iterator[None]:
    """A list for each node would set off the garbage collector again and again, over all of Python's objects."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _to_edge_index(neighbours: dict[int, Any]) -> np.ndarray:
    """Without loops or repeats, and sorted by head and then tail, which is PyG's order."""
    heads = np.fromiter(chain.from_iterable(neighbours.values()), np.int64)
    tails = np.fromiter(neighbours, np.int64).repeat(np.fromiter(map(len, neighbours.values()), np.int64))
    if (
        min(heads.min(initial=0), tails.min(initial=0)) < 0
        or max(heads.max(initial=0), tails.max(initial=0)) >> 31
    ):
        raise ValueError("a node number is out of range")
    keys = sorted_distinct((heads << 31 | tails)[heads != tails])
    return np.stack([keys & (2**31 - 1), keys >> 31])


def _to_array(record: Record) -> np.ndarray:
    if type(record).__name__ == "csr_matrix":
        pieces = tuple(_to_array(record.state[name]) for name in ("data", "indices", "indptr"))
        matrix = sparse.csr_array(pieces, shape=record.state["_shape"])
        matrix.check_format(full_check=True)
        return matrix.toarray()
    return numpy_value(record)
