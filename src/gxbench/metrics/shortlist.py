"""Sets of a few listed edges of one large scope, for searches that could not afford to go over all."""

from dataclasses import replace

import numpy as np

from gxbench.graph.graph import Variants
from gxbench.graph.spaces import EDGES
from gxbench.metrics.set_weights import SetWeights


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
    """Removing a set is taken to cost the sum of its edges' `fall`, so only the set alone is put to the model.

    The weights are right up to a constant where that holds, as among the many edges of a hub.
    """

    def __init__(self, game: SetWeights, places: np.ndarray, fall: np.ndarray) -> None:
        super().__init__(game, places)
        variants, others = game.scopes.variants, game.items.where(~self.items.holds(game.items))
        alone = Variants(variants.targets, variants.flips.toggled(others))
        self.subgraphs, self._fall = game.predictor.subsets(alone, self.items), fall[places]

    def __call__(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        return self.support(owner, sets) + self._fall @ sets.reshape(
            len(owner), len(self._fall), sets.shape[1]
        )
