"""Where a stage's batches run, and where it keeps the finished ones.

DVC deletes a stage's outputs before it starts, so they are kept in an ignored folder of their own.
"""

import sys
from pathlib import Path

from pydantic import PositiveInt

from gxbench.execution.checkpoint import Checkpoint
from gxbench.execution.executor import Executor
from gxbench.support.settings import Settings
from stages.common.params import read_block

SCRATCH = Path(".scratch")


class Execution(Settings):
    """The `execution` block. It changes no result, so no stage but `tabulate` depends on it."""

    workers: PositiveInt | None
    cluster: str | None


def stage_executor() -> Executor:
    block = read_block("execution", Execution)
    return Executor.of(block.workers, block.cluster, unfinished().folder)


def unfinished() -> Checkpoint:
    """The running stage's own batches, which are dropped when it succeeds."""
    script = Path(sys.argv[0])
    return Checkpoint(SCRATCH / "unfinished" / "-".join([script.parent.name, script.stem, *sys.argv[1:]]))


def shards() -> Checkpoint:
    """Parts of a stage that outlive it, so that a change to one dataset repeats no other's."""
    return Checkpoint(SCRATCH / "shards")
