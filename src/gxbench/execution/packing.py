"""A job as bytes that run on another machine."""

import io
import sys
import threading
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import cloudpickle
from torch import fx, nn

from gxbench.execution.code import is_users

_REGISTRY = threading.Lock()


def packed(job: object) -> bytes:
    """With the user's own modules inside, since the workers may not have those files."""
    with _REGISTRY, ExitStack() as stack, io.BytesIO() as stream:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            namespace = vars(module) if type(module) is ModuleType else {}
            loaded = namespace.get("__file__") and namespace["__name__"] == name
            if loaded and name not in registered and is_users(namespace):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(stream).dump(job)
        return stream.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, fx.GraphModule):
            return super().reducer_override(value)
        # Unpickling would trace it again, which breaks what `to_hetero` made. Its code and layers are enough.
        plain = type("Traced", (nn.Module,), {"forward": type(value).forward})
        return plain, (), {name: vars(value)[name] for name in vars(nn.Module())} | _attributes(value)


def _attributes(traced: fx.GraphModule) -> dict[str, Any]:
    read = {str(node.target).partition(".")[0] for node in traced.graph.nodes if node.op == "get_attr"}
    return {name: value for name, value in vars(traced).items() if name in read}
