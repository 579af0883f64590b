"""Faithfulness by brute force on the plain model, written from its definition and sharing no code with gxbench."""

from functools import cache
from itertools import combinations
from math import factorial

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data
from zoo import apply_flips


def edited(data, flips):
    edge_index, extras = apply_flips(data, flips)
    return Data(data.x, edge_index, **extras)


class Oracle:
    """One target of an undirected graph, under a model of class logits."""

    def __init__(self, model, data, target, depth=2):
        self.model, self.data, self.target = model, data, target
        graph = nx.Graph(data.edge_index.T.tolist())
        graph.add_node(target)
        self.scope = frozenset(tuple(sorted(edge)) for edge in nx.ego_graph(graph, target, depth).edges)
        self.sizes = [k for k in (1, 2, 4, 8, 16, 32, 64) if k <= len(self.scope) / 2]
        self._columns = [tuple(sorted(arc)) for arc in data.edge_index.T.tolist()]
        self.logits = cache(self._logits)
        self.label = int(self.logits(self.scope).argmax())

    def _logits(self, kept):
        stays = torch.tensor([edge in kept or edge not in self.scope for edge in self._columns])
        with torch.no_grad():
            return self.model(self.data.x, self.data.edge_index[:, stays])[self.target].double()

    def probability(self, kept):
        return float(self.logits(frozenset(kept)).softmax(0)[self.label])

    def support(self, kept):
        logits = self.logits(frozenset(kept)).tolist()
        return logits.pop(self.label) - np.logaddexp.reduce(logits)

    def weight(self, edges):
        return self.support(edges) - self.support(self.scope - set(edges))

    def area(self, explanation):
        ranking = [tuple(sorted(pair)) for pair in zip(explanation.u, explanation.v, strict=True)]
        assert set(ranking) == self.scope
        return np.mean([self.weight(ranking[:k]) for k in self.sizes])

    def levels(self):
        """Chance and the ceiling."""
        weights = [[self.weight(edges) for edges in combinations(self.scope, k)] for k in self.sizes]
        return np.mean([np.mean(each) for each in weights]), np.mean([max(each) for each in weights])

    def faithfulness(self, explanation):
        chance, ceiling = self.levels()
        return np.clip((self.area(explanation) - chance) / (ceiling - chance), -1, 1)

    def shapley(self, edge):
        count, others = len(self.scope), self.scope - {edge}
        return sum(
            factorial(size) * factorial(count - size - 1) * (self.support({*each, edge}) - self.support(each))
            for size in range(count)
            for each in combinations(others, size)
        ) / factorial(count)
