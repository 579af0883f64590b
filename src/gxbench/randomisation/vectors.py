"""Row-wise operations on attribution vectors, which are the rows of a `Ragged`."""

import numpy as np

from gxbench.core.explanation import status_of
from gxbench.core.ragged import Ragged


def with_values(vectors: Ragged, values: np.ndarray) -> Ragged:
    return Ragged(values, vectors.ptr)


def absolute(vectors: Ragged) -> Ragged:
    return with_values(vectors, np.abs(vectors.values))


def mean(vectors: Ragged, aligned: np.ndarray) -> np.ndarray:
    return vectors.sum(aligned) / np.maximum(vectors.sizes, 1)


def extremes(vectors: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Each row's smallest and largest value; 0 for an empty row."""
    low, high, filled = np.zeros(len(vectors)), np.zeros(len(vectors)), vectors.sizes > 0
    low[filled] = np.minimum.reduceat(vectors.values, vectors.ptr[:-1][filled])
    high[filled] = np.maximum.reduceat(vectors.values, vectors.ptr[:-1][filled])
    return low, high


def constant(vectors: Ragged) -> np.ndarray:
    """Whether each row's magnitudes are all the same."""
    return np.equal(*extremes(absolute(vectors)))


def normalised(vectors: Ragged) -> Ragged:
    """Each row divided by its largest magnitude."""
    return with_values(vectors, ratio(vectors.values, extremes(absolute(vectors))[1][vectors.owner]))


def finite(vectors: Ragged) -> np.ndarray:
    return vectors.count(~np.isfinite(vectors.values)) == 0


def zeroed_unless_finite(vectors: Ragged) -> Ragged:
    return with_values(vectors, np.where(finite(vectors)[vectors.owner], vectors.values, 0))


def status_for_tests(vectors: Ragged) -> np.ndarray:
    """The status of the magnitudes. A test also needs two of them to compare."""
    status = status_of(absolute(vectors))
    return np.where((status == "ok") & (vectors.sizes == 1), "one edge", status)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where there is none."""
    shape = np.broadcast_shapes(numerator.shape, denominator.shape)
    return np.divide(numerator, denominator, out=np.zeros(shape), where=denominator != 0)
