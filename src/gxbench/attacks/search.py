"""A discrete search for the few flips that do an explanation the most harm."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.beam import Beam
from gxbench.attacks.common.evolution import Evolution, rounds
from gxbench.attacks.common.queries import best_of
from gxbench.core.ragged import Ragged
from gxbench.explainers.common.base import Explainer
from gxbench.support.progress import portions
from gxbench.threats.threat import Threat

_MOST_TO_MISLEAD = 256  # queries; each costs an estimate of faithfulness besides the explanation


class Search(Attack):
    """It allows one more flip at each step, and works on any explainer.

    Against a cosine it is a `Beam` of width `beam`, and against faithfulness an `Evolution`. `queries` sets how many
    edited graphs they explain; by default, what the explainer says that it can afford.

    A target is done when its figure can fall no further, or after `patience` steps without progress. Flips that turn
    out not to be needed are dropped. A larger budget only continues the same search, so it is never weaker.
    """

    queries: int | None = Field(default=None, ge=1, le=1_000_000)
    pool: int = Field(default=4, ge=1, le=64)
    beam: int = Field(default=4, ge=1, le=64)
    patience: int = Field(default=3, ge=1)

    def is_thorough(self, explainer: Explainer, threat: Threat) -> bool:
        usual = Search(queries=_usual_queries(explainer, threat))
        return all((getattr(self, name) or value) >= value for name, value in usual)

    def queries_for(self, explainer: Explainer, threat: Threat) -> int:
        return self.queries or _usual_queries(explainer, threat)

    def propose(self, problem: Problem) -> Ragged:
        return self.propose_at(problem, [problem.budget])[0]

    def propose_at(self, problem: Problem, budgets: Sequence[np.ndarray]) -> list[Ragged]:
        count, everyone = len(problem), np.arange(len(problem))
        queries = self.queries_for(problem.explainer, problem.referee.threat)
        search = (
            Evolution(problem, queries)
            if problem.aim.guesses
            else Beam(problem, queries, self.pool, self.beam)
        )
        best = [Ragged.empty(count)]
        lowest, idle = problem.aim.unedited, np.zeros(count, np.int64)
        steps = range(1, int(budgets[-1].max()) + 1)
        for step in portions(steps, [*map(rounds, steps)] if problem.aim.guesses else None):
            active = (budgets[-1] >= step) & (lowest > problem.aim.floor) & (idle < self.patience)
            if not active.any():
                break
            found, value = search.step(step, active)
            better = value < lowest
            found, value = self._trim(problem, found.where(better[found.owner]), value)
            best.append(Ragged.stack([best[-1], found]).take(everyone + count * better))
            lowest, idle = np.where(better, value, lowest), np.where(better, 0, idle + 1)
        history = Ragged.stack(best)
        return [history.take(everyone + count * budget.clip(max=len(best) - 1)) for budget in budgets]

    def _trim(self, problem: Problem, flips: Ragged, values: np.ndarray) -> tuple[Ragged, np.ndarray]:
        """Drop flips one at a time while the figure does not rise."""
        while (longest := flips.sizes.max()) > 1:
            shorter = [
                flips.where((flips.column != drop) & (flips.sizes[flips.owner] > drop))
                for drop in range(longest)
            ]
            found, lowest = best_of(problem, shorter, values)
            if not (dropped := (lowest <= values) & (flips.sizes > 1)).any():
                break
            flips = Ragged.stack([flips, found]).take(np.arange(len(flips)) + len(flips) * dropped)
            values = np.where(dropped, lowest, values)
        return flips, values


def _usual_queries(explainer: Explainer, threat: Threat) -> int:
    return min(explainer.queries, _MOST_TO_MISLEAD) if threat.aim == "faithfulness" else explainer.queries
