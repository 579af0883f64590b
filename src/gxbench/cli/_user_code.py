"""Objects that the command line names as FILE.py:NAME or module:NAME."""

import sys
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from gxbench.support.errors import InputError


def user_object(option: str, reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise InputError(f"{option}: give FILE.py:NAME or module:NAME, got {reference!r}")
    is_file, path = source.endswith(".py"), Path(source).expanduser().resolve()
    if is_file and not path.is_file():
        raise InputError(f"{option}: {source}: no such file")
    # As under `python FILE.py` and `python -m module`, the code can import its neighbours.
    neighbours = str(path.parent if is_file else Path.cwd())
    if neighbours not in sys.path:
        sys.path.append(neighbours)
    with blamed_on(f"{option} {reference}"):
        module = _import_file(path) if is_file else import_module(source)
    if not hasattr(module, name):
        raise InputError(f"{option}: {source} defines no {name!r}")
    return getattr(module, name)


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Turn a failure of the user's code into one line that says where it happened."""
    try:
        yield
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = (
            "" if frame.filename.startswith("<") else f" ({Path(frame.filename).name}, line {frame.lineno})"
        )
        reason = str(error).partition("\n")[0]
        raise InputError(f"{culprit}: {type(error).__name__}: {reason}{place}") from error


def _import_file(path: Path) -> ModuleType:
    # PyG looks a layer's module up by name, so the file needs one, and it must shadow no other module.
    name = f"gxbench_user_{zlib.crc32(bytes(path)):08x}"
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
