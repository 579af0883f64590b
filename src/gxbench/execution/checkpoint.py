"""Finished batches on disk, so that a run that was killed can go on from them."""

import shutil
import warnings
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gxbench.execution.fingerprint import fingerprint
from gxbench.support.files import DRAFT_PREFIX, atomic
from gxbench.support.tables import as_arrays, from_arrays

Tables = Mapping[str, Any]  # arrays and DataFrames
# It needs no version of its own, since the source that wrote a file is part of the file's name.
_SUFFIX = ".batch.npz"


@dataclass(frozen=True)
class Checkpoint:
    """A folder of results, each named by the fingerprint of its parameters, inputs and code."""

    folder: Path

    def key(self, *job: object) -> str | None:
        """None if nothing can be kept, since a change to the job could go unnoticed."""
        try:
            return fingerprint(*job)
        except Exception as error:  # the user's objects refuse to give their state in many ways
            warnings.warn(
                f"finished batches are not kept, as the job has no fingerprint: {error}", stacklevel=2
            )
            return None

    def once(self, compute: Callable[[], Tables], *inputs: object) -> Tables:
        """`compute()`, or its stored result. `inputs` are what it reads without holding it."""
        key = self.key(compute, inputs)
        if key is None or (tables := self.read(key)) is None:
            tables = compute()
            if key is not None:
                self.write(key, tables)
        return tables

    def read(self, key: str) -> Tables | None:
        """None for a result that is missing, or was damaged as by a power cut."""
        with (
            suppress(FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile),
            (self.folder / f"{key}{_SUFFIX}").open("rb") as stream,
            np.load(stream) as stored,
        ):
            return from_arrays(stored)
        return None

    def write(self, key: str, tables: Tables) -> None:
        with atomic(self.folder / f"{key}{_SUFFIX}") as draft:
            np.savez(draft, **as_arrays(tables))  # type: ignore[arg-type]

    def clear(self) -> None:
        """Delete the results, and the folder if it holds nothing else."""
        for file in self.folder.glob(f"*{_SUFFIX}"):
            file.unlink(missing_ok=True)
        for draft in self.folder.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            self.folder.rmdir()


def same_tables(first: Tables, second: Tables, ignoring: str) -> bool:
    """Whether both would be stored alike, bit for bit."""
    stored = [
        {
            name: (each.dtype, each.shape, each.tobytes())
            for name, each in as_arrays(tables).items()
            if name != ignoring
        }
        for tables in (first, second)
    ]
    return stored[0] == stored[1]
