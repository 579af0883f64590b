"""Small cases at every level, and what the plain model says about them. It shares no code with the engine."""

from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GINEConv, SAGEConv, global_add_pool, global_max_pool, global_mean_pool

from gxbench import Task


class Encoder(nn.Module):
    def __init__(self, width=6, aggr="mean"):
        super().__init__()
        self.first, self.second = SAGEConv(3, 6, aggr), SAGEConv(6, width, aggr)

    def forward(self, x, edge_index):
        return 3 * self.second(self.first(x, edge_index).tanh(), edge_index)


class LinkModel(Encoder):
    def forward(self, x, edge_index, edge_label_index):
        source, destination = super().forward(x, edge_index)[edge_label_index]
        return (source * destination.roll(1, 1)).sum(1).squeeze()


class GraphModel(Encoder):
    def __init__(self, outputs=2, aggr="mean"):
        super().__init__(aggr=aggr)
        self.head = nn.Linear(12, outputs)

    def forward(self, x, edge_index, batch):
        z = super().forward(x, edge_index)
        return 3 * self.head(torch.cat([global_mean_pool(z, batch), global_max_pool(z, batch)], 1)).squeeze(1)


class Molecular(nn.Module):
    """Integer features on nodes and edges."""

    def __init__(self):
        super().__init__()
        self.atoms, self.bonds, self.head = nn.Embedding(4, 6), nn.Embedding(3, 6), nn.Linear(6, 3)
        self.convs = nn.ModuleList(GINEConv(nn.Sequential(nn.Linear(6, 6), nn.Tanh())) for _ in range(2))

    def forward(self, data):
        z = self.atoms(data.x[:, 0])
        for conv in self.convs:
            z = conv(z, data.edge_index, self.bonds(data.edge_attr))
        return self.head(global_add_pool(z, data.batch, data.num_graphs))


def sparse_graph(nodes, seed, chords=1):
    """A ring with a few chords."""
    random = np.random.default_rng(seed)
    graph = nx.cycle_graph(nodes)
    graph.add_edges_from(random.choice(nodes, 2, replace=False).tolist() for _ in range(chords))
    edge_index = torch.tensor(list(graph.to_directed().edges)).T
    return Data(torch.tensor(random.normal(size=(nodes, 3)), dtype=torch.float32), edge_index.contiguous())


def small_graphs(count=8):
    return [sparse_graph(5 + seed % 3, seed) for seed in range(count)]


def molecules():
    graphs = small_graphs()
    for graph in graphs:
        graph.x = (graph.x[:, :1].abs() * 10).long() % 4
        graph.edge_attr = (graph.edge_index.sum(0) % 4 - 1).clamp(min=0)  # 0 is the commonest
    return graphs


@dataclass
class Case:
    model: nn.Module
    data: object
    targets: list
    task: Task = field(default_factory=Task)

    @property
    def level(self):
        return "graph" if isinstance(self.data, list) else self.task.level or "node"

    @property
    def arguments(self):
        return {"model": self.model, "data": self.data, "task": self.task}

    def graph_of(self, target):
        return self.data[target] if self.level == "graph" else self.data

    def readout(self, target):
        """The model's further arguments, and the target's row of the output."""
        if self.level == "graph":
            return {"batch": torch.zeros(len(self.data[target].x), dtype=torch.long)}, 0
        return ({"edge_label_index": torch.tensor([target]).T}, 0) if self.level == "link" else ({}, target)


@cache
def case(name):
    links, ring = [(0, 2), (7, 20), (12, 11)], sparse_graph(24, 1)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        found = {
            "node": lambda: Case(Encoder(3), ring, [0, 7, 12]),
            "link": lambda: Case(LinkModel(), ring, links, Task(level="link")),
            "graph": lambda: Case(GraphModel(), small_graphs(), [0, 4, 5]),
            "molecule": lambda: Case(Molecular(), molecules(), [1, 2, 6]),
            "node regression": lambda: Case(
                Encoder(1), ring, [0, 7, 12], Task(regression=True, tolerance=0.5)
            ),
            "link regression": lambda: Case(LinkModel(), ring, links, Task(level="link", tolerance=1.0)),
            "graph regression": lambda: Case(GraphModel(1), small_graphs(), [0, 4, 5], Task(regression=True)),
            # With sums, a message's mask and an edge's weight are the same.
            "link sum": lambda: Case(LinkModel(aggr="sum"), ring, links, Task(level="link")),
            "graph sum": lambda: Case(GraphModel(aggr="sum"), small_graphs(), [0, 4, 5]),
        }[name]()
    found.model.eval()
    return found


