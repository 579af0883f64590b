"""What the back ends share whose kernels run each sample in a SIMD lane."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.program import Integral, Readout, Subgraphs
from gxbench.engine.readout import readout_gradient


class Samples(NamedTuple):
    """What a kernel reads and fills in one call."""

    owner: np.ndarray  # per group: its scope
    weights: np.ndarray  # [rows, samples]
    rows: np.ndarray  # for the edges of each group in turn: their row of `weights`
    outputs: np.ndarray  # [groups, columns, samples], filled
    d_outputs: np.ndarray  # [groups, columns, the first samples]: where gradients start; empty for none
    d_weights: np.ndarray  # [edges, those samples], filled; or [edges, 1], to which their sum is added

    @classmethod
    def forward(cls, owner: np.ndarray, weights: np.ndarray, rows: np.ndarray, *shape: int) -> "Samples":
        outputs, none = np.empty((*shape, weights.shape[1]), np.float32), np.empty((0, 0, 0), np.float32)
        return cls(owner, np.ascontiguousarray(weights), rows, outputs, none, none.reshape(0, 0))


class InLanes(Subgraphs):
    columns: int  # of the kernel's outputs

    @abstractmethod
    def run(self, samples: Samples) -> None: ...

    def finish(self, outputs: Tensor) -> Tensor:
        """The model's output from the kernel's."""
        return outputs

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        return self.shared(owner, keep, np.arange(len(keep)))

    def shared(self, owner: np.ndarray, keep: np.ndarray, rows: np.ndarray) -> Tensor:
        return self.finish(self._outputs(owner, keep, rows))

    def gradients(self, owner: np.ndarray, weights: np.ndarray, readout: Readout) -> np.ndarray:
        rows, shares = np.arange(len(weights)), np.ones(weights.shape[1])
        return self._differentiated(owner, weights, rows, shares, readout, len(shares)).d_weights

    def summed_gradient(
        self, owner: np.ndarray, weights: np.ndarray, rows: np.ndarray, readout: Readout
    ) -> np.ndarray:
        return self._differentiated(owner, weights, rows, np.ones(weights.shape[1]), readout, 1).d_weights[
            :, 0
        ]

    def integral(
        self, owner: np.ndarray, edges: int, weights: np.ndarray, shares: np.ndarray, readout: Readout
    ) -> Integral:
        # The two ends take lanes that would be idle.
        with_ends, rows = np.append(weights, (1, 0))[None], np.zeros(edges, np.int64)
        found = self._differentiated(owner, with_ends, rows, shares, readout, 1)
        return Integral(found.d_weights[:, 0], self.finish(torch.from_numpy(found.outputs[..., -2:])))

    def _outputs(self, owner: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> Tensor:
        self.run(samples := Samples.forward(owner, weights, rows, len(owner), self.columns))
        return torch.from_numpy(samples.outputs)

    def _differentiated(
        self, owner: np.ndarray, weights: np.ndarray, rows: np.ndarray, shares: np.ndarray, readout: Readout, width: int
    ) -> Samples:  # fmt: skip
        weights, shape = np.ascontiguousarray(weights, np.float32), (len(owner), self.columns, len(shares))
        d_outputs = readout_gradient(
            lambda outputs: readout(self.finish(outputs)),
            shape,
            lambda: self._outputs(owner, weights[:, : len(shares)], rows),
        )
        samples = Samples.forward(owner, weights, rows, *shape[:2])._replace(
            d_outputs=d_outputs * shares.astype(np.float32),
            d_weights=np.zeros((len(rows), width), np.float32),
        )
        self.run(samples)
        return samples
