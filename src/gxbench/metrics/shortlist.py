"""Sets of a few listed edges of one large scope, for searches that could not afford to go over all."""

from dataclasses import replace

import numpy as np

from gxbench.graph.graph import Variants
from gxbench.graph.spaces import EDGES
from gxbench.metrics.set_weights import SetWeights

_HUB = 256  # edges at a target, among which removing the largest set is a small change


class Shortlist(SetWeights):
    """Its items are the scope's edges at the sorted `places`. The weights are those in the whole scope."""

    def __init__(self, game: SetWeights, places: np.ndarray) -> None:
        self.whole, self.listed, scope = game, places, game.scopes
        items = replace(scope.items, values=scope.items.values[places], ptr=np.array([0, len(places)]))
        few = replace(scope, edges=items, ends=scope.item_ends[:, places], space=EDGES)
        super().__init__(game.predictor, few, game.labels, game.subgraphs)

    def __call__(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        if not len(owner):
            return np.empty((0, sets.shape[1]))
        side_by_side = np.hstack(np.split(sets, len(owner)))
        return self.whole.of_few(0, self.listed, side_by_side).reshape(len(owner), -1)

    def of_few(self, scope: int, listed: np.ndarray, sets: np.ndarray) -> np.ndarray:
        return self.whole.of_few(scope, self.listed[listed], sets)


class AdditiveShortlist(Shortlist):
    """Removing a set is taken to cost the sum of what its edges cost alone, so only the set is put to the model."""

    def __init__(self, game: SetWeights, places: np.ndarray) -> None:
        super().__init__(game, places)
        scope, predictor = game.scopes, game.predictor
        # Edges that touch none of the listed ones are then cut off from the target, and may as well stay.
        near = scope.hop == 0
        near[scope.ends[:, places]] = True
        others = near[scope.ends].any(0)
        others[places] = False
        alone = Variants(scope.variants.targets, scope.variants.flips.toggled(game.items.where(others)))
        self.subgraphs, self._falls = predictor.subsets(alone, self.items), game.falls[places]
        self._whole_support = predictor.task.support(predictor.output(scope.variants), game.labels).item()

    def __call__(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        falls = self._falls @ sets.reshape(len(owner), len(self._falls), sets.shape[1])
        return self.support(owner, sets) - self._whole_support + falls

    def of_few(self, scope: int, listed: np.ndarray, sets: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(self._falls), sets.shape[1]), bool)
        whole[listed] = sets
        return self(self.everyone, whole)[0]


def shortlist(game: SetWeights, places: np.ndarray) -> Shortlist:
    """The cheapest that is good enough for a search."""
    at_a_hub = game.predictor.degree[game.scopes.variants.targets[0]] > _HUB
    return (AdditiveShortlist if at_a_hub else Shortlist)(game, places)
