"""One target's certificate."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Generic, NamedTuple

import numpy as np
from pydantic import Field

from gxbench.auditing.certificates.edit_space import Edit, EditSpace
from gxbench.support.failures import FAILED
from gxbench.support.settings import Whole

Limit = Annotated[Whole, Field(ge=1)]
DEFAULT_LIMIT = 25_000  # enough for two flips in a graph of 21 nodes
LIMIT_REACHED, STOPPED = "limit reached", "stopped at a break"
_FIRST_RUN, _GROWTH = 16, 4  # so that an early break costs little


class Question(NamedTuple):
    """Does every admissible graph keep the figure at or above the `mark`?"""

    mark: float
    limit: int = DEFAULT_LIMIT  # on the edited graphs of one target
    stop_at_break: bool = False


class Certificate(NamedTuple, Generic[Edit]):
    worst: float
    edit: Edit | None  # None if no edit lowers the figure
    tried: int
    gap: str  # why the true worst case may be lower; empty if it cannot

    def status(self, mark: float) -> str:
        return "broken" if self.worst < mark else "unknown" if self.gap else "proved"


def certificate(
    space: EditSpace[Edit], row: int, unedited: float, floor: float, question: Question
) -> Certificate[Edit]:
    """No figure lies under the `floor`, so the search is complete when it gets there."""
    worst, witness, tried, gap = unedited, None, 0, ""
    listed = space.listed(row)
    for size in _run_sizes(space.at_once(row), question.stop_at_break):
        if worst <= floor:
            return Certificate(worst, witness, tried, "")
        broken = question.stop_at_break and worst < question.mark
        if broken or tried == question.limit:
            if next(listed, None) is not None:
                gap = STOPPED if broken else LIMIT_REACHED
            break
        if not (edits := list(islice(listed, min(size, question.limit - tried)))):
            break
        figures, tried = space.figures(row, edits), tried + len(edits)
        for place in figures.argsort(kind="stable").tolist():
            if not figures[place] < worst:
                break
            figures[place] = space.confirmed(row, edits[place])
            if figures[place] < worst:
                worst, witness = float(figures[place]), edits[place]
        gap = FAILED if np.isnan(figures).any() else gap
    return Certificate(worst, witness, tried, gap)


def _run_sizes(most: int, start_small: bool) -> Iterator[int]:
    size = _FIRST_RUN if start_small else most
    while True:
        yield (size := min(size, most))
        size *= _GROWTH
