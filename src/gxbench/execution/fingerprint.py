"""A hash of a job that is equal in two processes only if the job would compute the same in both.

Pickle's bytes will not do: they hold addresses and the order of sets, and they name a function without its code.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch_geometric.inspector import Inspector

from gxbench.execution.code import is_users, libraries_digest, source_digest

_ATOMS = (str, bytes, int, float, complex, bool, type(None), range, slice, type(...))


def fingerprint(*values: object) -> str:
    """It covers all that `values` refer to, the user's code included. A `TypeError` if a part has no state."""
    digest = hashlib.sha256(f"{sys.version} {source_digest()} {libraries_digest()}".encode())
    # Holding on to each object keeps its id from being used again.
    seen: dict[int, tuple[int, object]] = {}
    pending: list[Any] = [values]
    while pending:
        value = pending.pop()
        if type(value) in _ATOMS:
            digest.update(f"{value!r},".encode())
        elif type(value) is memoryview:
            digest.update(value)
        elif type(value) is tuple:
            digest.update(f"({len(value)}:".encode())
            pending += value
        elif id(value) in seen:
            digest.update(f"@{seen[id(value)][0]},".encode())
        else:
            # Whether two equal arrays or constants are one object changes no result.
            if not isinstance(value, np.ndarray | np.dtype | torch.Tensor | CodeType | frozenset):
                seen[id(value)] = len(seen), value
            pending.append((type(value).__name__, *_parts(value)))
    return digest.hexdigest()


def _parts(value: Any) -> tuple:
    if (
        isinstance(value, torch.Tensor)
        and value.layout == torch.strided
        and not torch.nn.parameter.is_lazy(value)
    ):
        content = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        return str(value.dtype), tuple(value.shape), content.data
    if type(value) is np.ndarray:
        flat = np.ascontiguousarray(value).reshape(-1)
        return (
            str(value.dtype),
            value.shape,
            flat.tolist() if flat.dtype.hasobject else flat.view(np.uint8).data,
        )
    if type(value) is list:
        return tuple(value)
    if type(value) is dict:
        return tuple(value.items())
    if type(value) in (set, frozenset):
        return tuple(sorted(value, key=repr))
    if isinstance(value, Inspector):
        return ()  # PyG's cache of a layer's source
    if type(value).__module__ == "pybind11_builtins":
        return ()  # the holder of a compiled function, whose name is hashed beside it
    return _code_parts(value) or _state(value)


def _code_parts(value: Any) -> tuple:
    """Installed code goes by its name. The user's goes by what it says, and by the globals that it reads."""
    if isinstance(value, FunctionType):
        cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
        code, namespace = value.__code__, value.__globals__
        if is_users(namespace):
            body = code, vars(value), *_used_by(code, namespace)
        else:
            body = namespace.get("__name__"), code.co_firstlineno
        return code.co_qualname, value.__defaults__, value.__kwdefaults__, cells, body
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, type):
        home = sys.modules.get(value.__module__)
        own = (value.__bases__, *_members(value)) if home is None or is_users(vars(home)) else ()
        return value.__module__, value.__qualname__, own
    if isinstance(value, ModuleType):
        return value.__name__, tuple(_members(value)) if is_users(vars(value)) else ()
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return (value.__func__,)
    if isinstance(value, property):
        return value.fget, value.fset
    return (value.func,) if isinstance(value, cached_property) else ()


def _members(holder: type | ModuleType) -> Iterator[tuple[str, object]]:
    for name, member in vars(holder).items():
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
            yield name, member


def _used_by(code: CodeType, namespace: dict) -> Iterator[object]:
    """The globals that it reads, and the source of what it imports, which may not have been loaded yet."""
    reads = (each for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    yield from (namespace.get(each.argval) for each in reads)
    for kind, arguments in ModuleFinder().scan_opcodes(code):
        if kind != "store":
            name = arguments[-1] if kind == "absolute_import" else namespace["__package__"]
            yield from _users_sources(name.partition(".")[0])
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _used_by(constant, namespace)


def _users_sources(package: str) -> Iterator[bytes]:
    spec = None if package == "__main__" else find_spec(package)
    if spec is not None:
        files = [
            file for folder in spec.submodule_search_locations or () for file in Path(folder).rglob("*.py")
        ]
        for file in sorted(files) or [Path(spec.origin or "")] * spec.has_location:
            if is_users({"__file__": str(file)}):
                yield file.read_bytes()


def _state(value: Any) -> tuple:
    """What pickle would store."""
    reduce = copyreg.dispatch_table.get(type(value))
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced, getattr(value, "__wrapped__", None)
    build, arguments, state, items, entries = (*reduced, None, None, None)[:5]
    if type(value).__module__.startswith("gxbench.") and type(state) is dict:
        # Which of our caches are filled depends on how much of the job has run.
        kind = type(value)
        state = {
            name: each
            for name, each in state.items()
            if type(getattr(kind, name, None)) is not cached_property
        }
    return build, arguments, state, tuple(items or ()), tuple(entries or ())
