"""The near part of a graph, as a cheap likeness of the whole for a deep model."""

import numpy as np

from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants

NEAREST = 3  # hops, within which nothing is cut


def cut_off(predictor: Predictor, variants: Variants, hops: np.ndarray) -> Variants:
    """These graphs without the edges that lead beyond each one's `hops`."""
    if not (cut := hops < predictor.depth).any():
        return variants
    around = predictor.level.scopes(predictor.graph, variants, hops[cut].max() + 1)
    edges, limit = around.edges, hops[around.edges.owner]
    inside = around.hop[around.ends] <= limit
    crossing = edges.where((inside[0] != inside[1]) & cut[edges.owner])
    return Variants(variants.targets, variants.flips.toggled(crossing))
