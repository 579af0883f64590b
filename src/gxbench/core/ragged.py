"""Rows of different lengths in one flat array: the shape of everything that is batched over targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from gxbench.support.jit import kernel
from gxbench.support.moving import moved


def offsets(sizes: np.ndarray | Sequence[int]) -> np.ndarray:
    """Where each row starts, followed by the total."""
    ptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=ptr[1:])
    return ptr


@kernel
def locate(values: np.ndarray, start: int, stop: int, wanted: int) -> int:
    """The position of `wanted` in the sorted `values[start:stop]`, or -1."""
    low, high = start, stop
    while low < high:
        middle = (low + high) // 2
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low if low < stop and values[low] == wanted else -1


@kernel
def _find(values: np.ndarray, ptr: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    found = np.empty(len(wanted), np.int64)
    for index in range(len(wanted)):
        found[index] = locate(values, ptr[rows[index]], ptr[rows[index] + 1], wanted[index])
    return found


@kernel
def _sums(ptr: np.ndarray, aligned: np.ndarray, sums: np.ndarray) -> np.ndarray:
    if len(aligned) != ptr[-1]:
        raise ValueError("the array does not have one entry for each value")
    for row in range(len(sums)):
        total = sums[row]
        for value in aligned[ptr[row] : ptr[row + 1]]:
            total += value
        sums[row] = total
    return sums


@kernel
def _ranks(ptr: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A stable merge sort of each row, with NaN last. Sorting all rows as one is several times slower."""
    ranks, order, merged = np.empty(ptr[-1], np.int64), np.arange(ptr[-1]), np.empty(ptr[-1], np.int64)
    for row in range(len(ptr) - 1):
        first, stop, width = ptr[row], ptr[row + 1], 1
        while width < stop - first:
            for start in range(first, stop, 2 * width):
                middle, end = min(start + width, stop), min(start + 2 * width, stop)
                left, right = start, middle
                for place in range(start, end):
                    take_right = left == middle
                    if left < middle and right < end:
                        for key in range(len(keys)):
                            mine, theirs = keys[key, order[left]], keys[key, order[right]]
                            if mine != theirs and (mine == mine or theirs == theirs):
                                take_right = theirs < mine or mine != mine
                                break
                    merged[place] = order[right if take_right else left]
                    left, right = left + (not take_right), right + take_right
            for place in range(first, stop):
                order[place] = merged[place]
            width *= 2
        for place in range(first, stop):
            ranks[order[place]] = place - first
    return ranks


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row `i` is `values[ptr[i]:ptr[i + 1]]`. An array that is "aligned" has one entry per value."""

    values: np.ndarray
    ptr: np.ndarray

    @classmethod
    def empty(cls, rows: int) -> "Ragged":
        return cls(np.empty(0, np.int64), np.zeros(rows + 1, np.int64))

    @classmethod
    def singletons(cls, values: np.ndarray) -> "Ragged":
        return cls(values, np.arange(len(values) + 1))

    @classmethod
    def counting(cls, sizes: np.ndarray) -> "Ragged":
        """Row `i` is 0, 1, ..., `sizes[i]` - 1."""
        ptr = offsets(sizes)
        return cls(np.arange(ptr[-1]) - np.repeat(ptr[:-1], sizes), ptr)

    @classmethod
    def sets(cls, values: np.ndarray, owner: np.ndarray, rows: int) -> "Ragged":
        """Group non-negative `values` by `owner` into sorted rows without repeats."""
        chosen = distinct(values, owner)
        return cls(values[chosen], offsets(np.bincount(owner[chosen], minlength=rows)))

    @classmethod
    def stack(cls, parts: Sequence["Ragged"]) -> "Ragged":
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets(sizes))

    def __len__(self) -> int:
        return len(self.ptr) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.ptr[row] : self.ptr[row + 1]]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.ptr[1:] - self.ptr[:-1]

    @cached_property
    def owner(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def column(self) -> np.ndarray:
        """The place of each value in its row."""
        return np.arange(len(self.values)) - self.ptr[self.owner]

    def positions(self, rows: np.ndarray | slice) -> "Ragged":
        """Where the values of `rows` stand. Rows may repeat."""
        steps = Ragged.counting(self.sizes[rows])
        return Ragged(steps.values + np.repeat(self.ptr[:-1][rows], steps.sizes), steps.ptr)

    def take(self, rows: np.ndarray | slice) -> "Ragged":
        positions = self.positions(rows)
        return Ragged(self.values[positions.values], positions.ptr)

    def where(self, keep: np.ndarray) -> "Ragged":
        return Ragged(self.values[keep], offsets(self.count(keep)))

    def union(self, other: "Ragged") -> "Ragged":
        values, owner = np.concatenate([self.values, other.values]), np.concatenate([self.owner, other.owner])
        return Ragged.sets(values, owner, len(self))

    def toggled(self, other: "Ragged") -> "Ragged":
        """The values that are in one of two sorted rows but not in both."""
        if not len(self.values):
            return other
        return self.where(~other.holds(self)).union(other.where(~self.holds(other)))

    def find(self, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The position of each `wanted` value in its row, or -1. Rows must be sorted."""
        return _find(self.values, self.ptr, rows, wanted)

    def holds(self, other: "Ragged") -> np.ndarray:
        """Whether each value of `other` is in the same row here. Rows must be sorted."""
        return self.find(other.owner, other.values) >= 0

    def sum(self, aligned: np.ndarray) -> np.ndarray:
        return _sums(self.ptr, np.ascontiguousarray(aligned, np.float64), np.zeros(len(self)))

    def count(self, aligned: np.ndarray) -> np.ndarray:
        return _sums(self.ptr, np.ascontiguousarray(aligned, bool), np.zeros(len(self), np.int64))

    def total(self, aligned: Tensor) -> Tensor:
        """`sum` with gradients."""
        zeros = aligned.new_zeros(len(self), *aligned.shape[1:])
        return zeros.index_add(0, moved(self, "owner", aligned.device), aligned)

    def rank(self, *aligned: np.ndarray) -> np.ndarray:
        """Each value's place in its row, from 0, when sorted by the first array, then the second, ..."""
        return _ranks(self.ptr, np.array(aligned, np.float64))


def distinct(values: np.ndarray, owner: np.ndarray, *, first: bool = False) -> np.ndarray:
    """Positions of the distinct (owner, value) pairs in sorted order: any one of each, or the `first`."""
    span = int(values.max(initial=0)) + 1
    if span * (int(owner.max(initial=0)) + 1) >= 2**63:
        span, values = len(values), np.unique(values, return_inverse=True)[1]
    combined = owner * span + values
    order = np.argsort(combined, stable=first)
    return order[np.diff(combined[order], prepend=-1) != 0]
