"""What `torch.save` wrote, read without running code: only tensors and graphs come back as themselves."""

import pickle
import re
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import serialization
from torch_geometric import EdgeIndex, Index
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import BaseStorage, EdgeStorage, GlobalStorage, NodeStorage

from gxbench.datasets.npz import check_unpacked_size
from gxbench.datasets.pickles import Record
from gxbench.support.errors import InputError

_GRAPH_PARTS = (
    Data,
    HeteroData,
    DataEdgeAttr,
    DataTensorAttr,
    BaseStorage,
    EdgeStorage,
    GlobalStorage,
    NodeStorage,
    EdgeIndex,
    Index,
)
_PART_NAMES = {f"{part.__module__}.{part.__name__}" for part in _GRAPH_PARTS}
# As records these would be harmless too, but nobody should go on trusting a file that names them.
_RUNS_CODE = re.compile(r"(os|posix|nt|sys|subprocess|commands)\..*|builtins\.(eval|exec|open|__import__)")


class _AnyDict:
    """PyTorch sets items on plain dictionaries only, not on such as Lightning's `AttributeDict`."""

    def __new__(cls, *_: Any) -> Any:
        return OrderedDict()


class _AnyMethod:
    """PyTorch calls only what it was told of, so this is its own result."""

    def __new__(cls, *_: Any) -> Any:
        return cls


def read_torch_file(path: Path) -> Any:
    with path.open("rb") as stream, _trusting_nothing(), warnings.catch_warnings(action="ignore"):
        try:
            names = []
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    check_unpacked_size(archive)
                names = sorted(serialization.get_unsafe_globals_in_checkpoint(path))
            for name in filter(_RUNS_CODE.fullmatch, names):
                raise InputError(f"{path}: refused, because it would run {name!r}")
            with serialization.safe_globals(
                [*_GRAPH_PARTS, *((_stand_in(name), name) for name in set(names) - _PART_NAMES)]
            ):
                return torch.load(stream, map_location="cpu", weights_only=True)
        except InputError:
            raise
        except Exception as error:  # a damaged file fails in many ways
            problem = (
                "cannot be read without running code"
                if isinstance(error, pickle.UnpicklingError)
                else "is damaged"
            )
            raise InputError(
                f"{path}: {problem}, or is not from torch.save with its default options"
            ) from error


@contextmanager
def _trusting_nothing() -> Iterator[None]:
    """What other code has declared safe, as PyG does on import, would be used in place of our stand-ins."""
    trusted = serialization.get_safe_globals()
    serialization.clear_safe_globals()
    try:
        yield
    finally:
        serialization.add_safe_globals(trusted)


def _stand_in(name: str) -> type:
    short = name.rpartition(".")[2]
    if short.lower().endswith("dict") and not name.startswith("torch.nn."):
        return _AnyDict
    return _AnyMethod if name == "builtins.getattr" else type(short, (Record,), {})


def fields_of(saved: Any) -> dict[str, Any]:
    """The attributes of a saved object, whether it came back as itself or as a record."""
    return saved.state if isinstance(saved, Record) else vars(saved)
