"""Batches on a Dask cluster."""

import pickle
import threading
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, nullcontext
from typing import Any

from gxbench.core.errors import InputError
from gxbench.core.parallel import one_thread
from gxbench.execution.code import source_digest

_GLOBAL_STATE = threading.Lock()


class ClusterError(InputError):
    """A fault of the cluster, not of the model or the explainer."""


class Parcel:
    """A job as bytes, which Dask can copy and replace cheaply. Each worker opens it once."""

    def __init__(self, payload: bytes, source: str) -> None:
        self.payload, self.source = payload, source
        self._job: Callable | None = None

    def __reduce__(self) -> tuple:
        return Parcel, (self.payload, self.source)

    def __sizeof__(self) -> int:
        return len(self.payload)

    def run(self, batch: object, thread_safe: bool) -> Any:
        if self.source != source_digest():
            raise ClusterError(
                "cluster: a worker has another version of gxbench; install the same one everywhere"
            )
        with one_thread():
            # Setting up a model borrows the global random generator, as foreign explainers do.
            with _GLOBAL_STATE:
                job = self._job = self._job or pickle.loads(self.payload)
            with nullcontext() if thread_safe else _GLOBAL_STATE:
                return job(batch)


def on_cluster(
    cluster: Any, job: Callable, batches: Mapping[int, object], thread_safe: bool
) -> Generator[tuple[int, Any]]:
    """Each batch's number and result, as they finish. Dask repeats those of a worker that is lost."""
    try:
        import distributed

        from gxbench.execution.packing import packed
    except ImportError as error:
        raise ClusterError('cluster: Dask is missing; run pip install ".[cluster]" in a clone') from error
    try:
        payload = packed(job)
    except (TypeError, RuntimeError, pickle.PicklingError) as error:
        raise ClusterError(f"cluster: the model, explainer or rule cannot be sent to it: {error}") from error
    with ExitStack() as stack:
        client = cluster
        if not isinstance(cluster, distributed.Client):
            try:
                client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise ClusterError(
                    f"cluster: cannot reach a Dask scheduler at {cluster!r}: {error}"
                ) from error
        # Scattered data would die with its worker. A task's arguments stay with the scheduler.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parcel = client.submit(Parcel, payload, source_digest(), pure=False)
        futures = client.map(
            Parcel.run, [parcel] * len(batches), list(batches.values()), thread_safe=thread_safe, pure=False
        )
        stack.callback(client.cancel, [*futures, parcel])
        numbers = dict(zip(futures, batches, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield numbers[future], future.result()
            except CancelledError as error:
                raise ClusterError("cluster: the scheduler was lost, or it cancelled a batch") from error
            except distributed.KilledWorker as error:
                raise ClusterError(
                    "cluster: one batch killed every worker that tried it; give them more memory"
                ) from error
