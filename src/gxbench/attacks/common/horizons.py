"""A deep model reaches most of a graph, but often heeds only the near part. A search can then steer by that part."""

import numpy as np

from gxbench.engine.cutting import NEAREST, cut_off
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults

_LEAST_EDGES = 128
_TOLERANCE = 0.1  # of the range from chance to the ceiling


def horizons(predictor: Predictor, clean: CleanResults, wanted: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Per `wanted` target, the fewest hops beyond which the graph hardly changes its support; else the depth."""
    found, task = np.full(len(wanted), predictor.depth), predictor.task
    for hops in range(NEAREST, predictor.depth):
        if not len(rows := np.flatnonzero(wanted & (found == predictor.depth))):
            break
        near = cut_off(predictor, Variants.clean(clean.targets[rows]), np.full(len(rows), hops))
        whole, cut = (
            task.support(each, clean.labels[rows]) for each in (clean.output[rows], predictor.output(near))
        )
        alike = (whole - cut).abs().numpy() <= _TOLERANCE * ranges[rows]
        found[rows[alike & (predictor.scopes(near).edges.sizes >= _LEAST_EDGES)]] = hops
    return found
