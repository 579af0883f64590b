"""Try proposals on the really edited graphs, against the explainer itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.selection import winners
from gxbench.core.ragged import Ragged
from gxbench.metrics.cosine import COSINES

_SCOPE_EDGES_AT_ONCE = 1 << 12


class Scores(NamedTuple):
    """Per proposal; lower is better for the attacker, and infinite if the proposal is not admissible."""

    cosine: np.ndarray  # the one that the threat model aims at
    standing: np.ndarray  # the clean top set's lead over its rivals; it guides where the cosine is flat


def admissible(problem: Problem, owner: np.ndarray, proposals: Ragged) -> np.ndarray:
    """Which proposals the threat model admits. It costs no explanation."""
    predictor, admitted = problem.predictor, np.zeros(len(owner), bool)
    for rows in problem.runs(owner, _SCOPE_EDGES_AT_ONCE):
        variants = problem.variants(owner[rows], proposals.take(rows))
        admitted[rows] = problem.referee.admits(
            owner[rows], predictor.scopes(variants), predictor.output(variants)
        )
    return admitted


def judge(
    problem: Problem, owner: np.ndarray, proposals: Ragged, admitted: np.ndarray | None = None
) -> Scores:
    """Explain each admissible proposal. A random explainer keeps its clean seed, so only the flips differ."""
    predictor, clean, aim = problem.predictor, problem.clean, problem.referee.threat.aim
    scores = Scores(np.full(len(owner), np.inf), np.full(len(owner), np.inf))
    chosen = np.flatnonzero(admissible(problem, owner, proposals) if admitted is None else admitted)
    for run in problem.runs(owner[chosen], _SCOPE_EDGES_AT_ONCE):
        rows = chosen[run]
        scopes = predictor.scopes(problem.variants(owner[rows], proposals.take(rows)))
        after = problem.explainer.explain(predictor, scopes, clean.labels[owner[rows]], problem.seed)
        scores.cosine[rows] = COSINES[aim](clean, after, owner[rows])

        edges, owners = scopes.edges, owner[rows][scopes.edges.owner]
        top = clean.top.find(owners, edges.values) >= 0
        counted = clean.edges.find(owners, edges.values) >= 0 if aim == "cosine_shared" else np.ones_like(top)
        scores.standing[rows] = _standing(
            edges.where(counted), after.importance[counted], top[counted], clean.k[owner[rows]]
        )
    return scores


def _standing(edges: Ragged, importance: np.ndarray, top: np.ndarray, k: np.ndarray) -> np.ndarray:
    """A soft count, as a share of k, of the top edges that score above the rivals which would have to replace them."""
    importance = np.nan_to_num(importance.astype(float), posinf=0, neginf=0)
    sizes = edges.sizes.clip(min=1)
    centred = importance - (edges.sum(importance) / sizes)[edges.owner]
    scaled = centred / np.sqrt(edges.sum(centred**2) / sizes + 1e-300)[edges.owner]
    # The weakest top edge falls to the best rival, the next weakest to the second best, and so on.
    place = edges.rank(~top, np.where(top, scaled, -scaled))
    in_order = np.empty_like(scaled)
    in_order[edges.ptr[edges.owner] + place] = scaled
    rival = place + edges.count(top)[edges.owner]
    contested = top & (rival < edges.sizes[edges.owner])
    lead = (
        scaled - in_order[np.where(contested, edges.ptr[edges.owner] + rival, 0)] if len(scaled) else scaled
    )
    return edges.sum(np.where(contested, 0.5 + 0.5 * lead / (0.5 + np.abs(lead)), top)) / k.clip(min=1)


def best_of(problem: Problem, rivals: Sequence[Ragged]) -> tuple[Ragged, np.ndarray]:
    """Of several proposals for each target, the admissible one with the lowest cosine and then the fewest flips."""
    proposals, owner = Ragged.stack(rivals), np.tile(np.arange(len(problem)), len(rivals))
    cosine, tried = np.ones(len(owner)), np.flatnonzero(proposals.sizes)
    cosine[tried] = judge(problem, owner[tried], proposals.take(tried)).cosine
    return winners(problem, owner, proposals, cosine, proposals.sizes), cosine.reshape(len(rivals), -1).min(0)
