"""Mutagenicity as molecules. Its file has elements and bond orders but no SMILES, which `analogue` needs."""

import json

import torch
from torch_geometric.data import Data

from gxbench.datasets.graph_list import GraphList
from gxbench.datasets.molecules.chemistry import graph_of, parse, rdkit

# By the file's node label.
ELEMENTS = ("C", "O", "Cl", "H", "N", "F", "Br", "S", "P", "I", "Na", "K", "Li", "Ca")


def with_hydrogens(smiles: str) -> Data | None:
    """Hydrogens are nodes, as in the file, since the ground truth has N–H bonds."""
    molecule = parse(smiles)
    return None if molecule is None else graph_of(rdkit().AddHs(molecule), smiles)


def with_smiles(graphs: GraphList) -> GraphList:
    """Those that RDKit accepts, featurised from their SMILES, with the file's labels and true bonds."""
    with rdkit().rdBase.BlockLogs():
        kept = [molecule for graph in graphs if (molecule := _molecule(graph)) is not None]
    return GraphList(kept, graphs.class_names, skipped=len(graphs) - len(kept))


def _molecule(graph: Data) -> Data | None:
    chem = rdkit()
    built = chem.RWMol()
    for number, label in enumerate(graph.x.argmax(1).tolist()):
        atom = chem.Atom(ELEMENTS[label])
        atom.SetNoImplicit(True)
        atom.SetIntProp("node", number)
        built.AddAtom(atom)
    for (u, v), order in zip(graph.edge_index.T.tolist(), graph.edge_attr.argmax(1).tolist(), strict=True):
        if u < v:
            built.AddBond(u, v, chem.BondType.values[order + 1])
    for atom in built.GetAtoms():
        # The file has no charges, but it has every hydrogen, so the valence tells them.
        usual = {"N": 3, "O": 2}.get(atom.GetSymbol())
        excess = round(sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())) - (usual or 0)
        if usual and abs(excess) == 1:
            atom.SetFormalCharge(excess)
    try:
        heavy = chem.RemoveHs(built)
    except chem.MolSanitizeException:
        return None
    molecule = with_hydrogens(chem.MolToSmiles(heavy))
    if molecule is None or len(molecule.x) != len(graph.x):
        return None
    order = json.loads(heavy.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
    nodes = [heavy.GetAtomWithIdx(index).GetIntProp("node") for index in order]
    # An atom's hydrogens are alike, so all go by one name.
    names, known = nodes + [-1] * (len(graph.x) - len(nodes)), set(nodes)
    true = {frozenset(end if end in known else -1 for end in bond) for bond in graph.truth_edges.tolist()}
    bonds = [(u, v) for u, v in molecule.edge_index.T.tolist() if u < v and {names[u], names[v]} in true]
    molecule.y, molecule.truth_edges = graph.y, torch.tensor(bonds, dtype=torch.int64).view(-1, 2)
    return molecule
