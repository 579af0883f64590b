"""What an audit reports, recomputed by plain Python and the user's own model on whole graphs."""

import copy
from itertools import combinations

import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData
from zoo import graph_of

RING = [(node, (node + 1) % 24) for node in range(24)] + [(2, 9), (6, 15), (13, 20)]
FEW_EDGES = 7


def tidy_graph():
    return graph_of([*RING, (24, 7), (25, 16)])


def awkward_graph():
    """With a hub, self-loops, one-way and parallel arcs, a node without incoming arcs, and an isolated one."""
    back = [pair[::-1] for pair in RING[::3]]
    hub = [(node, 3) for node in range(10, 22)] + [(3, 5), (3, 23)]
    return graph_of(
        [*RING, *back, *hub, (0, 0), (3, 3), (6, 6), (7, 7), (15, 16), (24, 6)], 26, directed=True
    )


class PlainOracle:
    """`call(model, graph)` gives the scores. Flips and edges are rows of the report's tables."""

    def __init__(self, model, data, report, call=lambda model, data: model(data)):
        self.model, self.data, self.report, self.call = model, data, report, call
        self.directed, self.fills = report.settings["graph"]["directed"], report.settings["edge_fill"]
        self._labels = {}

    def output(self, target, *tables):
        """With the edges in the rows of `tables` flipped in turn."""
        return self._output(target, [self._arcs(flip) for table in tables for flip in table.itertuples()])

    def _output(self, target, flips):
        data = copy.copy(self.data).apply(torch.clone)
        for store in data.edge_stores:
            flipped = set()
            for arcs in flips:
                flipped ^= {arc for edge_type, arc in arcs if edge_type == store._key}
            arcs = [tuple(arc) for arc in store.edge_index.T.tolist()]
            kept = [column for column, arc in enumerate(arcs) if arc not in flipped]
            added = sorted(flipped - set(arcs))
            store.edge_index = torch.tensor([arcs[column] for column in kept] + added).reshape(-1, 2).T.long()
            for key, fill in self.fills.items():
                name, _, edge_type = key.rstrip("]").partition("[")
                if edge_type == "__".join(store._key or ()):
                    rows = torch.tensor(fill).to(store[name]).expand(len(added), *store[name].shape[1:])
                    store[name] = torch.cat([store[name][kept], rows])
        with torch.no_grad():
            return self.call(self.model, data)[target].double()

    def _arcs(self, flip):
        if isinstance(self.data, HeteroData):
            mirrors = [kind for kind in self.data.edge_types if kind[::2] == (flip.v_type, flip.u_type)]
            back = set() if self.directed else {(kind, (flip.v, flip.u)) for kind in mirrors}
            return {((flip.u_type, flip.relation, flip.v_type), (flip.u, flip.v)), *back}
        return {(None, (flip.u, flip.v)), (None, (flip.u, flip.v) if self.directed else (flip.v, flip.u))}

    def label(self, target):
        if target not in self._labels:
            self._labels[target] = int(self.output(target).argmax())
        return self._labels[target]

    def score(self, target, flips):
        return float(self.output(target, flips)[self.label(target)])

    def probability(self, target, flips):
        return float(self.output(target, flips).softmax(0)[self.label(target)])

    def faithfulness(self, target, flips, scope):
        """Those of area, chance and ceiling that ties and the scope's size leave decided."""
        scope, label = scope.sort_values("score", ascending=False), self.label(target)
        flipped, edges = ([self._arcs(row) for row in table.itertuples()] for table in (flips, scope))
        sizes, places = [k for k in (1, 2, 4, 8, 16, 32, 64) if k <= len(scope) / 2], range(len(scope))

        def support(gone):
            logits = self._output(target, flipped + [edges[place] for place in gone]).tolist()
            return logits.pop(label) - np.logaddexp.reduce(logits)

        def weight(chosen):
            return support(set(places) - set(chosen)) - support(chosen)

        found = {}
        if sizes and all(scope.score.iloc[k - 1] > scope.score.iloc[k] for k in sizes):
            found["area"] = np.mean([weight(range(k)) for k in sizes])
        if sizes and len(scope) <= FEW_EDGES:
            weights = [[weight(chosen) for chosen in combinations(places, k)] for k in sizes]
            found["chance"], found["ceiling"] = np.mean([(np.mean(each), max(each)) for each in weights], 0)
        if len(found) == 3 and found["ceiling"] - found["chance"] > 0.2:
            share = (found["area"] - found["chance"]) / (found["ceiling"] - found["chance"])
            found["faithfulness"] = np.clip(share, -1, 1)
        return found

    def assert_figures(self, tolerance=1e-4):
        """Returns the names of the figures of faithfulness that could be checked."""
        report, checked = self.report, set()
        for row in report.targets.itertuples():
            flips = report.flips[report.flips.target == row.target]
            scope = report.edges[(report.edges.target == row.target) & (report.edges.graph == "clean")]
            clean = self.probability(row.target, flips[:0])
            assert row.label_clean == self.label(row.target)
            assert row.label_attacked == self.output(row.target, flips).argmax() == row.label_clean
            found, expected = (
                [row.prob_clean, row.prob_attacked],
                [clean, self.probability(row.target, flips)],
            )
            if row.status == "ok":
                found += [row.fidelity_plus, row.fidelity_minus]
                expected += [
                    clean - self.probability(row.target, scope[gone]) for gone in (scope.top, ~scope.top)
                ]
            assert found == pytest.approx(expected, abs=tolerance)
            for when, edits in (("clean", flips[:0]), ("attacked", flips)) if row.status == "ok" else ():
                edges = report.edges[(report.edges.target == row.target) & (report.edges.graph == when)]
                for name, value in self.faithfulness(row.target, edits, edges).items():
                    assert getattr(row, f"{name}_{when}") == pytest.approx(value, abs=10 * tolerance), name
                    checked.add(name)
        return checked
