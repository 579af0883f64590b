"""Output folders that are replaced whole, and only if they hold nothing but our own earlier output."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gxbench.core.errors import InputError
from gxbench.core.files import DRAFT_PREFIX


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
        return path

    @contextmanager
    def replacing(self, folder: str | Path) -> Iterator[Path]:
        """Yield an empty draft folder, which takes the place of `folder` on success."""
        path = self.check(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as scratch:
            draft, earlier = Path(scratch, "new"), Path(scratch, "earlier")
            draft.mkdir()
            yield draft
            self.check(folder)  # writing took time, in which the folder may have gained a file
            try:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                    path.rename(earlier)
                draft.rename(path)
            finally:
                if earlier.exists() and not path.exists():
                    earlier.rename(path)

    def _foreign(self, path: Path) -> list[str]:
        signed = path / self.files[0]
        ours = self.files if signed.is_file() and self.signature.encode() in signed.read_bytes()[:100] else ()
        return sorted(entry.name for entry in path.iterdir() if entry.name not in ours or not entry.is_file())


AUDIT_FOLDER = OutputFolder(
    "gxbench audit", ("summary.json", "targets.csv", "flips.csv", "edges.csv", "report.html")
)
COMPARISON_FOLDER = OutputFolder("gxbench comparison", ("comparison.md", "comparison.tex", "comparison.pdf"))
