"""Random numbers as hashes of what they are for.

A draw depends on (seed, purpose, target, ...) alone, so it is the same in any batch and any thread,
and no global generator is touched.
"""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from gxbench.support.jit import kernel


def derive(seed: int, *purpose: str | int) -> int:
    """An unrelated 63-bit seed for each purpose."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


@kernel
def mix(state: int, value: int) -> int:
    """Fold `value` into `state` with the SplitMix64 finaliser (Steele et al., 2014)."""
    z = np.uint64(state) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def unit(state: int) -> float:
    """A hash as a number strictly between 0 and 1."""
    return ((np.uint64(state) >> np.uint64(12)) + 0.5) / 2.0**52  # type: ignore[return-value]


@kernel
def _uniform(seed: int, keys: np.ndarray) -> np.ndarray:
    draws = np.empty(keys.shape[1])
    for column in range(keys.shape[1]):
        state = seed
        for row in range(keys.shape[0]):
            state = mix(state, keys[row, column])
        draws[column] = unit(state)
    return draws


def uniform(seed: int, *keys: np.ndarray | int) -> np.ndarray:
    """One U(0, 1) draw for each combination of the broadcast integer `keys`."""
    stacked = np.stack(np.broadcast_arrays(*keys), dtype=np.int64)
    return _uniform(seed, np.ascontiguousarray(stacked.reshape(len(keys), -1))).reshape(stacked.shape[1:])


@kernel
def uniform_streams(seed: int, targets: np.ndarray, items: np.ndarray, start: int, stop: int) -> np.ndarray:
    """U(0, 1) draws `start` to `stop` for each (target, item), without the keys that `uniform` would spell out."""
    draws = np.empty((len(items), stop - start))
    for row in range(len(items)):
        state = mix(mix(seed, targets[row]), items[row])
        for column in range(stop - start):
            draws[row, column] = unit(mix(state, start + column))
    return draws


def normal_rows(seed: int, items: np.ndarray, width: int) -> torch.Tensor:
    """`width` float32 N(0, 1) draws for each item, by the Box-Muller transform."""
    radius, angle = torch.from_numpy(_uniform_pairs(seed, items, -(-width // 2)))
    radius, angle = radius.log_().mul_(-2).sqrt_(), angle.mul_(2 * torch.pi)
    return torch.cat([angle.cos().mul_(radius), angle.sin_().mul_(radius)], 1)[:, :width]


@kernel
def _uniform_pairs(seed: int, items: np.ndarray, width: int) -> np.ndarray:
    """Two U(0, 1) draws from the halves of each hash."""
    draws = np.empty((2, len(items), width), np.float32)
    for row in range(len(items)):
        state = mix(seed, items[row])
        for column in range(width):
            bits = mix(state, column)
            draws[0, row, column] = (np.float32(bits & 0x7FFFFF) + np.float32(0.5)) * np.float32(2.0**-23)
            draws[1, row, column] = np.float32((bits >> 32) & 0x7FFFFF) * np.float32(2.0**-23)
    return draws


def below(limit: np.ndarray | int, seed: int, *keys: np.ndarray | int) -> np.ndarray:
    """Like `uniform`, for integers from 0 to `limit` - 1."""
    return (uniform(seed, *keys) * limit).astype(np.int64)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators for code that uses them, and put them back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
