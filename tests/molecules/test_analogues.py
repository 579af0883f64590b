"""A molecule's analogues and ground truths, against lists made by hand and against RDKit's own matching."""

from functools import partial

import numpy as np
import pytest
from rdkit import Chem
from torch_geometric.utils import from_smiles

from gxbench import InputError
from gxbench.datasets.molecules.analogues import NEW, Analogue, analogues, reordered
from gxbench.datasets.molecules.featurising import Featuriser, node_numbers
from gxbench.datasets.molecules.published import label_by_patterns
from gxbench.datasets.molecules.truths import true_atoms, true_bonds

AWKWARD = [
    "C[C@H](F)C(=O)[O-].[Na+]",
    "Cn1ccnc1/C=C/Cl",
    "c1cc[nH]c1[N+](=O)[O-]",
    "F[C@](C)(Cl)CO",
    "C/N=C/C",
]


def canonical(*molecules):
    return {Chem.CanonSmiles(each) for each in molecules}


def listed(smiles):
    return [each.smiles for each in analogues(Analogue.original(smiles))]


def test_the_analogues_of_small_molecules():
    added = ["CCF", "NCF", "OCF", "FCF", "ClCF"]
    assert sorted(listed("CF")) == sorted(
        canonical(*added, "C", "CC", "CN", "CO", "CCl", "F", "NF", "OF", "FF", "ClF")
    )
    assert set(listed("C=O")) == canonical("CC=O", "NC=O", "OC=O", "FC=O", "ClC=O")
    assert listed("[Na+].[Cl-]") == []
    assert canonical("c1cc[nH]c1") < set(listed("Cn1cccc1"))


def test_a_stereocentre_keeps_its_hand():
    assert canonical("N[C@](F)(C)C=O", "N[C@H](Cl)C=O") < set(listed("N[C@H](C)C=O"))
    assert canonical("N[C@H](C)C=O") < set(listed("N[C@](F)(C)C=O"))


@pytest.mark.parametrize("smiles", AWKWARD)
def test_atoms_are_tracked_through_two_edits_and_a_reordering(smiles):
    original, draws = Chem.MolFromSmiles(smiles), np.random.default_rng(0)
    once = list(analogues(Analogue.original(smiles)))
    shuffled = reordered(Analogue.original(smiles), draws)
    assert canonical(shuffled.smiles) == canonical(smiles) and list(shuffled.atoms) != sorted(shuffled.atoms)
    for each in [*once, *analogues(once[-1], draws), shuffled]:
        molecule, atoms = Chem.MolFromSmiles(each.smiles), np.array(each.atoms)
        new, old = np.flatnonzero(atoms != NEW), atoms[atoms != NEW]
        assert molecule.GetNumAtoms() == len(atoms)
        assert max(len(atoms) - len(new), original.GetNumAtoms() - len(old)) <= each.edits
        elements = ([atom.GetSymbol() for atom in whole.GetAtoms()] for whole in (molecule, original))
        assert np.array_equal(np.take(next(elements), new), np.take(next(elements), old))
        bonds = (
            Chem.GetAdjacencyMatrix(whole)[kept][:, kept]
            for whole, kept in ((molecule, new), (original, old))
        )
        assert np.array_equal(*bonds)


def test_hydrogens_that_are_nodes_follow_their_atoms():
    featurise = partial(from_smiles, with_hydrogen=True)
    # Methanol is C O H H H H. In OCF the hydroxyl's hydrogen comes first, and the fluorine is new.
    numbers = node_numbers(Analogue("OCF", (1, 0, NEW)), featurise("OCF"), featurise("CO"), 2)
    assert numbers.tolist() == [1, 0, 6, 5, 2, 3]
    Featuriser(featurise, ("x",), ("edge_attr",)).check(featurise("CO"), 0)


def test_a_featuriser_must_reproduce_the_graph_up_to_types_and_the_order_of_arcs():
    featuriser, graph = Featuriser(from_smiles, ("x",), ("edge_attr",)), from_smiles("CC=O")
    graph.x, graph.edge_index, graph.edge_attr = (
        graph.x.float(),
        graph.edge_index.flip(1),
        graph.edge_attr.flip(0),
    )
    featuriser.check(graph, 0)
    assert featuriser("CCl", graph).x.is_floating_point()
    graph.edge_attr = graph.edge_attr.flip(0)
    with pytest.raises(InputError, match=r"graph 7 \(CC=O\) afresh gives another edge_attr; pass featurise="):
        featuriser.check(graph, 7)


def test_truths_are_the_unions_of_a_match_of_each_pattern():
    graph = from_smiles("FCC(=O)CF")
    label_by_patterns([graph], "[FX1]", "[CX3]=O")
    atoms = true_atoms(graph)
    assert [np.flatnonzero(each).tolist() for each in atoms] == [[0, 2, 3], [2, 3, 5], [0, 2, 3, 5]]
    bonds = np.array([[0, 1], [1, 2], [2, 3], [2, 4], [4, 5]]).T
    assert true_bonds(atoms, bonds).astype(int).tolist() == [
        [1, 0, 1, 0, 0],
        [0, 0, 1, 0, 1],
        [1, 0, 1, 0, 1],
    ]
    assert graph.truth_edges.tolist() == [[0, 1], [2, 3], [4, 5]]
