"""The incremental back end's `Subgraphs`."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.lane_kernels import BUFFER, SHARED_BUFFER, WIDTH, Code, evaluate, most_room
from gxbench.support.simd import packed

LANES = 64
_NO_GRADIENT = np.empty((0, 0), np.float32)


class LaneSubgraphs:
    """`Subgraphs` that run each sample in a SIMD lane."""

    def __init__(self, code: Code, scopes: int) -> None:
        self.code, self.scopes = code, scopes

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        outputs = np.empty((len(owner), self.code.instructions[-1, WIDTH], keep.shape[1]), np.float32)
        evaluate(
            self.code, self._shared, self._shared, owner, np.ascontiguousarray(keep), outputs, _NO_GRADIENT
        )
        return torch.from_numpy(outputs)

    def gradients(
        self, owner: np.ndarray, weights: np.ndarray, readout: Callable[[Tensor], Tensor]
    ) -> np.ndarray:
        weights = np.ascontiguousarray(weights, np.float32)
        outputs, d_weights = self(owner, weights).requires_grad_(), np.empty_like(weights)
        with torch.enable_grad():
            (d_outputs,) = torch.autograd.grad(readout(outputs).sum(), outputs)
        if len(weights):
            evaluate(self.code, *self._kept, owner, weights, d_outputs.contiguous().numpy(), d_weights)
        return d_weights

    @cached_property
    def _shared(self) -> np.ndarray:
        return self._scratch(SHARED_BUFFER)

    @cached_property
    def _kept(self) -> tuple[np.ndarray, np.ndarray]:
        return self._scratch(BUFFER), self._scratch(BUFFER)

    def _scratch(self, buffer: int) -> np.ndarray:
        """PyTorch starts an array on a cache line, and NumPy does not. Unused lanes are computed too."""
        return packed(
            torch.zeros(most_room(self.code, self.scopes, buffer), LANES, dtype=torch.float32).numpy()
        )
