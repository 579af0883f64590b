"""Do an explanation's first edges carry the prediction? docs/faithfulness.md defines the measure."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.metrics import levels
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.set_weights import SetWeights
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
            list({name: row for row, name in enumerate(names) if name not in self._known}.values()), int
        )
        small, found = scopes.items.sizes[new] <= levels.EXACT_EDGES, np.empty((2, len(new)))
        found[:, small] = self._on(levels.exact_levels, scopes, labels, new[small])
        found[:, ~small] = self._on(
            lambda game: levels.searched_levels(game, self._seed), scopes, labels, new[~small]
        )
        self._known |= {names[row]: each for row, each in zip(new, found.T, strict=True)}
        chance, ceiling = np.array([self._known[name] for name in names]).reshape(-1, 2).T
        return self._placed(SetWeights(self._predictor, scopes, labels), explanations, chance, ceiling)

    def guess(self, explanations: Explanations, labels: Tensor, closely: np.ndarray) -> Faithfulness:
        """The true area between cheap estimates of the levels, from other draws than `measure` uses."""
        game = SetWeights(self._predictor, explanations.scopes, labels)
        return self._placed(
            game, explanations, *levels.guessed_levels(game, derive(self._seed, "guess"), closely)
        )

    def remember(self, scopes: Scopes, labels: Tensor, measured: Faithfulness) -> None:
        self._known |= zip(
            _names(scopes, labels), np.stack([measured.chance, measured.ceiling], 1), strict=True
        )

    def _placed(
        self, game: SetWeights, explanations: Explanations, chance: np.ndarray, ceiling: np.ndarray
    ) -> Faithfulness:
        """Scores that rank nothing are worth as much as chance."""
        area = game.area(explanations.ranks(self._seed))
        area = np.where(explanations.status == "ok", area, chance)
        return Faithfulness(area, chance, ceiling, self._predictor.task.least_range)

    def _on(self, find: Callable, scopes: Scopes, labels: Tensor, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty((2, 0))
        predictor = self._predictor
        return find(SetWeights(predictor, predictor.scopes(scopes.variants.take(rows)), labels[rows]))


def _names(scopes: Scopes, labels: Tensor) -> list[tuple]:
    targets, flips = scopes.variants.targets.tolist(), scopes.variants.flips
    labels = labels * (not labels.is_floating_point())  # a regression's support does not depend on its value
    return [(targets[row], label, flips[row].tobytes()) for row, label in enumerate(labels.tolist())]
