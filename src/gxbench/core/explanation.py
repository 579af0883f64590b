"""Scores over scopes, and the rankings that they give."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.support.failures import FAILED
from gxbench.support.seeds import derive, uniform

if TYPE_CHECKING:
    from gxbench.graph.scope import Scopes


@dataclass(frozen=True, eq=False)
class Explanations:
    """One raw score per scope edge, for a batch of scopes."""

    scopes: "Scopes"
    scores: np.ndarray
    signed: bool = False  # a negative score speaks against the prediction
    node_scores: np.ndarray | None = None
    by_magnitude: bool = False
    failed: np.ndarray | bool = False  # per scope: did the explainer raise an exception?

    @classmethod
    def of_nodes(cls, scopes: "Scopes", node_scores: np.ndarray, *, signed: bool = False) -> "Explanations":
        """An edge gets the mean of its ends."""
        return cls(scopes, node_scores[scopes.ends].mean(0), signed, node_scores)

    @property
    def edges(self) -> Ragged:
        return self.scopes.edges

    @cached_property
    def importance(self) -> np.ndarray:
        return np.abs(self.scores) if self.by_magnitude else self.scores

    @cached_property
    def status(self) -> np.ndarray:
        """Per scope, "ok" or the reason why its scores rank nothing."""
        edges = self.edges
        # A lone edge has nothing to differ from, so it only has to differ from zero.
        reference = np.where(edges.sizes[edges.owner] > 1, self.importance[edges.ptr[edges.owner]], 0)
        return np.select(
            [
                edges.sizes == 0,
                self.failed,
                edges.count(~np.isfinite(self.scores)) > 0,
                edges.count(self.importance != reference) == 0,
            ],
            ["no edges", FAILED, "non-finite explanation", "constant explanation"],
            "ok",
        )

    @cached_property
    def unmarked(self) -> np.ndarray:
        """Whether each edge shares its scope's lowest score with another, as the zeros of a sparse mask do."""
        edges, least = self.edges, np.full(len(self.edges), np.inf)
        np.fmin.at(least, edges.owner, self.importance.astype(float))
        lowest = self.importance == least[edges.owner]
        return lowest & (edges.count(lowest) > 1)[edges.owner]

    def ranks(self, seed: int) -> np.ndarray:
        """Each edge's place in its scope, 0 being the most important.

        Ties go by a hash of the edge: generators number motif nodes first, so id order would leak the truth.
        """
        return self.edges.rank(-self.importance, uniform(derive(seed, "ties"), self.edges.values))
