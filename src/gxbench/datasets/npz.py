"""Graphs as named arrays in an .npz file."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gxbench.support.errors import InputError
from gxbench.support.files import atomic

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 32 * 2**30


def write_npz(arrays: Mapping[str, np.ndarray], path: str | Path) -> None:
    """Write atomically. Equal arrays give equal bytes, whatever the time, platform or order of keys."""
    versioned = {**arrays, "format_version": np.array(FORMAT_VERSION, dtype=np.int64)}
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name in sorted(versioned):
            # Stored, not deflated: compressed bytes differ between builds of zlib.
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.create_system = 3
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.save(stream, np.asarray(versioned[name], order="C"), allow_pickle=False)


def read_npz(path: str | Path) -> dict[str, np.ndarray]:
    """Every array but `format_version`. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive)
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: not an .npz file of plain arrays ({error})") from error
    version = arrays.pop("format_version", np.array(FORMAT_VERSION)).tolist()
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path}: format_version is {version!r}, but we read up to {FORMAT_VERSION}; upgrade gxbench"
        )
    return arrays


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    check_bytes(sum(entry.file_size for entry in archive.infolist()), archive.filename)


def check_bytes(size: int, path: object) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: unpacks to {size:,} bytes or more; the limit is {MAX_UNPACKED_BYTES:,}")
