"""Memory that kernels work in."""

import threading

import numpy as np
import torch

_LOCAL, _MOST_KEPT = threading.local(), 1 << 24  # numbers


def scratch(rows: int, width: int) -> np.ndarray:
    """Float32 [rows, width], until this thread's next call. Fresh memory costs more than the work done in it."""
    size, kept = rows * width, getattr(_LOCAL, "kept", np.empty(0, np.float32))
    if not size <= len(kept) <= max(8 * size, _MOST_KEPT):
        # PyTorch starts an array on a cache line, and NumPy does not.
        kept = _LOCAL.kept = torch.empty(size, dtype=torch.float32).numpy()
    return kept[:size].reshape(rows, width)
