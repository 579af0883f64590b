"""Cutting work into batches, and keeping each batch's result independent of the number of cores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch


@contextmanager
def one_thread() -> Iterator[int]:
    """Hold PyTorch to one thread, so that its sums run in one order. Yields the caller's thread count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def runs_within(costs: Sequence[int], limit: int) -> Iterator[slice]:
    """Split items into runs whose costs sum to at most `limit`. A costlier item gets a run of its own."""
    start = total = 0
    for index, cost in enumerate(costs):
        if total + cost > limit and index > start:
            yield slice(start, index)
            start, total = index, 0
        total += cost
    yield slice(start, len(costs))
