"""The nearest probabilities within a budget."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.support.jit import kernel
from gxbench.support.moving import moved

_HALVINGS = 40


def projection(rows: Ragged, budget: np.ndarray, device: torch.device) -> Callable[[Tensor], Tensor]:
    """It moves each row of float64 values to the nearest point of [0, 1]^n whose sum is within its budget.

    That point is clip(p - shift). On a device, a fixed number of halvings finds the shift without a wait for the CPU.
    """
    limits, owner = torch.as_tensor(budget, device=device), moved(rows, "owner", device)

    def on_the_cpu(values: Tensor) -> Tensor:
        _project(values.numpy(), rows.ptr, budget)
        return values

    def by_halving(values: Tensor) -> Tensor:
        low, width = values.new_zeros(len(rows)), rows.total(values.clamp(min=0))
        for _ in range(_HALVINGS):
            width = width / 2
            over = rows.total((values - (low + width).index_select(0, owner)).clamp(0, 1)) > limits
            low = low + width * over
        return (values - low.index_select(0, owner)).clamp(0, 1)

    return on_the_cpu if device.type == "cpu" else by_halving


@kernel
def _project(probabilities: np.ndarray, ptr: np.ndarray, budget: np.ndarray) -> None:
    for row in range(len(budget)):
        values = probabilities[ptr[row] : ptr[row + 1]]
        low, high, shift = 0.0, 0.0, 0.0
        for value in values:
            high = max(high, value)
        # The clipped sum is piecewise linear in the shift: Newton's steps, kept inside a bisection bracket.
        for _ in range(64):
            excess, sloping = -float(budget[row]), 0
            for value in values:
                excess += min(max(value - shift, 0.0), 1.0)
                sloping += (shift < value) & (value <= shift + 1)
            if abs(excess) < 1e-9 or (shift == 0 and excess < 0):
                break
            low, high = (shift, high) if excess > 0 else (low, shift)
            shift = shift + excess / sloping
            if not low < shift <= high:
                shift = (low + high) / 2
        for index in range(len(values)):
            values[index] = min(max(values[index] - shift, 0.0), 1.0)
