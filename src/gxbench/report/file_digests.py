"""Digests of a folder's files, kept in one of them, so that a later save can tell whether any was edited."""

import hashlib
import re
from pathlib import Path

_ENTRY = re.compile(rb'"file_digests": ?"([^"]*)"')
_BLANK = "0" * 16  # what the recording file's own digest counts as


def record(file: Path) -> None:
    """Add the digests of `file`, a JSON object or Markdown, and of its neighbours to its end."""
    others = [
        f"{each.name}:{_digest(each.read_bytes())}" for each in sorted(file.parent.iterdir()) if each != file
    ]
    entry, text = f'"file_digests": "{" ".join([*others, f"{file.name}:{_BLANK}"])}"', file.read_text("utf-8")
    if file.suffix == ".json":
        before, after = f"{text.rstrip().removesuffix('}').rstrip()},\n  ", "\n}\n"
    else:
        before, after = f"{text}\n<!-- ", " -->\n"
    own = _digest(f"{before}{entry}{after}".encode())
    file.write_bytes(
        f"{before}{entry.replace(f'{file.name}:{_BLANK}', f'{file.name}:{own}')}{after}".encode()
    )


def edited(file: Path) -> list[str] | None:
    """The names of the files that differ from their digests in `file`; None if it has none."""
    entries = _ENTRY.findall(file.read_bytes())
    if not entries:
        return None
    changed = []
    for entry in entries[-1].decode(errors="replace").split():
        name, _, digest = entry.partition(":")
        if (each := file.parent / name).is_file():
            content = each.read_bytes().replace(entry.encode(), f"{name}:{_BLANK}".encode())
            changed += [name] * (_digest(content) != digest)
    return changed


def _digest(content: bytes) -> str:
    # Version control may change line ends.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[: len(_BLANK)]
