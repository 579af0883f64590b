"""Where a ranking stands between chance and the best sets."""

from typing import NamedTuple

import numpy as np

from gxbench.tasks.task import LEAST_RANGE

EDGES_DO_NOT_MATTER = "edges do not matter"


class Faithfulness(NamedTuple):
    """Per scope, the mean weight of a ranking's heads, of random sets, and of the heaviest sets."""

    area: np.ndarray
    chance: np.ndarray
    ceiling: np.ndarray
    least_range: float = LEAST_RANGE

    def take(self, rows: slice | np.ndarray) -> "Faithfulness":
        return Faithfulness(self.area[rows], self.chance[rows], self.ceiling[rows], self.least_range)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"area": self.area, "chance": self.chance, "ceiling": self.ceiling}

    @property
    def matters(self) -> np.ndarray:
        """Whether any ranking is noticeably better than chance."""
        return self.ceiling - self.chance > self.least_range

    @property
    def unclipped(self) -> np.ndarray:
        return (self.area - self.chance) / np.where(self.matters, self.ceiling - self.chance, np.nan)

    @property
    def value(self) -> np.ndarray:
        """0 is chance and 1 the ceiling; NaN where edges do not matter."""
        return self.unclipped.clip(-1, 1)

    @property
    def beats_ceiling(self) -> np.ndarray:
        """By more than rounding. Where that is common, the search for the ceiling is too weak."""
        return self.area - self.ceiling > 1e-3 * (self.ceiling - self.chance)
