"""Where a kernel's backward pass starts."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def readout_gradient(
    readout: Callable[[Tensor], Tensor], shape: tuple[int, int, int], outputs: Callable[[], Tensor]
) -> np.ndarray:
    """The gradient of `readout` at `outputs()`, of that `shape`: [groups, columns, samples].

    A linear readout, such as one logit, has the same everywhere, and so spares the pass that gives the outputs.
    """

    def at(points: Tensor) -> Tensor:
        with torch.enable_grad():
            return torch.autograd.grad(readout(points.requires_grad_()).sum(), points)[0]

    # One point could be probabilities and the other their logarithms, so no clamp is flat at both.
    point = torch.linspace(0.2, 0.7, shape[1], dtype=torch.float32)
    first, second = at(torch.stack([point, point.log()], 1).repeat(shape[0], 1, 1)).split(1, 2)
    return (first.expand(shape) if torch.equal(first, second) else at(outputs())).contiguous().numpy()
