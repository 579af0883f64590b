"""RDKit's pictures of molecules before and after the attack, coloured by score and with the edit marked."""

import json
import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gxbench.datasets.molecules.chemistry import parse

if TYPE_CHECKING:
    from rdkit.Chem import Mol

MAX_PICTURES = 300  # pairs, of about 30 kB each
_SIZE = (420, 300)
# They are a third of what RDKit writes.
_DEFAULT_STYLES = re.compile(
    r"(stroke-line(cap:butt|join:miter)|\w+-opacity:1\b(?!\.)|font-\w+:normal|text-anchor:start);?"
)
# As in report.css.
POSITIVE, NEGATIVE, ADDED, REMOVED = (0.2, 0.6, 0.9), (0.95, 0.5, 0.2), (0.44, 0.86, 0.68), (0.7, 0.7, 0.7)


def molecule_pictures(targets: pd.DataFrame, places: np.ndarray, edges: pd.DataFrame) -> dict[int, list[str]]:
    """Two SVGs by a target's row. Without RDKit, and past the most damaged, the page draws a plain graph."""
    if "atoms_attacked" not in targets or find_spec("rdkit") is None:
        return {}
    rows = edges.groupby("target").indices
    return {
        int(row): _pair(target, edges.iloc[rows.get(target.target, [])])
        for row, target in zip(np.arange(len(targets)), targets.itertuples(), strict=True)
        if places[row] < MAX_PICTURES
    }


def _pair(target: Any, scores: pd.DataFrame) -> list[str]:
    before, after = parse(target.smiles), parse(target.smiles_attacked)
    assert before and after, "the audit parsed both"
    # An atom goes by its number in the original. A featuriser may add nodes, such as hydrogens, after the atoms.
    old, new = list(range(before.GetNumAtoms())), json.loads(target.atoms_attacked)[: after.GetNumAtoms()]
    _lay_out_alike(*sorted([(before, old), (after, new)], key=lambda each: -len(each[1])))

    about = ["u", "v"] if "u" in scores else ["node"]
    # An atom's features add up.
    totals = scores[np.isfinite(scores.score)].groupby(["graph", *about]).score.sum()
    shares = (totals / (totals.abs().max() or 1)).to_dict()
    clean, attacked = (
        {frozenset(key[1:]): share for key, share in shares.items() if key[0] == graph}
        for graph in ("clean", "attacked")
    )
    return [
        _picture(before, old, clean, dict.fromkeys(set(old) - set(new), REMOVED)),
        _picture(after, new, attacked, dict.fromkeys(set(new) - set(old), ADDED)),
    ]


def _lay_out_alike(larger: tuple["Mol", list[int]], smaller: tuple["Mol", list[int]]) -> None:
    """Each is a molecule with its atoms' numbers. The larger goes first, so that its extra atom gets room."""
    from rdkit.Chem import rdDepictor
    from rdkit.Geometry import Point2D

    rdDepictor.Compute2DCoords(larger[0])
    points = dict(zip(larger[1], larger[0].GetConformer().GetPositions(), strict=True))
    fixed = {atom: Point2D(*points[number][:2]) for atom, number in enumerate(smaller[1]) if number in points}
    rdDepictor.Compute2DCoords(smaller[0], canonOrient=False, coordMap=fixed)


def _picture(
    molecule: "Mol", numbers: list[int], shares: dict[frozenset, float], marks: dict[int, tuple]
) -> str:
    """`shares` of the largest score, by the numbers of a bond's atoms or of one atom."""
    from rdkit.Chem.Draw import rdMolDraw2D

    atoms, bonds = dict[int, list](), dict[int, list]()
    for atom, number in enumerate(numbers):
        molecule.GetAtomWithIdx(atom).SetProp("atomNote", str(number))
        colours = [_colour(shares[key])] if (key := frozenset([number])) in shares else []
        if colours := colours + ([marks[number]] if number in marks else []):
            atoms[atom] = colours
    for bond in molecule.GetBonds():
        if (key := frozenset([numbers[bond.GetBeginAtomIdx()], numbers[bond.GetEndAtomIdx()]])) in shares:
            bonds[bond.GetIdx()] = [_colour(shares[key])]
    drawer = rdMolDraw2D.MolDraw2DSVG(*_SIZE, -1, -1, True)  # with text, which is far smaller than outlines
    options: Any = drawer.drawOptions()  # its stubs are wrong
    options.useBWAtomPalette()
    options.fixedBondLength, options.annotationFontScale, options.highlightRadius = 40, 0.7, 0.35
    drawer.DrawMoleculeWithHighlights(molecule, "", atoms, bonds, {}, {})
    drawer.FinishDrawing()
    return _DEFAULT_STYLES.sub("", drawer.GetDrawingText())


def _colour(share: float) -> tuple[float, ...]:
    """From white at 0."""
    return tuple(1 - abs(share) * (1 - channel) for channel in (POSITIVE if share > 0 else NEGATIVE))
