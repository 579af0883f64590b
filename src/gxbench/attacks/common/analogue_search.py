"""What the attacks `worst-case`, `search` and `local` do under the threat model `analogue`."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from gxbench.datasets.molecules.analogues import analogues
from gxbench.explainers.common.base import Explainer
from gxbench.graph.graph import Variants
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.support.failures import FAILED
from gxbench.support.seeds import derive
from gxbench.threats.analogue import Candidate, Molecule

_NEAR_THE_CEILING = 0.97  # there a rough ceiling cannot tell where the explainer falls short


class Effort(NamedTuple):
    queries: int  # the most analogues that one step explains
    pool: int  # how many of those with the lowest estimates it measures
    beam: int  # and edits further
    patience: int


def most_misleading(
    molecule: Molecule, explainer: Explainer, unedited: float, budget: int, effort: Effort, seed: int
) -> Candidate | None:
    """A beam search, one edit a step, for an analogue whose faithfulness is under `unedited`."""
    draws = np.random.default_rng(derive(seed, "analogues", molecule.target))
    beam, seen, best, lowest, idle = [molecule.original], {molecule.original.canonical}, None, unedited, 0
    for _ in range(budget):
        candidates: list[Candidate] = []
        for start in beam:
            fresh = (each for each in analogues(start, draws) if each.smiles not in seen)
            candidates += islice(molecule.featurised(fresh), -(-effort.queries // len(beam)))
            seen |= {each.analogue.smiles for each in candidates}
        if not candidates:
            break
        with molecule.naming_failures(candidates):
            rows, values = _lowest(molecule, candidates, explainer, unedited, effort, seed)
        beam, idle = [candidates[row].analogue for row in rows[: effort.beam]], idle + 1
        if len(values) and values.min() < lowest:
            best, lowest, idle = candidates[rows[values.argmin()]], values.min(), 0
        if lowest <= -1 or idle >= effort.patience:
            break
    return best


def _lowest(
    molecule: Molecule,
    candidates: list[Candidate],
    explainer: Explainer,
    unedited: float,
    effort: Effort,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The admissible candidates by rising estimate, and the faithfulness of the first few."""
    edited = molecule.on(candidates)
    rows, meter = (
        np.flatnonzero(molecule.admits(edited, edited.clean_output)),
        FaithfulnessMeter(edited, seed),
    )
    if not len(rows):
        return rows, np.empty(0)
    labels = edited.task.labels(edited.clean_output, molecule.labels.expand(len(candidates)))
    found = explainer.ranked(
        edited, edited.scopes(Variants.clean(rows)), labels[rows], derive(seed, "search")
    )
    guess = meter.guess(found, labels[rows], np.full(len(rows), unedited >= _NEAR_THE_CEILING)).unclipped
    usable = np.flatnonzero(np.isfinite(guess) & (found.status != FAILED))
    order = usable[guess[usable].argsort(kind="stable")]
    if not len(order):
        return order, np.empty(0)
    pool = rows[order[: effort.pool]]
    found = found.take(order[: effort.pool], edited.scopes(Variants.clean(pool)))
    return rows[order], np.nan_to_num(meter.measure(found, labels[pool]).value, nan=np.inf)


def at_random(molecule: Molecule, budget: int, samples: int, seed: int) -> Candidate | None:
    """The first admissible one of `samples` walks of `budget` edits, which are blind to the explanation."""
    draws = np.random.default_rng(derive(seed, "random analogues", molecule.target))
    for _ in range(samples if budget else 0):
        end, seen = molecule.original, {molecule.original.canonical}
        for _ in range(budget):
            end = next((each for each in analogues(end, draws) if each.smiles not in seen), end)
            seen.add(end.smiles)
        for candidate in molecule.featurised([end] if end.edits else []):
            edited = molecule.on([candidate])
            if molecule.admits(edited, edited.clean_output)[0]:
                return candidate
    return None
