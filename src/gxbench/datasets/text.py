"""A text file's content, however it is compressed and encoded."""

import lzma
import math
import re
import zipfile
import zlib
from pathlib import Path

from charset_normalizer import from_bytes
from fsspec.implementations.local import LocalFileSystem

from gxbench.datasets import npz
from gxbench.support.errors import InputError

_UNICODE = ["ascii", "utf_8", "utf_16"]
# Excel's code pages. A table has too few words to tell them all apart, so only those of one kind compete.
_WESTERN, _OTHER_SCRIPTS = ["cp1252"], ["cp1251", "cp932", "gb18030", "cp949", "cp950"]


def unpack(path: Path, max_lines: int) -> bytes | None:
    """None as soon as there are too many lines."""
    blocks, lines, size = [], 0, 0
    try:
        with LocalFileSystem().open(str(path), compression="infer") as stream:
            while block := stream.read(2**24):
                blocks.append(block)
                lines, size = lines + max(block.count(b"\n"), block.count(b"\r")), size + len(block)
                if lines > max_lines:
                    return None
                npz.check_bytes(size, path)
    except (OSError, EOFError, IndexError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error})") from error
    return b"".join(blocks)


def decode(content: bytes, path: Path, encoding: str | None, beside: str = "utf_8") -> tuple[str, str]:
    """The text with plain line ends, and its encoding. `beside` is that of the graph's other file."""
    if encoding is None:
        pages = (
            _OTHER_SCRIPTS if not content.isascii() and re.search(rb"[\x80-\xff]{4}", content) else _WESTERN
        )
        candidates = _UNICODE + (pages if beside.startswith("utf") else [beside])
        matches = from_bytes(content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
        names = [name for match in matches for name in match.could_be_from_charset]
        encoding = min(names, key=lambda name: name not in _UNICODE, default="utf_8").replace(
            "ascii", "utf_8"
        )
    try:
        text = content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as text ({error}); name its --encoding") from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), encoding
