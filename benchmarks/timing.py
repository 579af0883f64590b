"""Wall time and peak memory."""

import threading
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import TypeVar

import psutil

Item = TypeVar("Item")
_SHORT, _LONG = 0.5, 4.0  # seconds


def seconds(work: Callable[[], object]) -> float:
    """The median wall time of nine short runs or three longer ones; a long one runs once."""
    times: list[float] = []
    while (len(times) < 9 and sum(times) < _SHORT) or (len(times) < 3 and times[0] < _LONG):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def loop_seconds(work: Callable[[Item], object], items: Sequence[Item]) -> float:
    """The time of a loop over `items`, scaled up from as many as fit into about a second, after a warm-up."""
    work(items[0])
    start, done = time.perf_counter(), 0
    while done < len(items) and (done < 2 or time.perf_counter() - start < 1):
        work(items[done])
        done += 1
    return (time.perf_counter() - start) / done * len(items)


def seconds_and_memory(work: Callable[[], object]) -> tuple[float, int]:
    """With the most bytes that the process held meanwhile."""
    process, finished = psutil.Process(), threading.Event()
    held = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.01):
            held.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return seconds(work), max(*held, process.memory_info().rss)
    finally:
        finished.set()
        watcher.join()
