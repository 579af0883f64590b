"""Try proposals on the really edited graphs, against the explainer itself."""

from collections.abc import Iterator, Sequence

import numpy as np

from gxbench.attacks.common.aims import Scores
from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.selection import winners
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.graph.scope import Scopes
from gxbench.support.progress import portions

_SCOPE_EDGES_AT_ONCE = 1 << 14
_BENEFIT_OF_DOUBT, _WORTH_MEASURING = 0.15, 0.02  # how far a guess may be off, and the least gain


def admissible(problem: Problem, owner: np.ndarray, proposals: Ragged) -> np.ndarray:
    """Which proposals the threat model admits. It costs no explanation."""
    runs = problem.runs(owner, _SCOPE_EDGES_AT_ONCE)
    return np.concatenate(
        [np.zeros(0, bool), *(_admitted(problem, owner[run], proposals.take(run))[1] for run in runs)]
    )


def _admitted(problem: Problem, owner: np.ndarray, proposals: Ragged) -> tuple[Scopes, np.ndarray]:
    scopes = problem.predictor.scopes(problem.variants(owner, proposals))
    return scopes, problem.referee.admits(owner, scopes, problem.predictor.output(scopes.variants))


def query(
    problem: Problem, owner: np.ndarray, proposals: Ragged, admitted: np.ndarray | None = None
) -> Scores:
    """The aim's guess for each proposal."""
    scores = Scores(np.full(len(owner), np.inf), np.full(len(owner), np.inf))
    for rows, after in _explained(problem, owner, proposals, admitted, roughly=True):
        scores.value[rows], scores.lead[rows] = problem.aim.guess(owner[rows], after)
        scores.value[rows] = np.where(after.failed, np.inf, scores.value[rows])
    return scores


def best_of(
    problem: Problem, rivals: Sequence[Ragged], to_beat: np.ndarray | None = None
) -> tuple[Ragged, np.ndarray]:
    """Of several proposals for each target, the admissible one that measures lowest and then has the fewest flips.

    Where measuring is dear, proposals are passed over whose guess promises nothing beside the others, or beside
    the figure `to_beat`.
    """
    proposals, owner = Ragged.stack(rivals), np.tile(np.arange(len(problem)), len(rivals))
    values = np.where(proposals.sizes, np.inf, problem.aim.unedited[owner])

    def measure(tried: np.ndarray) -> None:
        for rows, after in _explained(problem, owner[tried], proposals.take(tried)):
            values[tried[rows]] = np.where(
                after.failed, np.inf, problem.aim.measure(owner[tried[rows]], after)
            )

    dear = problem.aim.dear[owner]
    measure(np.flatnonzero((proposals.sizes > 0) & ~dear))
    waiting = np.flatnonzero((proposals.sizes > 0) & dear)
    guesses = query(problem, owner[waiting], proposals.take(waiting)).value
    bar = (problem.aim.unedited if to_beat is None else to_beat) + _BENEFIT_OF_DOUBT
    for place in np.lexsort((proposals.sizes[waiting], guesses)):
        if guesses[place] < bar[target := owner[waiting[place]]]:
            measure(waiting[[place]])
            bar[target] = min(bar[target], values[waiting[place]] - _WORTH_MEASURING)
    return winners(problem, owner, proposals, values, proposals.sizes), values.reshape(len(rivals), -1).min(0)


def _explained(
    problem: Problem,
    owner: np.ndarray,
    proposals: Ragged,
    admitted: np.ndarray | None = None,
    *,
    roughly: bool = False,
) -> Iterator[tuple[np.ndarray, Explanations]]:
    """The admissible proposals, in runs. A random explainer keeps its clean seed, so only the flips differ."""
    predictor, chosen = (
        problem.predictor,
        np.arange(len(owner)) if admitted is None else np.flatnonzero(admitted),
    )
    for run in portions(problem.runs(owner[chosen], _SCOPE_EDGES_AT_ONCE)):
        rows, scopes = chosen[run], None
        if admitted is None:
            scopes, kept = _admitted(problem, owner[rows], proposals.take(rows))
            rows, scopes = rows[kept], scopes if kept.all() else None
        if len(rows):
            real = problem.variants(owner[rows], proposals.take(rows))
            variants = problem.aim.stand_ins(owner[rows], real) if roughly else real
            scopes = scopes if scopes and variants is real else predictor.scopes(variants)
            yield (
                rows,
                problem.explainer.ranked(predictor, scopes, problem.clean.labels[owner[rows]], problem.seed),
            )
