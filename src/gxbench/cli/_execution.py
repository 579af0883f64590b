"""Where a command computes, and what it keeps so that it can go on after it was killed."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gxbench.report.folders import locked
from gxbench.support.errors import InputError


def add_execution_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("execution", "Run a killed command again, and it goes on where it was.")
    group.add_argument("--device", default="cpu", help="where the model runs, such as cuda; default: cpu")
    group.add_argument("--workers", type=int, metavar="N", help="batches at once; default: one for each core")
    group.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run the batches on")
    group.add_argument(
        "--checkpoint", type=Path, metavar="DIR", help="where finished batches wait; default: beside --out"
    )


def execution_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `Executor.of`, which `gxbench.audit` takes too."""
    return {"workers": arguments.workers, "cluster": arguments.cluster, "checkpoint": _folder(arguments)}


@contextmanager
def resumable(arguments: Namespace) -> Iterator[None]:
    """Refuse bad options and a busy folder before any work, and drop the finished batches after it."""
    from gxbench.engine.devices import usable_device
    from gxbench.execution.checkpoint import Checkpoint
    from gxbench.execution.executor import Executor

    usable_device(arguments.device)
    Executor.of(**execution_options(arguments))
    with locked(arguments.out):
        yield
        Checkpoint(_folder(arguments)).clear()


def _folder(arguments: Namespace) -> Path:
    out = arguments.out.expanduser().resolve()
    if arguments.checkpoint is None:
        return out.with_name(f".{out.name}.unfinished")
    if (folder := arguments.checkpoint.expanduser().resolve()).is_relative_to(out):
        raise InputError("--checkpoint must lie outside --out, which is replaced whole")
    return folder
