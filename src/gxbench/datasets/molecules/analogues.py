"""Edits that a chemist would make: add, remove or exchange a terminal C, N, O, F or Cl on a single bond."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gxbench.datasets.molecules.chemistry import parse, rdkit

if TYPE_CHECKING:
    from rdkit.Chem import Mol

ELEMENTS = (6, 7, 8, 9, 17)  # atomic numbers
HYDROGEN, NEW = 1, -1


class Analogue(NamedTuple):
    smiles: str
    atoms: tuple[int, ...]  # for each atom of `smiles`: which of the original molecule it is, or NEW
    edits: int = 0

    @classmethod
    def original(cls, smiles: str) -> "Analogue":
        return cls(smiles, tuple(range(parse(smiles).GetNumAtoms())))

    @property
    def canonical(self) -> str:
        return rdkit().MolToSmiles(parse(self.smiles))


class Edit(NamedTuple):
    """`element` takes the place of one of `atom`'s hydrogens, or of `atom` itself. HYDROGEN removes it."""

    atom: int
    element: int
    adds: bool


def analogues(start: Analogue, draws: np.random.Generator | None = None) -> Iterator[Analogue]:
    """Each different molecule that RDKit accepts at one more edit, in a random order if there are `draws`."""
    molecule = parse(start.smiles)
    edits, seen = list(_edits(molecule)), set()
    for place in range(len(edits)) if draws is None else draws.permutation(len(edits)):
        found = _apply(molecule, start, edits[place])
        if found and found.smiles not in seen:
            seen.add(found.smiles)
            yield found


def reordered(start: Analogue, draws: np.random.Generator) -> Analogue:
    """The same molecule, written from another atom and along other branches."""
    order = draws.permutation(len(start.atoms)).tolist()
    molecule = rdkit().RenumberAtoms(parse(start.smiles), order)
    return _written(molecule, [start.atoms[atom] for atom in order], start.edits, canonical=False)


def _edits(molecule: "Mol") -> Iterable[Edit]:
    single = rdkit().BondType.SINGLE
    for number in range(molecule.GetNumAtoms()):
        atom = molecule.GetAtomWithIdx(number)
        if atom.GetTotalNumHs():
            yield from (Edit(number, element, True) for element in ELEMENTS)
        # A charged one, such as a nitro group's oxygen, cannot go alone.
        plain = atom.GetAtomicNum() in ELEMENTS and not (
            atom.GetFormalCharge() or atom.GetNumRadicalElectrons()
        )
        if plain and atom.GetDegree() == 1 and atom.GetBonds()[0].GetBondType() == single:
            others = (element for element in (HYDROGEN, *ELEMENTS) if element != atom.GetAtomicNum())
            yield from (Edit(number, element, False) for element in others)


def _apply(molecule: "Mol", start: Analogue, edit: Edit) -> Analogue | None:
    chem = rdkit()
    edited, atoms = chem.RWMol(molecule), list(start.atoms)
    if edit.adds:
        anchor = edited.GetAtomWithIdx(edit.atom)
        anchor.SetNumExplicitHs(max(anchor.GetNumExplicitHs() - 1, 0))
        # RDKit counts an implicit hydrogen as the last neighbour, so a stereocentre keeps its hand.
        edited.AddBond(edit.atom, edited.AddAtom(chem.Atom(edit.element)), chem.BondType.SINGLE)
        atoms.append(NEW)
    else:
        edited.ReplaceAtom(edit.atom, chem.Atom(edit.element))
        atoms[edit.atom] = NEW
    with chem.rdBase.BlockLogs():
        if chem.SanitizeMol(edited, catchErrors=True):
            return None
        if edit.element == HYDROGEN:
            edited = chem.RemoveHs(edited)
            if edited.GetNumAtoms() < len(atoms):  # it stays where it decides between E and Z
                del atoms[edit.atom]
    chem.AssignStereochemistry(edited, cleanIt=True, force=True)
    return _written(edited, atoms, start.edits + 1)


def _written(molecule: "Mol", atoms: list[int], edits: int, *, canonical: bool = True) -> Analogue:
    smiles = rdkit().MolToSmiles(molecule, canonical=canonical)
    order = molecule.GetProp("_smilesAtomOutputOrder").strip("[],").split(",")
    return Analogue(smiles, tuple(atoms[int(place)] for place in order), edits)
