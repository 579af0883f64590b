"""Output folders that are replaced whole, by one writer, and only if they hold our own output as we left it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gxbench.report import file_digests
from gxbench.support.errors import InputError
from gxbench.support.files import DRAFT_PREFIX


@contextmanager
def locked(folder: str | Path, *, reentrant: bool = False) -> Iterator[None]:
    """Keep every other writer from `folder`, until the end or until this process dies."""
    from filelock import FileLock, Timeout

    path = Path(folder).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0, is_singleton=True)
    if lock.is_locked and reentrant:
        yield
        return
    busy = InputError(f"{folder}: another run is writing to it; wait for that, or name another folder")
    if lock.is_locked:
        raise busy
    try:
        lock.acquire()
    except Timeout:
        raise busy from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


class OutputFolder(NamedTuple):
    """Names alone prove nothing, since a user's graph also has an edges.csv: `files[0]` holds `signature`."""

    signature: str
    files: tuple[str, ...]

    def check(self, folder: str | Path) -> Path:
        """The real path of `folder`, or an error if writing it would fail or lose something."""
        path = Path(folder).expanduser().resolve()
        if path == Path.cwd() or os.path.ismount(path):
            raise InputError(
                f"{folder}: the current folder or a mount point cannot be replaced; name a folder inside it"
            )
        parent = next(parent for parent in path.parents if parent.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"{folder}: {parent} is not a folder that you can write to")
        if path.exists() and not path.is_dir():
            raise InputError(f"{folder} is a file; name a new or empty folder")
        if path.exists() and (foreign := self._foreign(path)):
            raise InputError(
                f"{folder} holds {foreign[0]!r}, which is no part of a {self.signature}; "
                "move it, or name a new or empty folder"
            )
        if (path / self.files[0]).exists() and (edited := self._edited(path)):
            raise InputError(
                f"{folder}: {edited[0]} may have been edited since it was saved, and would be lost; "
                "move or delete the folder, or name another"
            )
        return path

    @contextmanager
    def replacing(self, folder: str | Path) -> Iterator[Path]:
        """Yield an empty folder, which takes the place of `folder` on success."""
        path = self.check(folder)
        with (
            locked(folder, reentrant=True),
            tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as scratch,
        ):
            new, earlier = Path(scratch, "new"), Path(scratch, "earlier")
            new.mkdir()
            yield new
            file_digests.record(new / self.files[0])
            self.check(folder)  # writing took time, in which the folder may have gained a file
            try:
                if path.exists():
                    new.chmod(path.stat().st_mode)
                    path.rename(earlier)
                new.rename(path)
            finally:
                if earlier.exists() and not path.exists():
                    earlier.rename(path)

    def _edited(self, path: Path) -> list[str]:
        if (edited := file_digests.edited(path / self.files[0])) is not None:
            return edited
        # Without file digests, only the digests of an audit's tables can vouch for a folder.
        from gxbench.report.saved_tables import edited_tables

        return edited_tables(path / self.files[0])

    def _foreign(self, path: Path) -> list[str]:
        signed = path / self.files[0]
        ours = self.files if signed.is_file() and self.signature.encode() in signed.read_bytes()[:100] else ()
        return sorted(entry.name for entry in path.iterdir() if entry.name not in ours or not entry.is_file())


AUDIT_FOLDER = OutputFolder(
    "gxbench audit", ("summary.json", "targets.csv", "flips.csv", "edges.csv", "report.html", "summary.md")
)
CERTIFICATES_FOLDER = OutputFolder("gxbench certificates", ("summary.json", "certificates.csv"))
COMPARISON_FOLDER = OutputFolder("gxbench comparison", ("comparison.md", "comparison.tex", "comparison.pdf"))
