"""What a result was computed from."""

import hashlib
import platform
from collections.abc import Mapping
from importlib.metadata import version

import torch
from torch import Tensor

from gxbench.engine.predictor import Predictor

PACKAGES = ("gxbench", "torch", "torch-geometric", "numpy", "numba")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}}


def hashes(predictor: Predictor) -> dict[str, str]:
    """SHA-256 of the graph as the model sees it, and of the model's weights."""
    graph = {
        "x": predictor.x,
        "edge_index": torch.from_numpy(predictor.graph.edge_index),
        **{key: each.values for key, each in predictor.attributes.items()},
    }
    return {"graph": _digest(graph), "weights": _digest(predictor.model.state_dict())}


def _digest(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        if isinstance(tensor, Tensor) and not torch.nn.parameter.is_lazy(tensor):
            digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
            digest.update(tensor.detach().to_dense().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
