"""The worst case of occlusion from the definitions and the plain model, sharing no code with gxbench."""

from itertools import combinations, permutations, product
from math import ceil

import networkx as nx
import numpy as np
import torch
from rdkit import Chem

DEPTH = 2


def in_copies(x, edge_index, stays):
    """One copy of the graph for each row of `stays` [copies, arcs]: x, edge_index, each arc's column, and batch."""
    copy, column = torch.from_numpy(stays).nonzero().T
    batch = torch.arange(len(stays)).repeat_interleave(len(x))
    return x.repeat(len(stays), 1), edge_index[:, column] + copy * len(x), column, batch


class Explained:
    """`logits(stays)` gives the target's for each row of `stays` [samples, edges of the scope]."""

    def __init__(self, scope, logits):
        self.scope, count = scope, len(scope)
        self.sets = np.array(list(product([True, False], repeat=count)), bool).reshape(2**count, count)
        with torch.no_grad():
            found = logits(self.sets).double()
        self.label = int(found[0].argmax())
        self.probability = float(found[0].softmax(0)[self.label])
        others = found[:, [each for each in range(found.shape[1]) if each != self.label]]
        self.support = (found[:, self.label] - others.logsumexp(1)).numpy()
        self.order = np.argsort([self.support[self.row(np.arange(count) != each)] for each in range(count)])
        self.ranking = [scope[each] for each in self.order]

    def row(self, stays):
        return int((self.sets == stays).all(1).argmax())

    @property
    def faithfulness(self):
        """Infinite where edges do not matter."""
        weights, sizes = self.support - self.support[::-1], [k for k in (1, 2, 4) if 2 * k <= len(self.scope)]
        if not sizes:
            return np.inf
        area = np.mean([weights[self.row(self.order.argsort() < k)] for k in sizes])
        by_size = [weights[self.sets.sum(1) == k] for k in sizes]
        chance, ceiling = np.mean([(each.mean(), each.max()) for each in by_size], 0)
        return np.clip((area - chance) / (ceiling - chance), -1, 1) if ceiling - chance > 0.05 else np.inf


class Flipped:
    """One target: a node, a pair of nodes, or None for the whole graph."""

    def __init__(self, model, data, target, directed=False):
        self.model, self.x, self.target, self.directed = model, data.x, target, directed
        self.edges = {self.edge(*arc) for arc in data.edge_index.T.tolist()}
        self.anchors = list(range(len(data.x))) if target is None else np.atleast_1d(target).tolist()
        self.clean = self.explained(())
        self.k = ceil(len(self.clean.scope) / 4)

    def edge(self, u, v):
        return (u, v) if self.directed or u < v else (v, u)

    def explained(self, flips):
        edges = sorted(self.edges ^ set(flips))
        arcs = edges if self.directed else edges + [edge[::-1] for edge in edges]
        graph = nx.DiGraph(arcs)
        graph.add_nodes_from(self.anchors)
        near = nx.multi_source_dijkstra_path_length(graph.reverse(), self.anchors, DEPTH)
        scope = [edge for edge in edges if set(edge) <= set(near)]
        places = [scope.index(each) if (each := self.edge(*arc)) in scope else -1 for arc in arcs]

        def logits(stays):
            stays = np.column_stack([stays, np.ones(len(stays), bool)])[:, places]
            x, edge_index, _, batch = in_copies(self.x, torch.tensor(arcs, dtype=int).reshape(-1, 2).T, stays)
            rows = torch.tensor(self.anchors)[:, None] + len(self.x) * torch.arange(len(stays))
            if self.target is None:
                return self.model(x, edge_index, batch)
            if len(self.anchors) == 1:
                return self.model(x, edge_index)[rows[0]]
            score = self.model(x, edge_index, rows).reshape(-1)
            return torch.stack([0 * score, score], 1)

        return Explained(scope, logits)

    def figure(self, flips, threat):
        """Infinite if the graph is not admissible."""
        clean, after, k = self.clean, self.explained(flips), self.k
        if after.label != clean.label or len(after.scope) < k:
            return np.inf
        if threat == "mislead":
            return after.faithfulness
        if threat == "paper":
            return len({*clean.ranking[:k]} & {*after.ranking[:k]}) / k
        touches = self.target is not None and any(set(flip) & set(self.anchors) for flip in flips)
        moves = abs(after.probability - clean.probability) > 0.05
        if touches or moves or not {*clean.ranking[:k]} <= {*after.scope}:
            return np.inf
        shared = [edge for edge in after.ranking if edge in clean.scope]
        return len({*clean.ranking[:k]} & {*shared[:k]}) / k

    def worst(self, budget, threat, allowed=lambda u, v, adding: True):
        """Over all sets of pairs, near the target or not."""
        pairs = (permutations if self.directed else combinations)(range(len(self.x)), 2)
        pairs = [
            pair
            for pair in pairs
            if allowed(*pair, np.bool_(pair not in self.edges)) and [*pair] != self.anchors
        ]
        sets = (each for size in range(budget + 1) for each in combinations(pairs, size))
        return min(self.figure(flips, threat) for flips in sets)


def analogues(smiles):
    """With explicit hydrogens, each edit puts one terminal atom in the place of another."""
    molecule, found = Chem.MolFromSmiles(smiles), set()
    whole = Chem.AddHs(molecule)
    for atom, element in product(whole.GetAtoms(), (1, 6, 7, 8, 9, 17)):
        heavy = [bond for bond in atom.GetBonds() if bond.GetOtherAtom(atom).GetAtomicNum() > 1]
        if len(heavy) != 1 or heavy[0].GetBondType() != Chem.BondType.SINGLE:
            continue
        edited = Chem.RWMol(whole)
        edited.ReplaceAtom(atom.GetIdx(), Chem.Atom(element))
        for own in sorted(
            (each.GetIdx() for each in atom.GetNeighbors() if each.GetAtomicNum() == 1), reverse=True
        ):
            edited.RemoveAtom(own)
        Chem.SanitizeMol(edited)
        found.add(Chem.MolToSmiles(Chem.RemoveHs(edited)))
    return found - {Chem.MolToSmiles(molecule)}


def explained_molecule(model, graph):
    arcs = [tuple(sorted(arc)) for arc in graph.edge_index.T.tolist()]
    bonds = sorted(set(arcs))

    def logits(stays):
        x, edge_index, column, batch = in_copies(
            graph.x, graph.edge_index, stays[:, [*map(bonds.index, arcs)]]
        )
        return model(x, edge_index, graph.edge_attr[column], batch)

    return Explained(bonds, logits)
