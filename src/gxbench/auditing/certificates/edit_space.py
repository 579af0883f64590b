"""What a certificate needs to know about one kind of edit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from gxbench.execution.checkpoint import Tables

Edit = TypeVar("Edit")  # one edited graph


class EditSpace(ABC, Generic[Edit]):
    """The graphs within the budget of each `row` of a batch of targets.

    A graph's *figure* is the threat model's aim as an audit would report it. It is infinite if the graph is not
    admissible, and NaN if the explainer failed on it.
    """

    @abstractmethod
    def listed(self, row: int) -> Iterator[Edit]:
        """Each once, those with the fewest edits first. The list may be far too long to finish."""

    @abstractmethod
    def at_once(self, row: int) -> int:
        """The most that `figures` should get."""

    @abstractmethod
    def figures(self, row: int, edits: Sequence[Edit]) -> np.ndarray: ...

    @abstractmethod
    def confirmed(self, row: int, edit: Edit) -> float:
        """One figure, with the plain model deciding whether the graph is admissible."""

    @abstractmethod
    def tables(self, chosen: Mapping[int, Edit]) -> Tables:
        """An audit's tables, had its attack proposed these for some rows."""
