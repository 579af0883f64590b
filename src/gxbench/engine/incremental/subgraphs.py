"""The incremental back end's `Subgraphs`."""

import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.lane_kernels import BUFFER, SHARED_BUFFER, WIDTH, Code, evaluate, most_room
from gxbench.support.simd import packed

LANES = 64
_LOCAL, _MOST_KEPT = threading.local(), 1 << 21
_NO_GRADIENT = np.empty((0, 0), np.float32)


class LaneSubgraphs:
    """`Subgraphs` that run each sample in a SIMD lane."""

    def __init__(self, code: Code, scopes: int) -> None:
        self.code = code
        self.room, self.shared_room = (most_room(code, scopes, each) for each in (BUFFER, SHARED_BUFFER))

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        outputs = np.empty((len(owner), self.code.instructions[-1, WIDTH], keep.shape[1]), np.float32)
        values = _scratch(self.shared_room)
        evaluate(self.code, values, values, owner, np.ascontiguousarray(keep), outputs, _NO_GRADIENT)
        return torch.from_numpy(outputs)

    def gradients(
        self, owner: np.ndarray, weights: np.ndarray, readout: Callable[[Tensor], Tensor]
    ) -> np.ndarray:
        weights = np.ascontiguousarray(weights, np.float32)
        outputs, d_weights = self(owner, weights).requires_grad_(), np.empty_like(weights)
        with torch.enable_grad():
            (d_outputs,) = torch.autograd.grad(readout(outputs).sum(), outputs)
        if len(weights):
            values, slopes = np.split(_scratch(2 * self.room), 2)
            evaluate(self.code, values, slopes, owner, weights, d_outputs.contiguous().numpy(), d_weights)
        return d_weights


def _scratch(rows: int) -> np.ndarray:
    """Each thread keeps its own, since fresh memory costs more than the work that is done in it."""
    kept = getattr(_LOCAL, "scratch", _NO_GRADIENT)
    if not rows <= len(kept) <= max(4 * rows, _MOST_KEPT):
        # PyTorch starts an array on a cache line, and NumPy does not.
        kept = _LOCAL.scratch = packed(torch.empty(rows, LANES, dtype=torch.float32).numpy())
    return kept[:rows]
