"""The scopes that an explainer is fitted on. Around hubs they are thinned, so that the sample need not shrink."""

from dataclasses import replace
from typing import Any

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.engine.cutting import NEAREST, cut_off
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import uniform

MOST_EDGES = 2048  # of one scope


def scopes_to_fit(predictor: Predictor, targets: np.ndarray, seed: int) -> Scopes:
    """A larger scope keeps about `MOST_EDGES` random edges, as many at each hop as it can, and the nodes of those."""
    variants = Variants.clean(targets)
    if predictor.level.walks(predictor.graph, predictor.depth + 1)[targets].max() <= MOST_EDGES:
        return predictor.scopes(variants)
    parts = [_thinned(_near(predictor, Variants.clean(targets[[row]])), seed) for row in range(len(targets))]
    flips = Ragged.stack([part.variants.flips for part in parts])
    nodes, edges = (Ragged.stack([getattr(part, name) for part in parts]) for name in ("nodes", "edges"))
    aligned: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("hop", "slot", "outer_degree")
    }
    ends = np.hstack([part.ends + first for part, first in zip(parts, nodes.ptr, strict=False)])
    return replace(
        parts[0],
        variants=Variants(targets, flips),
        free=variants.flips,
        nodes=nodes,
        edges=edges,
        ends=ends,
        **aligned,
    )


def _near(predictor: Predictor, variant: Variants) -> Scopes:
    """A deep model would pass over the whole graph at each step, so that is cut off where it has enough edges."""
    scope = predictor.scopes(variant)
    if len(scope.edges.values) <= MOST_EDGES or predictor.depth <= NEAREST:
        return scope
    within = np.bincount(scope.hop[scope.ends].max(0)).cumsum()
    hops = max(NEAREST, int(within.searchsorted(MOST_EDGES, side="right")) - 1)
    return predictor.scopes(cut_off(predictor, variant, np.array([hops])))


def _thinned(scope: Scopes, seed: int) -> Scopes:
    if len(scope.edges.values) <= MOST_EDGES:
        return scope
    level = scope.hop[scope.ends].min(0)
    counts = np.bincount(level)
    shares = np.minimum(counts, np.arange(MOST_EDGES + 1)[:, None])
    chance = shares[np.searchsorted(shares.sum(1), MOST_EDGES)] / counts.clip(min=1)
    kept = uniform(seed, scope.edge_targets, scope.edges.values) < chance[level]
    used = scope.hop == 0
    used[scope.ends[:, kept]] = True
    return replace(
        scope,
        nodes=scope.nodes.where(used),
        hop=scope.hop[used],
        outer_degree=scope.outer_degree[used],
        edges=scope.edges.where(kept),
        ends=np.ascontiguousarray((used.cumsum() - 1)[scope.ends[:, kept]]),
        slot=scope.slot[kept],
    )
