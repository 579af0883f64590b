"""What the readers need of large integer arrays."""

import numpy as np


def sorted_distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique`, which hashes, takes many times as long on millions of different values."""
    values = np.sort(values)
    return values[np.diff(values, prepend=values[:1] - 1) != 0]
