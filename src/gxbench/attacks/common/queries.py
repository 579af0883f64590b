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
    for rows, after in _explained(problem, owner, proposals, admitted):
        scores.value[rows], scores.lead[rows] = problem.aim.guess(owner[rows], after)
        scores.value[rows] = np.where(after.failed, np.inf, scores.value[rows])
    return scores


def best_of(problem: Problem, rivals: Sequence[Ragged]) -> tuple[Ragged, np.ndarray]:
    """Of several proposals for each target, the admissible one that measures lowest and then has the fewest flips."""
    proposals, owner = Ragged.stack(rivals), np.tile(np.arange(len(problem)), len(rivals))
    values, tried = (
        np.where(proposals.sizes, np.inf, problem.aim.unedited[owner]),
        np.flatnonzero(proposals.sizes),
    )
    for rows, after in _explained(problem, owner[tried], proposals.take(tried)):
        values[tried[rows]] = np.where(after.failed, np.inf, problem.aim.measure(owner[tried[rows]], after))
    return winners(problem, owner, proposals, values, proposals.sizes), values.reshape(len(rivals), -1).min(0)


def _explained(
    problem: Problem, owner: np.ndarray, proposals: Ragged, admitted: np.ndarray | None = None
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
            scopes = scopes or predictor.scopes(problem.variants(owner[rows], proposals.take(rows)))
            yield (
                rows,
                problem.explainer.ranked(predictor, scopes, problem.clean.labels[owner[rows]], problem.seed),
            )
