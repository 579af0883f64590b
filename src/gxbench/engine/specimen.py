"""A part of a large graph, on which a model shows what it computes without a pass over all of it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from torch import Tensor

from gxbench.core.crop import crop
from gxbench.core.errors import InputError
from gxbench.core.graph import Graph
from gxbench.core.ragged import Ragged
from gxbench.engine.admission import first_output
from gxbench.engine.features import Features
from gxbench.engine.general import GeneralModel

LARGE_GRAPH = 1 << 17  # nodes and arcs
_CENTRES = 256


def specimen_of(whole: GeneralModel) -> tuple[GeneralModel, Tensor]:
    """The model on some stars of a large graph, the largest among them, with its output.

    It is `whole` for a small or heterogeneous graph, and for a model that fits no other number of nodes.
    """
    graph = whole.graph
    if graph.schema is None and graph.num_nodes + len(graph.source) > LARGE_GRAPH:
        spread = np.linspace(0, graph.num_nodes - 1, _CENTRES).astype(np.int64)
        centres = np.union1d(spread, [graph.degree.argmax()])
        seeds, no_edges = Ragged(centres, np.array([0, len(centres)])), Ragged.empty(1)
        cut = crop(graph, no_edges, no_edges, seeds, 1, induced=True)
        part = replace(
            whole,
            features=Features(whole.features.rows(cut.nodes.values)),
            graph=Graph(cut.edge_index, len(cut.hop), directed=graph.directed),
            edge_data={name: values[np.append(cut.column, -1)] for name, values in whole.edge_data.items()},
        )
        with suppress(InputError):
            return part, first_output(part)
    return whole, first_output(whole)
