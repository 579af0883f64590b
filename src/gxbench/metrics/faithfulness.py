"""Do an explanation's first edges carry the prediction? docs/faithfulness.md defines the measure."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.metrics import large_scopes, levels
from gxbench.metrics.heads import HEAD
from gxbench.metrics.large_scopes import is_large
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.set_weights import SetWeights
from gxbench.support.seeds import derive


class FaithfulnessMeter:
    """It keeps each graph's chance and ceiling, which cost the most and do not depend on the explainer."""

    def __init__(self, predictor: Predictor, seed: int) -> None:
        self.predictor, self._seed = predictor, seed
        self._known: dict[tuple, np.ndarray] = {}
        self._lessons: dict[int, large_scopes.Lessons] = {}

    def measure(self, explanations: Explanations, labels: Tensor) -> Faithfulness:
        scopes = explanations.scopes
        chance, ceiling = self._levels(scopes, labels)
        area = SetWeights(self.predictor, scopes, labels).area(explanations.ranks(self._seed, HEAD))
        return self._placed(explanations, area, chance, ceiling)

    def _levels(self, scopes: Scopes, labels: Tensor) -> np.ndarray:
        names = _names(scopes, labels)
        new = np.array(
            sorted({name: row for row, name in enumerate(names) if name not in self._known}.values()), int
        )
        small, large = scopes.items.sizes[new] <= levels.EXACT_EDGES, is_large(scopes)[new]
        found = np.empty((2, len(new)))
        found[:, small] = self._on(levels.exact_levels, scopes, labels, new[small])
        searched = partial(levels.searched_levels, seed=self._seed)
        found[:, ~small & ~large] = self._on(searched, scopes, labels, new[~small & ~large])
        for place in np.flatnonzero(large)[:, None]:
            found[:, place] = self._on(
                partial(large_scopes.searched_levels, seed=self._seed), scopes, labels, new[place]
            )
        self._known |= {names[row]: each for row, each in zip(new, found.T, strict=True)}
        return np.array([self._known[name] for name in names]).reshape(-1, 2).T

    def guess(self, explanations: Explanations, labels: Tensor, closely: np.ndarray) -> Faithfulness:
        """The true area between cheap estimates of the levels, from other draws than `measure` uses."""
        scopes, large = explanations.scopes, is_large(explanations.scopes)
        ranks = explanations.ranks(self._seed, HEAD)
        found = np.empty((3, len(scopes)))
        if len(rows := np.flatnonzero(~large)):
            own = ranks[np.repeat(~large, scopes.items.sizes)]
            rough = partial(levels.guessed, seed=derive(self._seed, "guess"), swaps=closely[rows], own=own)
            found[:, rows] = self._on(rough, scopes, labels, rows)
        for row in np.flatnonzero(large).tolist():
            known = self._lessons_of(int(scopes.variants.targets[row]), labels[[row]])
            own = ranks[slice(*scopes.items.ptr[row : row + 2])]
            found[:, row] = large_scopes.guessed(SetWeights(self.predictor, scopes, labels), row, own, known)
        return self._placed(explanations, *found)

    def _lessons_of(self, target: int, label: Tensor) -> large_scopes.Lessons:
        if target not in self._lessons:
            clean = self.predictor.scopes(Variants.clean(np.array([target])))
            chance = self._levels(clean, label)[0, 0]
            self._lessons[target] = large_scopes.lessons_of(SetWeights(self.predictor, clean, label), chance)
        return self._lessons[target]

    def remember(self, scopes: Scopes, labels: Tensor, measured: Faithfulness) -> None:
        self._known |= zip(
            _names(scopes, labels), np.stack([measured.chance, measured.ceiling], 1), strict=True
        )

    def _placed(
        self, explanations: Explanations, area: np.ndarray, chance: np.ndarray, ceiling: np.ndarray
    ) -> Faithfulness:
        """Scores that rank nothing are worth as much as chance."""
        area = np.where(explanations.status == "ok", area, chance)
        return Faithfulness(area, chance, ceiling, self.predictor.task.least_range)

    def _on(self, find: Callable, scopes: Scopes, labels: Tensor, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty((2, 0))
        scopes = scopes if len(rows) == len(scopes) else self.predictor.scopes(scopes.variants.take(rows))
        return find(SetWeights(self.predictor, scopes, labels[rows]))


def _names(scopes: Scopes, labels: Tensor) -> list[tuple]:
    targets, flips = scopes.variants.targets.tolist(), scopes.variants.flips
    labels = labels * (not labels.is_floating_point())  # a regression's support does not depend on its value
    return [(targets[row], label, flips[row].tobytes()) for row, label in enumerate(labels.tolist())]
