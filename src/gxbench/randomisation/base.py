"""What the randomisation tests have in common."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from gxbench.randomisation.cascade import Cascade, Order
from gxbench.support.settings import Settings


class Measured(NamedTuple):
    """Arrays with one last-axis entry per explainer and target, in the cascade's order."""

    status: np.ndarray
    columns: dict[str, np.ndarray]


class RandomisationTest(Settings):
    """A target whose status is not "ok" gets the values of an explainer that ignores the model, never NaN."""

    name: ClassVar[str]

    order: Order

    @property
    @abstractmethod
    def higher_is_better(self) -> bool: ...

    @abstractmethod
    def score(self, cascade: Cascade, rows: np.ndarray) -> Measured:
        """`score`; `collapsed`, the share of randomised models that gave a constant explanation; and more."""

    @abstractmethod
    def curve(self, cascade: Cascade, rows: np.ndarray) -> Measured:
        """`value`, with a first axis for the steps, the trained model included."""
