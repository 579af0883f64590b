"""A molecule's ground truths: one match of each pattern, or any union of those."""

from collections.abc import Iterable
from functools import reduce
from itertools import chain, combinations, islice, product
from operator import or_

import numpy as np
from torch_geometric.data import Data

MAX_TRUTHS = 4096  # of one molecule; unions of few matches come first


def true_atoms(graph: Data) -> np.ndarray:
    """[truths, atoms] of booleans. The last row is the union of all matches."""
    patterns: dict[int, dict[int, int]] = {}
    for pattern, match, atom in graph.truth_matches.tolist():
        matches = patterns.setdefault(pattern, {})
        matches[match] = matches.get(match, 0) | 1 << atom
    if not patterns:
        return np.zeros((0, len(graph.x)), bool)
    choices = [_unions(list(matches.values())) for matches in patterns.values()]
    whole = _union(chain.from_iterable(matches.values() for matches in patterns.values()))
    unions = sorted({_union(choice) for choice in islice(product(*choices), MAX_TRUTHS)} | {whole})
    return np.array([[union >> atom & 1 for atom in range(len(graph.x))] for union in unions], bool)


def true_bonds(atoms: np.ndarray, bonds: np.ndarray) -> np.ndarray:
    """[truths, bonds] for `bonds` [2, bonds]: both ends are true, or one is and it has no other true neighbour."""
    ends = atoms[:, bonds]
    inside, joined = ends.all(1), np.zeros_like(atoms)
    truth, bond = np.nonzero(inside)
    joined[truth, bonds[:, bond]] = True
    return inside | (ends & ~joined[:, bonds]).any(1)


def _unions(matches: list[int]) -> list[int]:
    chosen = chain.from_iterable(combinations(matches, size + 1) for size in range(len(matches)))
    return list(dict.fromkeys(map(_union, islice(chosen, MAX_TRUTHS))))


def _union(masks: Iterable[int]) -> int:
    return reduce(or_, masks)
