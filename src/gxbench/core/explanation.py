"""Scores over scopes, and the top sets that they give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from gxbench.core.ragged import Ragged
from gxbench.core.scope import Scopes
from gxbench.core.seeds import derive, uniform

TopFraction = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True, eq=False)
class Explanations:
    """One raw score per scope edge, for a batch of scopes."""

    scopes: Scopes
    scores: np.ndarray
    signed: bool = False  # rank by magnitude
    node_scores: np.ndarray | None = None

    @classmethod
    def of_nodes(cls, scopes: Scopes, node_scores: np.ndarray, *, signed: bool = False) -> "Explanations":
        """An edge gets the mean of its ends."""
        return cls(scopes, node_scores[scopes.ends].mean(0), signed, node_scores)

    @property
    def edges(self) -> Ragged:
        return self.scopes.edges

    @cached_property
    def importance(self) -> np.ndarray:
        return np.abs(self.scores) if self.signed else self.scores

    @cached_property
    def status(self) -> np.ndarray:
        """Per scope, "ok" or the reason why its scores rank nothing."""
        edges = self.edges
        # A lone edge has nothing to differ from, so it only has to differ from zero.
        reference = np.where(edges.sizes[edges.owner] > 1, self.importance[edges.ptr[edges.owner]], 0)
        return np.select(
            [
                edges.sizes == 0,
                edges.count(~np.isfinite(self.scores)) > 0,
                edges.count(self.importance != reference) == 0,
            ],
            ["no edges", "non-finite explanation", "constant explanation"],
            "ok",
        )

    def ranks(self, seed: int) -> np.ndarray:
        """Each edge's place in its scope, 0 being the most important.

        Ties go by a hash of the edge: generators number motif nodes first, so id order would leak the truth.
        """
        return self.edges.rank(-self.importance, uniform(derive(seed, "ties"), self.edges.values))


def top_size(scope_sizes: np.ndarray, top_fraction: float) -> np.ndarray:
    """k = ceil(`top_fraction` x scope size), rounded first so that 0.28 x 25 is 7 and not 8."""
    return np.ceil(np.round(top_fraction * scope_sizes, 9)).astype(np.int64)
