"""Where the general back end runs the model."""

import torch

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
