"""A molecule's analogues, admitted and measured as an audit does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gxbench.auditing.analogue_rows import Explained, analogue_tables
from gxbench.auditing.certificates.edit_space import EditSpace
from gxbench.auditing.certificates.influence import is_placeless
from gxbench.auditing.measuring import attacked_seed, explain_attacked
from gxbench.auditing.subject import Subject
from gxbench.datasets.molecules.analogues import Analogue, analogues
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.support.failures import FAILED
from gxbench.threats.analogue import Candidate, Molecule

_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class AnalogueSpace(EditSpace[Candidate]):
    subject: Subject
    clean: CleanResults
    budget: int
    molecules: Sequence[Molecule]  # per row
    explained: Callable[[Molecule, Candidate, Predictor, Tensor, int], Explained]

    def listed(self, row: int) -> Iterator[Candidate]:
        return self.molecules[row].featurised(_within(self.molecules[row].original, self.budget))

    def at_once(self, row: int) -> int:
        """An audit explains an analogue alone."""
        return _AT_ONCE if is_placeless(self.subject.explainer) else 1

    def figures(self, row: int, edits: Sequence[Candidate]) -> np.ndarray:
        edited = self.molecules[row].on(edits)
        return self._figures(self.molecules[row], edits, edited, edited.clean_output)

    def confirmed(self, row: int, edit: Candidate) -> float:
        edited = self.molecules[row].on([edit])
        return float(self._figures(self.molecules[row], [edit], edited, edited.general.output())[0])

    def tables(self, chosen: Mapping[int, Candidate]) -> Tables:
        found, seed = {}, attacked_seed(self.subject.seed)
        for row, edit in chosen.items():
            edited = self.molecules[row].on([edit])
            found[row] = self.explained(self.molecules[row], edit, edited, edited.general.output(), seed)
        graphs = {molecule.target: molecule.graph for molecule in self.molecules}
        return analogue_tables(self.subject, self.clean, found, None, graphs, with_edges=True)

    def _figures(
        self, molecule: Molecule, edits: Sequence[Candidate], edited: Predictor, output: Tensor
    ) -> np.ndarray:
        figures, seed = np.full(len(edits), np.inf), self.subject.seed
        if len(admitted := np.flatnonzero(molecule.admits(edited, output))):
            labels = edited.task.labels(output[admitted], molecule.labels.expand(len(admitted)))
            with molecule.naming_failures(edits):
                after = explain_attacked(
                    Subject(edited, self.subject.explainer, seed), Variants.clean(admitted), labels
                )
            found = FaithfulnessMeter(edited, seed).measure(after, labels)
            figures[admitted] = np.select(
                [~found.matters, after.status == FAILED], [np.inf, np.nan], found.value
            )
        return figures


def _within(original: Analogue, budget: int) -> Iterator[Analogue]:
    """By the number of edits. The way to one may lead through molecules that are not admissible."""
    level, seen = [original], {original.canonical}
    for _ in range(budget):
        nearer, level = level, []
        for start in nearer:
            for each in analogues(start):
                if each.smiles not in seen:
                    seen.add(each.smiles)
                    level.append(each)
                    yield each
