"""Figure 9 of the SynHIN paper: what the two thresholds do to a small graph."""

from collections.abc import Mapping
from pathlib import Path

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from torch_geometric.data import HeteroData

from gxbench.datasets.typed_arrays import labelled_type
from gxbench.report.style import COLOURS, figure


def draw_graphs(graphs: Mapping[str, HeteroData], path: Path) -> None:
    """One panel for each title and graph."""
    with figure(path, 1, len(graphs), (4 * len(graphs), 4.6)) as (drawing, axes):
        for panel, (title, data) in zip(axes[0], graphs.items(), strict=True):
            _draw(panel, data)
            panel.set_title(title)
        drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=7)


def _draw(axes: Axes, data: HeteroData) -> None:
    """The largest component, laid out by springs. The small ones would only drift to the rim."""
    graph = nx.Graph()
    for (source, _, destination), edges in data.edge_index_dict.items():
        graph.add_edges_from(((source, u), (destination, v)) for u, v in edges.T.tolist())
    graph.remove_nodes_from(set(graph) - max(nx.connected_components(graph), key=len))
    place = nx.spring_layout(graph, iterations=150, seed=0)
    lines = [(place[u], place[v]) for u, v in graph.edges]
    axes.add_collection(LineCollection(lines, colors="#c8c8c8", linewidths=0.3, zorder=0))

    labelled = labelled_type(data)
    y = data[labelled].y.numpy()
    members = y > 0 if y.ndim == 2 else y[:, None] == np.arange(y.max() + 1)
    groups = {f"Label {label + 1}": (14.0, COLOURS[label % 6]) for label in range(members.shape[1])}
    groups |= {"Several labels": (14, "black"), "Other node types": (1.5, "#777777")}

    def group_of(node_type: str, node: int) -> str:
        if node_type != labelled:
            return "Other node types"
        return "Several labels" if members[node].sum() > 1 else f"Label {members[node].argmax() + 1}"

    for name, (size, colour) in groups.items():
        x, y = np.reshape([place[node] for node in graph if group_of(*node) == name], (-1, 2)).T
        axes.scatter(x, y, size, colour, linewidths=0, label=name, zorder=size)
    axes.set_axis_off()
