"""Arrays that a loop reads on a device."""

from typing import Any

import torch
from torch import Tensor


def moved(holder: Any, name: str, device: torch.device) -> Tensor:
    """An attribute of `holder` as a tensor, which goes to a device only once."""
    kept = vars(holder).setdefault("_moved", {})
    if (name, device) not in kept:
        kept[name, device] = torch.as_tensor(getattr(holder, name), device=device)
    return kept[name, device]