class Plain:
    """One target of a case after `flips`, with its scope's edges, nodes or features as items."""

    def __init__(self, case, target, flips=(), over="edges"):
        self.case, self.target, self.over, self.graph = case, target, over, case.graph_of(target)
        self.columns = {tuple(sorted(arc)): at for at, arc in enumerate(self.graph.edge_index.T.tolist())}
        self.edges = set(self.columns) ^ {tuple(sorted(pair)) for pair in flips}
        whole = nx.Graph(list(self.edges))
        whole.add_nodes_from(range(len(self.graph.x)))
        anchors = {"node": [target], "link": target, "graph": whole.nodes}[case.level]
        scope = whole.subgraph(set().union(*(nx.ego_graph(whole, each, 2) for each in anchors)))
        self.scope = {tuple(sorted(edge)) for edge in scope.edges}
        self.items = {
            "edges": self.scope,
            "nodes": {(node,) for node in scope},
            "features": {(node, column) for node in scope for column in range(self.graph.x.shape[1])},
        }[over]
        self.sizes = [k for k in (1, 2, 4, 8, 16, 32, 64) if k <= len(self.items) / 2]
        self.without = cache(self._without)
        self.output = self.without(frozenset())

    def _without(self, gone):
        x, edges = self.graph.x.clone(), self.edges
        if self.over == "features":
            graphs = self.case.data if self.case.level == "graph" else [self.graph]
            mean = torch.cat([each.x for each in graphs]).mean(0)
            for node, column in gone:
                x[node, column] = mean[column]
        else:
            edges = edges - {each for each in self.scope if {each, each[:1], each[1:]} & gone}
        edges = sorted(edges)
        edge_index = torch.tensor(edges + [each[::-1] for each in edges], dtype=torch.long).view(-1, 2).T
        arguments, row = self.case.readout(self.target)
        with torch.no_grad():
            if isinstance(self.case.model, Molecular):
                kinds = [
                    self.graph.edge_attr[self.columns[each]] if each in self.columns else 0 for each in edges
                ]
                data = Data(
                    x, edge_index, torch.tensor(kinds * 2, dtype=torch.long), num_graphs=1, **arguments
                )
                return self.case.model(data)[0].double().numpy()
            output = self.case.model(x, edge_index, **arguments).double()
        return (output.flatten() if arguments else output[row]).numpy()

    @property
    def label(self):
        return int(self.output.argmax() if len(self.output) > 1 else self.output[0] > 0)

    def support(self, kept):
        output = self.without(frozenset(self.items - set(kept))).tolist()
        if self.case.task.regression or self.case.task.tolerance:
            return output[0]
        if len(output) == 1:
            return output[0] * (2 * self.label - 1)
        return output.pop(self.label) - np.logaddexp.reduce(output)

    def weight(self, items):
        return self.support(items) - self.support(self.items - set(items))

    def area(self, table):
        """Of a table's items by falling score, which must have no ties at the borders of its heads."""
        ranking = items_of(table.sort_values("score", ascending=False, kind="stable"))
        assert set(ranking) == self.items
        return np.mean([self.weight(ranking[:k]) for k in self.sizes])

    def levels(self):
        weights = [[self.weight(each) for each in combinations(self.items, k)] for k in self.sizes]
        return np.mean([np.mean(each) for each in weights]), np.mean([max(each) for each in weights])


def items_of(table):
    if "u" in table:
        return [tuple(sorted(pair)) for pair in zip(table.u, table.v, strict=True)]
    return list(
        table[[name for name in ("node", "feature") if name in table]].itertuples(index=False, name=None)
    )
