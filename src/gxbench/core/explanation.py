"""Scores over scopes, and the rankings that they give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.support.failures import FAILED
from gxbench.support.seeds import derive, uniform

if TYPE_CHECKING:
    from gxbench.graph.scope import Scopes


def status_of(importance: Ragged, failed: np.ndarray | bool = False) -> np.ndarray:
    """Per row, "ok" or the reason why it ranks nothing."""
    values, sizes = importance.values, importance.sizes
    # A lone item has nothing to differ from, so it only has to differ from zero.
    reference = np.zeros(len(sizes), values.dtype)
    reference[sizes > 1] = values[importance.ptr[:-1][sizes > 1]]
    return np.select(
        [
            importance.sizes == 0,
            failed,
            importance.count(~np.isfinite(values)) > 0,
            importance.count(values != reference.repeat(sizes)) == 0,
        ],
        ["no edges", FAILED, "non-finite explanation", "constant explanation"],
        "ok",
    )


@dataclass(frozen=True, eq=False)
class Explanations:
    """One raw score for each of `scopes.items`: their edges, or the nodes or feature entries of another space.

    `of_nodes` and `of_features` put scores in a node's order into the space that the scopes ask for.
    """

    scopes: "Scopes"
    scores: np.ndarray
    signed: bool = False  # a negative score speaks against the prediction
    node_scores: np.ndarray | None = None
    by_magnitude: bool = False
    failed: np.ndarray | bool = False  # per scope: did the explainer raise an exception?

    @classmethod
    def of_nodes(cls, scopes: "Scopes", node_scores: np.ndarray, *, signed: bool = False) -> "Explanations":
        """From a score for each of `scopes.nodes.values`. An edge gets the mean of its ends."""
        return cls(scopes, node_scores[scopes.item_ends].mean(0), signed, node_scores)

    @classmethod
    def of_features(cls, scopes: "Scopes", table: np.ndarray, *, signed: bool = False) -> "Explanations":
        """From a row of scores for each of `scopes.nodes.values`, as wide as x. A node gets the sum of its row."""
        if scopes.space.name != "features":
            return cls.of_nodes(scopes, table.sum(1), signed=signed)
        return cls(scopes, table[scopes.item_ends[0], scopes.space.feature_of(scopes.items.values)], signed)

    @property
    def edges(self) -> Ragged:
        return self.scopes.edges

    @property
    def items(self) -> Ragged:
        return self.scopes.items

    @cached_property
    def importance(self) -> np.ndarray:
        return np.abs(self.scores) if self.by_magnitude else self.scores

    @cached_property
    def status(self) -> np.ndarray:
        return status_of(Ragged(self.importance, self.items.ptr), self.failed)

    @cached_property
    def unmarked(self) -> np.ndarray:
        """Whether each item shares its scope's lowest score with another, as the zeros of a sparse mask do."""
        items, least = self.items, np.full(len(self.items), np.inf)
        np.fmin.at(least, items.owner, self.importance.astype(float))
        lowest = self.importance == least[items.owner]
        return lowest & (items.count(lowest) > 1)[items.owner]

    def take(self, rows: np.ndarray, scopes: "Scopes") -> "Explanations":
        """Those of `rows`, which may repeat. `scopes` are those rows' own."""
        scores, failed = self.scores[self.items.positions(rows).values], (self.status == FAILED)[rows]
        return replace(self, scopes=scopes, scores=scores, node_scores=None, failed=failed)

    def ranks(self, seed: int, head: int | None = None) -> np.ndarray:
        """Each item's place in its scope, 0 being the most important. Places from `head` on are not told apart.

        Ties go by a hash of the item: generators number motif nodes first, so id order would leak the truth.
        """
        items, order = self.items, -self.importance
        keys = self.scopes.draw_keys if self.scopes.placeless else items.values
        if head is None:
            return items.rank(order, uniform(derive(seed, "ties"), keys))
        ranks, contending = np.full(len(order), head), np.ones(len(order), bool)
        for row in np.flatnonzero(items.sizes > 16 * head):
            own = slice(*items.ptr[row : row + 2])
            contending[own] = ~(order[own] > np.partition(order[own], head)[head])
        ranks[contending] = items.where(contending).rank(
            order[contending], uniform(derive(seed, "ties"), keys[contending])
        )
        return ranks
