"""Pickles read as inert records: no class or function that a file names is ever imported or called."""

import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self
from zipfile import BadZipFile

import numpy as np

from gxbench.support.errors import InputError

# What Planetoid's files are made of. Any other name would be as harmless here, but its file is not a graph.
_DATA_TYPES = re.compile(
    r"""
    (__builtin__|builtins)\.(dict|list|set|object) | collections\.(OrderedDict|defaultdict) | _codecs\.encode
    | numpy\.(ndarray|dtype|_?core\.multiarray\.(_reconstruct|scalar)) | scipy\.sparse\._?csr\.csr_matrix
    """,
    re.VERBOSE,
)


class Record:
    """Stands in for an object, and keeps what the pickle would have built it from."""

    arguments: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any) -> Self:
        record = super().__new__(cls)
        record.arguments, record.state, record.items = arguments, None, {}
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value


class _RecordUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Record]:
        if not _DATA_TYPES.fullmatch(f"{module}.{name}"):
            raise pickle.UnpicklingError(f"refused, because it would run {f'{module}.{name}'!r}")
        return type(name, (Record,), {})


def read_records(stream: IO[bytes]) -> Any:
    """The pickle's content, with a `Record` named after its class in place of each object."""
    return _RecordUnpickler(stream, encoding="latin1").load()  # latin1 keeps Python 2's raw bytes


def numpy_value(record: Record) -> np.ndarray:
    """The array or scalar that the record stands for."""
    if type(record).__name__ == "scalar":
        (saved_dtype, content), shape, column_major = record.arguments, (), False
    else:
        _, shape, saved_dtype, column_major, content = record.state
    if isinstance(content, list):
        return np.array(content, object).reshape(shape)
    dtype = np.dtype(saved_dtype.arguments[0]).newbyteorder(saved_dtype.state[1])
    buffer = content.encode("latin1") if isinstance(content, str) else content
    return np.frombuffer(buffer, dtype).reshape(shape, order="F" if column_major else "C")


@contextmanager
def expecting(what: str, path: Path) -> Iterator[None]:
    """Report a pickle that is damaged, or holds something else, in one line."""
    try:
        yield
    except InputError:
        raise
    except (
        pickle.UnpicklingError,
        BadZipFile,
        ArithmeticError,
        AttributeError,
        EOFError,
        LookupError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: not {what} ({' '.join(str(error).split())})") from error
