"""gxbench's own explainer: Shapley values, reordered by what really removing edges shows."""

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.metrics import large_scopes
from gxbench.metrics.refinement import refine
from gxbench.metrics.set_weights import SIZES, TURNS, SetWeights


class Refined(Explainer):
    """It optimises the faithfulness that gxbench measures, so judge it by Robust Fidelity too.

    A score's whole part is the number of sizes 1, 2, 4, ... at which the edge is among the first. Its fraction
    rises with the effect of removing the edge alone or, past the first 63 edges, with its Shapley value.
    """

    reads = "output"
    placeless = True
    spaces = ("edges", "nodes", "features")
    queries = 256

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        game, items = SetWeights(predictor, scopes, labels), scopes.items
        ranks, shapley = _ranks_and_values(game)
        heads = (game.sizes.sizes[items.owner] - np.searchsorted(SIZES, ranks, side="right")).clip(min=0)
        place = items.rank(-heads, -shapley)
        effect = np.where(place < TURNS, game.left_out(place), shapley)
        return Explanations(
            scopes, heads + 0.5 + effect / (3 * items.sum(np.abs(effect))[items.owner] + 1e-12)
        )


def _ranks_and_values(game: SetWeights) -> tuple[np.ndarray, np.ndarray]:
    """Each large scope is refined by itself."""
    if not (large := large_scopes.is_large(game.scopes)).any():
        return refine(game)[:2]
    ranks, shapley = np.empty(len(game.items.values), np.uint8), np.empty(len(game.items.values))
    for rows in filter(len, [np.flatnonzero(~large), *np.flatnonzero(large)[:, None]]):
        part, places = game.of_scopes(rows), game.items.positions(rows).values
        found = large_scopes.refined(part)[0] if large[rows[0]] else refine(part)
        ranks[places], shapley[places] = found.ranks, found.shapley
    return ranks, shapley
