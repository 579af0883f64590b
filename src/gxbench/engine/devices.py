"""Where the model and the loops around it run."""

from collections.abc import Iterable

import torch
from torch import Tensor

from gxbench.support.errors import InputError

Device = str | torch.device
CPU = torch.device("cpu")
# An accelerator needs larger calls than a CPU's cache holds before it is busy.
ACCELERATOR_BATCHES = 16


def usable_device(device: Device) -> torch.device:
    try:
        probe = torch.zeros(1, device=torch.device(device))
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(f"device: cannot use {device!r}: {str(error).splitlines()[0][:200]}") from error
    return probe.device


def batch_factor(device: torch.device) -> int:
    return 1 if device == CPU else ACCELERATOR_BATCHES


def home_of(*given: Tensor | None) -> torch.device:
    """Where a program's results go: to the weights or masks that it got, so that a loop can stay on a device."""
    return next((each.device for each in given if each is not None), CPU)


def adam(parameters: Iterable[Tensor], rate: float, *, maximize: bool = False) -> torch.optim.Adam:
    tensors = list(parameters)
    return torch.optim.Adam(tensors, rate, maximize=maximize, fused=tensors[0].is_cpu or tensors[0].is_cuda)
