"""Do an explanation's first edges carry the prediction? docs/faithfulness.md defines the measure."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.metrics import levels
from gxbench.metrics.heads import HEAD
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.set_weights import SetWeights
from gxbench.metrics.shortlist import LARGE_SCOPE, roughly_guessed_levels, shortlisted_levels
from gxbench.support.seeds import derive


class FaithfulnessMeter:
    """It keeps each graph's chance and ceiling, which cost the most and do not depend on the explainer."""

    def __init__(self, predictor: Predictor, seed: int) -> None:
        self._predictor, self._seed = predictor, seed
        self._known: dict[tuple, np.ndarray] = {}

    def measure(self, explanations: Explanations, labels: Tensor) -> Faithfulness:
        scopes = explanations.scopes
        names = _names(scopes, labels)
        new = np.array(
            sorted({name: row for row, name in enumerate(names) if name not in self._known}.values()), int
        )
        small, large = scopes.items.sizes[new] <= levels.EXACT_EDGES, _large(scopes)[new]
        found = np.empty((2, len(new)))
        found[:, small] = self._on(levels.exact_levels, scopes, labels, new[small])
        searched = partial(levels.searched_levels, seed=self._seed)
        found[:, ~small & ~large] = self._on(searched, scopes, labels, new[~small & ~large])
        for place in np.flatnonzero(large)[:, None]:
            found[:, place] = self._on(
                partial(shortlisted_levels, seed=self._seed), scopes, labels, new[place]
            )
        self._known |= {names[row]: each for row, each in zip(new, found.T, strict=True)}
        chance, ceiling = np.array([self._known[name] for name in names]).reshape(-1, 2).T
        return self._placed(SetWeights(self._predictor, scopes, labels), explanations, chance, ceiling)

    def guess(self, explanations: Explanations, labels: Tensor, closely: np.ndarray) -> Faithfulness:
        """The true area between cheap estimates of the levels, from other draws than `measure` uses."""
        scopes, seed, large = explanations.scopes, derive(self._seed, "guess"), _large(explanations.scopes)
        found = np.empty((2, len(scopes)))
        for find, chosen in (
            (partial(levels.guessed_levels, seed=seed, swaps=closely[~large]), ~large),
            (partial(roughly_guessed_levels, seed=seed), large),
        ):
            found[:, chosen] = self._on(find, scopes, labels, np.flatnonzero(chosen))
        return self._placed(SetWeights(self._predictor, scopes, labels), explanations, *found)

    def remember(self, scopes: Scopes, labels: Tensor, measured: Faithfulness) -> None:
        self._known |= zip(
            _names(scopes, labels), np.stack([measured.chance, measured.ceiling], 1), strict=True
        )

    def _placed(
        self, game: SetWeights, explanations: Explanations, chance: np.ndarray, ceiling: np.ndarray
    ) -> Faithfulness:
        """Scores that rank nothing are worth as much as chance."""
        area = game.area(explanations.ranks(self._seed, HEAD))
        area = np.where(explanations.status == "ok", area, chance)
        return Faithfulness(area, chance, ceiling, self._predictor.task.least_range)

    def _on(self, find: Callable, scopes: Scopes, labels: Tensor, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty((2, 0))
        scopes = scopes if len(rows) == len(scopes) else self._predictor.scopes(scopes.variants.take(rows))
        return find(SetWeights(self._predictor, scopes, labels[rows]))


def _large(scopes: Scopes) -> np.ndarray:
    """Only edges can be left out of a graph for a whole search."""
    return (scopes.edges.sizes > LARGE_SCOPE) & (scopes.items is scopes.edges)


def _names(scopes: Scopes, labels: Tensor) -> list[tuple]:
    targets, flips = scopes.variants.targets.tolist(), scopes.variants.flips
    labels = labels * (not labels.is_floating_point())  # a regression's support does not depend on its value
    return [(targets[row], label, flips[row].tobytes()) for row, label in enumerate(labels.tolist())]
