"""Run a job on each batch: on this machine or on a cluster, going on from a checkpoint that still holds."""

import json
import os
import sys
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from pydantic import PositiveInt
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gxbench.execution.checkpoint import Checkpoint, Tables, same_tables
from gxbench.execution.cluster import Cluster
from gxbench.support.errors import InputError, checked
from gxbench.support.failures import Failure, current_log, logging_to
from gxbench.support.parallel import one_thread
from gxbench.support.progress import Step, step

Batch = TypeVar("Batch")
_FAILURES = "logged failures"  # a table that depends on which of a job's caches were filled


@dataclass(frozen=True)
class Executor:
    """No field changes a result, since the batches are fixed and each holds PyTorch to one thread."""

    workers: int | None = None  # threads; by default as many as PyTorch would use
    cluster: Cluster | None = None
    checkpoint: Checkpoint | None = None
    _reused: list[str] = field(default_factory=list, init=False, compare=False)  # the jobs that were resumed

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

        `processes` suit long jobs that hold the GIL. They import the main script again. If the caller logs
        an explainer's failures, those of the batches join its log, wherever and whenever they ran.
        """
        if (log := current_log()) is None:
            return self._map(job, batches, label, thread_safe, processes)
        results = [
            dict(each) for each in self._map(partial(_logging, job), batches, label, thread_safe, processes)
        ]
        for tables in results:
            log += [
                Failure(target, tuple(flips), *rest)
                for target, flips, *rest in map(json.loads, tables.pop(_FAILURES))
            ]
        return results  # type: ignore[return-value]

    def _map(
        self,
        job: Callable[[Batch], Tables],
        batches: Sequence[Batch],
        label: str,
        thread_safe: bool,
        processes: bool,
    ) -> list[Tables]:
        # A slice is a run of targets.
        unit = "targets" if all(isinstance(batch, slice) for batch in batches) else "batches"
        sizes = [batch.stop - batch.start if isinstance(batch, slice) else 1 for batch in batches]

        def run(
            chosen: Mapping[int, Batch], progress: Step | None = None
        ) -> closing[Generator[tuple[int, Tables]]]:
            if self.cluster is not None and chosen:
                return closing(self.cluster.map(job, chosen, thread_safe))
            workers = (self.workers or threads) if thread_safe or processes else 1
            if progress is None or processes:
                return closing(_here(job, chosen, workers, processes))

            def watched(number: int) -> Tables:
                with progress.working_on(number, sizes[number]):
                    return job(batches[number])

            return closing(_here(watched, {number: number for number in chosen}, workers, processes))

        checkpoint = self.checkpoint
        key = checkpoint and checkpoint.key(job, batches)
        stored = {n: checkpoint.read(f"{key}-{n}") for n in range(len(batches))} if checkpoint and key else {}
        results = {number: tables for number, tables in stored.items() if tables is not None}
        with one_thread() as threads:
            if checkpoint and results:
                # No fingerprint sees the files, variables and services that the user's code reads as it runs.
                number = min(results)
                with run({number: batches[number]}) as finished:
                    again = dict(finished)
                if same_tables(again[number], results[number], ignoring=_FAILURES):
                    self._say_resumed(checkpoint, label)
                else:
                    self._start_afresh(checkpoint, label)
                    checkpoint.write(f"{key}-{number}", again[number])
                    results = again
            left = {number: batch for number, batch in enumerate(batches) if number not in results}
            done = sum(sizes[number] for number in results)
            with (
                step(label, sum(sizes), unit, done) as progress,
                run(left, progress) as finished,
            ):
                for number, tables in finished:
                    if checkpoint and key:
                        checkpoint.write(f"{key}-{number}", tables)
                    results[number] = tables
                    progress.advance(sizes[number], number)
        return [results[number] for number in range(len(batches))]

    def once(self, compute: Callable[[], Tables], *inputs: object) -> Tables:
        """One piece of work, done here and never checked. `inputs` are all that it reads without holding it."""
        return compute() if self.checkpoint is None else self.checkpoint.once(compute, *inputs)

    def _say_resumed(self, checkpoint: Checkpoint, label: str) -> None:
        if not self._reused:
            _say(
                f"Resumed from the finished batches in {checkpoint.folder}; one was computed again and agrees."
            )
        self._reused.append(label)

    def _start_afresh(self, checkpoint: Checkpoint, label: str) -> None:
        checkpoint.clear()
        cause = f"a finished batch of {label} now gives another result, so all in {checkpoint.folder} were dropped"
        if self._reused:
            raise InputError(f"{cause}; run again, since those of {self._reused[0]} were already in use")
        _say(f"Starting afresh: {cause}.")


def _logging(job: Callable[[Batch], Tables], batch: Batch) -> Tables:
    log: list[Failure] = []
    with logging_to(log):
        tables = job(batch)
    return {**tables, _FAILURES: np.array([json.dumps(each) for each in log], bytes)}


def _say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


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
        # NumPy's own threads would spin on the cores that the other workers need.
        with threadpool_limits(1, "blas"):
            numbers = {pool.submit(job, batch): number for number, batch in batches.items()}
            yield from ((numbers[future], future.result()) for future in as_completed(numbers))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    torch.set_num_threads(1)
    if threading.current_thread() is threading.main_thread():
        threadpool_limits(1, "blas")
        threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """After kill -9 of its parent, a worker process would wait for more work for ever."""
    parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


ONE_MACHINE = Executor()
