"""The graphs on which an outside explainer is tried before it is used."""

import numpy as np

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants


def trial_graphs(predictor: Predictor) -> Variants:
    """Targets of the user's graph with edits like an attack's, and with the largest and the smallest scopes."""
    graph, level, random = predictor.graph, predictor.level, np.random.default_rng(0)
    targets = predictor.population[predictor.degree[predictor.population] > 0]
    if not len(targets):
        return Variants.clean(targets)
    (usual, edited, cut_off), hub = random.choice(targets, 3), targets[predictor.degree[targets].argmax()]
    source, sink = graph.edge_index
    looped = np.intersect1d(targets, level.touching(graph, np.unique(sink[source == sink])))[:1]

    scope = predictor.scopes(Variants.clean(np.array([edited])))
    inside = random.choice(scope.nodes.values, 4)
    outside = np.append(graph.any_partner(inside[:3], random.random(3)), graph.degree.argmax())
    added = graph.possible_key(outside, inside, random.random((4,)))
    flips = np.union1d(added[(added >= 0) & (outside != inside)], random.permutation(scope.edges.values)[:2])

    # A component of one edge has none of the zeros that a minimum or a top k would find elsewhere.
    anchors = level.anchors(graph, np.array([cut_off])).values
    kept = np.isin(sink, anchors).argmax()
    beside = np.isin(graph.edge_index, [*anchors, source[kept]]).any(0)
    others = np.setdiff1d(graph.column_key[beside], graph.column_key[kept])

    clean = list(dict.fromkeys([usual, hub, *looped]))
    edits = Ragged(np.concatenate([flips, others]), offsets([0] * len(clean) + [len(flips), len(others)]))
    return Variants(np.array([*clean, edited, cut_off]), edits)
