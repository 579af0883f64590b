"""RDKit, which is optional, and molecules and graphs from SMILES."""

from typing import TYPE_CHECKING, Any

from torch_geometric.data import Data
from torch_geometric.utils import from_rdmol

from gxbench.support.errors import InputError

if TYPE_CHECKING:
    from rdkit.Chem import Mol

MAX_SMILES_LENGTH = 5000


def rdkit() -> Any:
    """The module `rdkit.Chem`."""
    try:
        from rdkit import Chem
    except ImportError as error:
        raise InputError("molecules need RDKit; install it with: pip install 'gxbench[molecules]'") from error
    return Chem


def parse(smiles: str) -> Any:
    """A `Mol`, or None unless RDKit accepts the whole text as one or more atoms."""
    chem = rdkit()
    settings = chem.SmilesParserParams()
    settings.parseName = False  # or "CC O" would be an ethane that is called O
    if not smiles.isascii() or len(smiles) > MAX_SMILES_LENGTH:  # RDKit may stop silently at another letter
        return None
    with chem.rdBase.BlockLogs():
        molecule = chem.MolFromSmiles(smiles, settings)
    return molecule if molecule and molecule.GetNumAtoms() else None


def graph_of(molecule: "Mol", smiles: str) -> Data | None:
    """What PyG's `from_smiles` gives, or None for a charge, degree or geometry that it has no number for."""
    try:
        graph = from_rdmol(molecule)
    except ValueError:
        return None
    graph.smiles = smiles
    return graph
