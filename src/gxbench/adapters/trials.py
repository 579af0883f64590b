"""The graphs on which an outside explainer is tried before it is used."""

import numpy as np

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants


def trial_graphs(predictor: Predictor) -> Variants:
    """Targets of the user's graph with edits like an attack's, and with the largest and the smallest scopes."""
    graph, random = predictor.graph, np.random.default_rng(0)
    degree = np.diff(graph.senders[0])
    nodes = predictor.nodes[degree[predictor.nodes] > 0]
    if not len(nodes):
        return Variants.clean(nodes)
    (usual, edited, cut_off), hub = random.choice(nodes, 3), nodes[degree[nodes].argmax()]
    source, sink = graph.edge_index
    looped = np.intersect1d(nodes, sink[source == sink])[:1]

    scope = predictor.scopes(Variants.clean(np.array([edited])))
    inside = random.choice(scope.nodes.values, 4)
    outside = np.append(random.integers(graph.num_nodes, size=3), degree.argmax())
    added = graph.possible_key(outside, inside, random.random((4,)))
    flips = np.union1d(added[(added >= 0) & (outside != inside)], random.choice(scope.edges.values, 2))

    # A component of one edge has none of the zeros that a minimum or a top k would find elsewhere.
    indptr, sender, key, _ = graph.senders
    pair = [cut_off, sender[indptr[cut_off]]]
    others = np.setdiff1d(graph.column_key[np.isin(graph.edge_index, pair).any(0)], key[indptr[cut_off]])

    clean = list(dict.fromkeys([usual, hub, *looped]))
    edits = Ragged(np.concatenate([flips, others]), offsets([0] * len(clean) + [len(flips), len(others)]))
    return Variants(np.array([*clean, edited, cut_off]), edits)
