"""Run a job on each batch: on this machine or on a cluster, and never twice if there is a checkpoint."""

import os
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import PositiveInt
from tqdm import tqdm

from gxbench.core.errors import checked
from gxbench.core.parallel import one_thread
from gxbench.execution.checkpoint import Checkpoint, Tables
from gxbench.execution.cluster import Cluster

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Executor:
    """No field changes a result, since the batches are fixed and each holds PyTorch to one thread."""

    workers: int | None = None  # threads; by default as many as PyTorch would use
    cluster: Cluster | None = None
    checkpoint: Checkpoint | None = None

    @classmethod
    def of(cls, workers: int | None, cluster: Any, checkpoint: str | Path | None) -> "Executor":
        return cls(
            None if workers is None else checked("workers", PositiveInt, workers),
            None if cluster is None else Cluster(cluster),
            None if checkpoint is None else Checkpoint(Path(checkpoint).expanduser()),
        )

    def map(
        self,
        job: Callable[[Batch], Tables],
        batches: Sequence[Batch],
        label: str,
        *,
        thread_safe: bool = True,
        processes: bool = False,
    ) -> list[Tables]:
        """`job` must compute from nothing but what it holds and its batch.

        `processes` suit long jobs that hold the GIL. They import the main script again.
        """
        checkpoint = self.checkpoint
        key = checkpoint and checkpoint.key(job, batches)
        results = [checkpoint.read(f"{key}-{n}") if checkpoint and key else None for n in range(len(batches))]
        left = {number: batch for number, batch in enumerate(batches) if results[number] is None}
        done = len(batches) - len(left)
        with (
            one_thread() as threads,
            tqdm(desc=label, total=len(batches), initial=done, unit="batch", delay=2, leave=False) as bar,
            closing(
                self.cluster.map(job, left, thread_safe)
                if self.cluster is not None and left
                else _here(job, left, (self.workers or threads) if thread_safe or processes else 1, processes)
            ) as finished,
        ):
            for number, tables in finished:
                if checkpoint and key:
                    checkpoint.write(f"{key}-{number}", tables)
                results[number] = tables
                bar.update()
        return results  # type: ignore[return-value]

    def once(self, compute: Callable[[], Tables], *inputs: object) -> Tables:
        """One piece of work, done here. `inputs` are what it reads without holding it."""
        return compute() if self.checkpoint is None else self.checkpoint.once(compute, *inputs)


def _here(
    job: Callable, batches: Mapping[int, object], workers: int, processes: bool
) -> Generator[tuple[int, Any]]:
    if min(workers, len(batches)) <= 1:
        yield from ((number, job(batch)) for number, batch in batches.items())
        return
    kind: Callable = (
        partial(ProcessPoolExecutor, mp_context=get_context("spawn")) if processes else ThreadPoolExecutor
    )
    pool = kind(min(workers, len(batches)), initializer=_start_worker)
    try:
        numbers = {pool.submit(job, batch): number for number, batch in batches.items()}
        yield from ((numbers[future], future.result()) for future in as_completed(numbers))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    torch.set_num_threads(1)
    if threading.current_thread() is threading.main_thread():
        threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """After kill -9 of its parent, a worker process would wait for more work for ever."""
    parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


ONE_MACHINE = Executor()
