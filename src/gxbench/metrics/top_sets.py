"""Which edges of a ranking count as the explanation."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from gxbench.core.explanation import Explanations
from gxbench.support.errors import InputError

TopFraction = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class TopSets:
    """The first `fraction` of a scope's edges, but at `most` so many."""

    fraction: float = 0.25
    most: int | None = 32
    padded: bool = False  # fill it up with edges that are tied at the lowest score

    @classmethod
    def of(cls, top_fraction: float | None, top_k: int | None) -> Self:
        if top_fraction is not None and top_k is not None:
            raise InputError("give top_fraction or top_k, not both")
        return cls() if top_fraction is None and top_k is None else cls(top_fraction or 1, top_k)

    @classmethod
    def of_the_paper(cls, fraction: float = 0.25) -> Self:
        return cls(fraction, None, padded=True)

    def eligible(self, explanations: Explanations) -> np.ndarray:
        return ~explanations.unmarked | self.padded

    def size(self, explanations: Explanations) -> np.ndarray:
        """k = ceil(`fraction` x scope size), rounded first so that 0.28 x 25 is 7 and not 8."""
        items = explanations.items
        k = np.ceil(np.round(self.fraction * items.sizes, 9)).astype(np.int64).clip(max=self.most)
        return np.minimum(k, items.count(self.eligible(explanations)))
