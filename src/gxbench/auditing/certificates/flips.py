"""Edge flips, admitted and measured as an audit does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gxbench.attacks.common.aims import Aim
from gxbench.auditing.certificates.edit_space import EditSpace
from gxbench.auditing.certificates.flip_sets import Flips, FlipSets
from gxbench.auditing.certificates.influence import influence
from gxbench.auditing.measuring import explain_attacked, measure_flips
from gxbench.auditing.subject import Subject
from gxbench.core.ragged import Ragged, offsets
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.support.failures import FAILED
from gxbench.threats.referee import Referee

_SCOPE_EDGES_AT_ONCE, _GRAPHS_AT_ONCE = 1 << 14, 1024


@dataclass(frozen=True, eq=False)
class FlipSpace(EditSpace[Flips]):
    subject: Subject
    clean: CleanResults
    referee: Referee
    fresh_aim: Callable[[], Aim]  # one that was kept would remember the levels of every graph

    def listed(self, row: int) -> Iterator[Flips]:
        predictor = self.subject.predictor
        return FlipSets(
            predictor.graph,
            predictor.level.anchors(predictor.graph, self.clean.targets[[row]]).values,
            influence(predictor, self.subject.explainer),
            lambda keys: self.referee.permits(np.full(len(keys), row), keys),
        ).up_to(int(self.referee.budget[row]))

    def at_once(self, row: int) -> int:
        clean, owner = self.clean, np.full(_GRAPHS_AT_ONCE, row)
        sizes = np.maximum(clean.edges.sizes, clean.items.sizes)[owner]
        return self.subject.predictor.batching.runs(clean.targets[owner], sizes, _SCOPE_EDGES_AT_ONCE)[0].stop

    def figures(self, row: int, edits: Sequence[Flips]) -> np.ndarray:
        return self._figures(row, edits, self.subject.predictor.output)

    def confirmed(self, row: int, edit: Flips) -> float:
        return float(self._figures(row, [edit], self.subject.predictor.plain_output)[0])

    def tables(self, chosen: Mapping[int, Flips]) -> Tables:
        subject, clean = self.subject, self.clean
        flips = _ragged([chosen.get(row, ()) for row in range(len(clean.targets))])
        output = subject.predictor.plain_output(Variants(clean.targets, flips))
        return measure_flips(subject, clean, flips, output, subject.meter(clean), None, with_edges=True)

    def _figures(self, row: int, edits: Sequence[Flips], outputs: Callable[[Variants], Tensor]) -> np.ndarray:
        owner, figures = np.full(len(edits), row), np.full(len(edits), np.inf)
        variants = Variants(self.clean.targets[owner], _ragged(edits))
        output = outputs(variants)
        admitted = np.flatnonzero(self.referee.admits(owner, self.subject.predictor.scopes(variants), output))
        if len(admitted):
            owner = owner[admitted]
            labels = self.subject.predictor.task.labels(output[admitted], self.clean.labels[owner])
            after = explain_attacked(self.subject, variants.take(admitted), labels)
            found = self.fresh_aim().measure(owner, after)
            figures[admitted] = np.where((after.status == FAILED) & np.isfinite(found), np.nan, found)
        return figures


def _ragged(edits: Sequence[Flips]) -> Ragged:
    keys = np.array([key for flips in edits for key in sorted(flips)], np.int64)
    return Ragged(keys, offsets([len(flips) for flips in edits]))
