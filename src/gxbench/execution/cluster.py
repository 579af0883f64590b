"""Batches on a Dask cluster."""

import sys
import threading
import warnings
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, nullcontext
from typing import Any

from gxbench.core.errors import InputError
from gxbench.core.parallel import one_thread
from gxbench.execution.code import is_users, source_digest

_PACKING, _GLOBAL_STATE = threading.Lock(), threading.Lock()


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
        import cloudpickle

        if self.source != source_digest():
            raise InputError(
                "cluster: a worker has another version of gxbench; install the same one everywhere"
            )
        with one_thread():
            # Setting up a model borrows the global random generator, as foreign explainers do.
            with _GLOBAL_STATE:
                job = self._job = self._job or cloudpickle.loads(self.payload)
            with nullcontext() if thread_safe else _GLOBAL_STATE:
                return job(batch)


def on_cluster(
    cluster: Any, job: Callable, batches: Mapping[int, object], thread_safe: bool
) -> Generator[tuple[int, Any]]:
    """Each batch's number and result, as they finish. Dask repeats those of a worker that is lost."""
    try:
        import distributed
    except ImportError as error:
        raise InputError('cluster: Dask is missing; run pip install ".[cluster]" in a clone') from error
    with ExitStack() as stack:
        client = cluster
        if not isinstance(cluster, distributed.Client):
            try:
                client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"cluster: cannot reach a Dask scheduler at {cluster!r}: {error}") from error
        # Scattered data would die with its worker. A task's arguments stay with the scheduler.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parcel = client.submit(Parcel, _packed(job), source_digest(), pure=False)
        futures = client.map(
            Parcel.run, [parcel] * len(batches), list(batches.values()), thread_safe=thread_safe, pure=False
        )
        stack.callback(client.cancel, [*futures, parcel])
        numbers = dict(zip(futures, batches, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield numbers[future], future.result()
            except distributed.KilledWorker as error:
                raise InputError(
                    "cluster: one batch killed every worker that tried it; give them more memory"
                ) from error


def _packed(job: Callable) -> bytes:
    """With the user's own modules inside, since the workers may not have those files."""
    import cloudpickle

    with _PACKING, ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            namespace = vars(module) if type(module) is type(sys) else {}
            if (
                namespace.get("__file__")
                and namespace["__name__"] == name not in registered
                and is_users(namespace)
            ):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(job)
        except (TypeError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
            raise InputError(
                f"cluster: the model, explainer or rule cannot be sent to it: {error}"
            ) from error
