"""Batches on a Dask cluster."""

import pickle
import warnings
import weakref
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import CancelledError
from functools import cached_property
from itertools import cycle
from typing import Any

from gxbench.execution.errors import ClusterError


class Cluster:
    """`given` is a scheduler's address, or a Dask client or cluster."""

    def __init__(self, given: Any) -> None:
        try:
            import distributed
        except ImportError as error:
            raise ClusterError('cluster: Dask is missing; run pip install ".[cluster]" in a clone') from error
        self._dask, self._given = distributed, given
        self._sent: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()

    def map(
        self, job: Callable, batches: Mapping[int, object], thread_safe: bool
    ) -> Generator[tuple[int, Any]]:
        """Each batch's number and result, as they finish. Dask repeats those of a worker that is lost."""
        from gxbench.execution.pickled_jobs import run_batch

        client, sent = self._client, self._send(job)
        # Dask would keep most batches on the worker that holds a large graph, so they are dealt out at first.
        threads = sorted(
            (thread, worker) for worker, count in client.nthreads().items() for thread in range(count)
        )
        places = cycle([{"workers": [worker], "allow_other_workers": True} for _, worker in threads] or [{}])
        numbers = {
            client.submit(run_batch, batch, thread_safe, *sent, pure=False, **next(places)): number
            for number, batch in batches.items()
        }
        try:
            for future in self._dask.as_completed(numbers, loop=client.loop):
                yield numbers[future], future.result()
        except CancelledError as error:
            raise ClusterError("cluster: the scheduler was lost, or it cancelled a batch") from error
        except self._dask.KilledWorker as error:
            raise ClusterError(
                "cluster: a batch killed every worker that tried it; give them more memory"
            ) from error
        finally:
            for future in numbers:
                future.release()

    @cached_property
    def _client(self) -> Any:
        if isinstance(self._given, self._dask.Client):
            return self._given
        try:
            client = self._dask.Client(self._given, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise ClusterError(
                f"cluster: cannot reach a Dask scheduler at {self._given!r}: {error}"
            ) from error
        weakref.finalize(self, client.close)
        return client

    def _send(self, value: object) -> list:
        """Futures of it as `Pickled`, and of its parts that travel once."""
        from gxbench.execution.pickled_jobs import Pickled, pack

        try:
            contents, parts = pack(value)
        except (TypeError, RuntimeError, pickle.PicklingError) as error:
            raise ClusterError(
                f"cluster: the model, explainer or rule cannot be sent to it: {error}"
            ) from error
        for part in parts:
            if part not in self._sent:
                (self._sent[part],) = self._send(part)
        # Scattered data would die with its worker. A task's arguments, however large, stay with the scheduler.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return [
                self._client.submit(Pickled, *contents, pure=False),
                *(self._sent[part] for part in parts),
            ]
