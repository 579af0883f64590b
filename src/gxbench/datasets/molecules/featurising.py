"""Graphs of edited molecules, made as the user's own graphs were."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch_geometric.data import Data

from gxbench.datasets.molecules.analogues import NEW, Analogue
from gxbench.datasets.molecules.chemistry import graph_of, parse, rdkit
from gxbench.support.errors import InputError
from gxbench.support.failures import one_line

Featurise = Callable[[str], Data | None]
_REMEDY = "pass featurise=, the function from a SMILES to a Data that made your graphs, or threat='mislead'"


def from_smiles(smiles: str) -> Data | None:
    """PyG's, except that it leaves RDKit's logging on."""
    molecule = parse(smiles)
    return None if molecule is None else graph_of(molecule, smiles)


@dataclass(frozen=True)
class Featuriser:
    function: Featurise
    rows: tuple[str, ...]  # what the model reads for each node, x first
    arcs: tuple[str, ...]  # and for each column of edge_index
    whole: tuple[str, ...] = ()  # and of the whole molecule; what the function leaves out stays as it was

    def __call__(self, smiles: str, like: Data) -> Data | None:
        """None if the function refuses the molecule, as one with a list of known elements may."""
        try:
            return self._graph(smiles, like)
        except Exception:
            return None

    def check(self, graph: Data, number: int) -> None:
        """Refuse a graph that is not what the function makes of its SMILES."""
        smiles = graph.get("smiles")
        if not isinstance(smiles, str) or (molecule := parse(smiles)) is None:
            raise InputError(
                f"threat analogue needs a valid SMILES in each graph's .smiles, and graph {number} has {smiles!r}"
            )
        about = f"graph {number} ({smiles})"
        try:
            again = self._graph(smiles, graph)
        except Exception as error:
            raise InputError(f"featurising {about} failed with {one_line(error)}; {_REMEDY}") from error
        for name in (*self.rows, "edge_index", *self.arcs):
            ours, theirs = (self._in_order(each, name) for each in (again, graph))
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-5, 1e-6):
                raise InputError(f"featurising {about} afresh gives another {name}; {_REMEDY}")
        if len(graph.x) != molecule.GetNumAtoms():
            molecule = rdkit().AddHs(molecule)
        bonds = np.argwhere(rdkit().GetAdjacencyMatrix(molecule)).T
        if len(graph.x) != molecule.GetNumAtoms() or not np.array_equal(
            self._in_order(graph, "edge_index"), bonds
        ):
            raise InputError(
                f"threat analogue needs a node for each atom, in the order of the SMILES, and both directions of "
                f"each bond as the only edges, which {about} lacks; use threat='mislead'"
            )

    def _graph(self, smiles: str, like: Data) -> Data:
        made = self.function(smiles)
        if not isinstance(made, Data):
            raise InputError(f"a result of type {type(made).__name__}")
        graph = {name: made[name] if name in made and name != "y" else like[name] for name in self.whole}
        for name in (*self.rows, "edge_index", *self.arcs):
            if name not in made:
                raise InputError(f"a graph without {name}")
            graph[name] = made[name].to(like[name].dtype) if like[name].numel() else made[name]
        return Data.from_dict(graph)

    def _in_order(self, graph: Data, name: str) -> np.ndarray:
        values, order = graph[name].detach().cpu(), np.lexsort(graph.edge_index.cpu().numpy()[::-1])
        if name == "edge_index":
            return values.numpy()[:, order]
        values = values.double().numpy()
        return values[order].ravel() if name in self.arcs and len(values) == len(order) else values.squeeze()


def node_numbers(analogue: Analogue, graph: Data, original: Data, heavy: int) -> np.ndarray:
    """For each node of the analogue's `graph`, its number in the `original` of `heavy` atoms. New ones count on."""
    known = dict(zip(_hydrogens(original, range(heavy)), range(heavy, len(original.x)), strict=True))
    numbers = np.array(
        [*analogue.atoms, *(known.get(each, NEW) for each in _hydrogens(graph, analogue.atoms))]
    )
    numbers[numbers == NEW] = len(original.x) + np.arange((numbers == NEW).sum())
    return numbers


def _hydrogens(graph: Data, atoms: Sequence[int]) -> list[tuple[int, int]]:
    """The nodes after the SMILES' own atoms, each as its atom and its place among that one's hydrogens."""
    if len(graph.x) == len(atoms):
        return []
    neighbour, counts, names = dict(graph.edge_index.T.tolist()), Counter[int](), []
    for node in range(len(atoms), len(graph.x)):
        counts[atom := atoms[neighbour[node]]] += 1
        names.append((atom, counts[atom]))
    return names
