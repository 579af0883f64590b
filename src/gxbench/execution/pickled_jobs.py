"""A job as bytes that run on another machine.

An object whose `travels_once` is set, as a model with its graph is, is pickled by itself. The jobs that
follow refer to it, so it is sent and set up only once.
"""

import io
import pickle
import sys
import threading
import uuid
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from types import ModuleType
from typing import Any

import cloudpickle
from torch import fx, nn

from gxbench.execution.code import is_users, source_digest
from gxbench.execution.errors import ClusterError
from gxbench.support.parallel import one_thread

_REGISTRY, _GLOBAL_STATE = threading.Lock(), threading.Lock()


@dataclass(frozen=True)
class Pickled:
    """Bytes, which Dask can copy and replace cheaply."""

    name: str
    source: str
    payload: bytes = field(compare=False, repr=False)

    def __sizeof__(self) -> int:
        return len(self.payload)


def run_batch(batch: object, thread_safe: bool, job: Pickled, *parts: Pickled) -> Any:
    if job.source != source_digest():
        raise ClusterError(
            "cluster: a worker has another version of gxbench; install the same one everywhere"
        )
    with one_thread():
        # Setting up a model borrows the global random generator, as foreign explainers do.
        with _GLOBAL_STATE:
            work = _opened_job(job, *parts)
        with nullcontext() if thread_safe else _GLOBAL_STATE:
            return work(batch)


@lru_cache(1)
def _opened_job(job: Pickled, *parts: Pickled) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return _opened_part(parts[number])

    return Unpickler(io.BytesIO(job.payload)).load()


@lru_cache(1)
def _opened_part(part: Pickled) -> Any:
    return pickle.loads(part.payload)


def pack(value: object) -> tuple[tuple[str, str, bytes], list]:
    """The fields of its `Pickled`, and its parts that travel once.

    The user's own modules go inside, since the workers may not have those files.
    """
    with _REGISTRY, ExitStack() as stack, io.BytesIO() as stream:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            namespace = vars(module) if type(module) is ModuleType else {}
            loaded = namespace.get("__file__") and namespace["__name__"] == name
            if loaded and name not in registered and is_users(namespace):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _Pickler(stream)
        pickler.whole, pickler.parts = value, {}
        pickler.dump(value)
        return (uuid.uuid4().hex, source_digest(), stream.getvalue()), list(pickler.parts)


class _Pickler(cloudpickle.Pickler):
    whole: object
    parts: dict[object, int]

    def persistent_id(self, value: Any) -> int | None:
        if value is not self.whole and hasattr(type(value), "travels_once") and value.travels_once:
            return self.parts.setdefault(value, len(self.parts))
        return None

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, fx.GraphModule):
            return super().reducer_override(value)
        # Unpickling would trace it again, which breaks what `to_hetero` made. Its code and layers are enough.
        plain = type("Traced", (nn.Module,), {"forward": type(value).forward})
        return plain, (), {name: vars(value)[name] for name in vars(nn.Module())} | _attributes(value)


def _attributes(traced: fx.GraphModule) -> dict[str, Any]:
    read = {str(node.target).partition(".")[0] for node in traced.graph.nodes if node.op == "get_attr"}
    return {name: value for name, value in vars(traced).items() if name in read}
