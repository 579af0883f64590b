"""A part of a large graph, on which a model shows what it computes without a pass over all of it."""

from dataclasses import replace

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.engine.crops.program import GeneralModel
from gxbench.engine.features import Features
from gxbench.graph.crop import crop
from gxbench.graph.graph import Graph

LARGE_GRAPH = 1 << 17  # nodes and arcs
_CENTRES = 256


def excerpt_of(whole: GeneralModel) -> GeneralModel:
    """The model on some stars of a large graph, the largest among them; `whole` for a small or heterogeneous one.

    Of graphs that are targets, it is the largest.
    """
    graph, level = whole.graph, whole.level
    largest = np.array([level.walks(graph, 0).argmax()])
    if level.apart:
        centres = level.anchors(graph, largest).values
    elif graph.schema is not None or level.argument or whole.size <= LARGE_GRAPH:
        return whole
    else:
        spread = np.linspace(0, graph.num_nodes - 1, _CENTRES).astype(np.int64)
        centres = np.union1d(spread, [graph.degree.argmax()])
    seeds, no_edges = Ragged(centres, np.array([0, len(centres)])), Ragged.empty(1)
    cut = crop(graph, no_edges, no_edges, seeds, 1, induced=True)
    rows = {False: cut.nodes.values, True: np.append(cut.column, -1)}
    return replace(
        whole,
        features=Features(whole.features.rows(cut.nodes.values)),
        graph=Graph(cut.edge_index, len(cut.hop), directed=graph.directed),
        attributes={
            key: each._replace(values=each.values[largest if each.per_graph else rows[each.per_arc]])
            for key, each in whole.attributes.items()
        },
    )
