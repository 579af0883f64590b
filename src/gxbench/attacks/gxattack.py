"""GXAttack: Algorithm 1 of Li et al., "Explainable Graph Neural Networks Under Fire", 2024."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field

from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.candidates import draw_candidates, wide_candidates
from gxbench.attacks.common.objective import Objective, PredictionTerm
from gxbench.attacks.common.projection import projection
from gxbench.core.ragged import Ragged
from gxbench.support.jit import kernel
from gxbench.support.progress import portions
from gxbench.support.seeds import derive, mix, uniform, unit


class GXAttack(Attack):
    """Projected gradient ascent on the probabilities P of flipping edges, then Bernoulli samples from P.

    Each target optimises a block of about `candidates` pairs. As in PR-BCD (Geisler et al., 2021), the less
    likely half is redrawn `resamples` times. P starts from U(0, `start`), since P = 0 is a stationary point.

    `sampling="best"` keeps the admissible one of `samples` draws with the highest objective. `"first"` keeps the
    first draw with `min_flips` to `max_flips` flips, or else the last, as the authors' code does.
    """

    needs_gradients = True

    beta: float = Field(default=0.1, ge=0)
    steps: int = Field(default=100, ge=0)
    step_size: float = Field(default=0.1, gt=0)
    start: float = Field(default=0.05, ge=0, le=1)
    candidates: int = Field(default=192, ge=4, le=100_000)
    resamples: int = Field(default=1, ge=0)
    wide: bool = False  # also every pair that touches the target, and as many again that leave the scope
    prediction_term: PredictionTerm = "distribution"
    samples: int = Field(default=10, ge=1, le=100_000)
    sampling: Literal["best", "first"] = "best"
    min_flips: int = Field(default=6, ge=0)
    max_flips: int = Field(default=14, ge=0)

    def propose(self, problem: Problem) -> Ragged:
        if not problem.budget.any():
            return Ragged.empty(len(problem))
        objective = Objective(problem, self.beta, self.prediction_term)
        block, probabilities = self.optimise(problem, objective)
        likely = probabilities > 0
        block, probabilities = block.where(likely), probabilities[likely]
        streams = derive(problem.seed, "samples"), problem.targets
        if self.sampling == "first":
            limits = self.samples, self.min_flips, self.max_flips
            return block.where(_first_draw(probabilities, block.values, block.ptr, *streams, *limits))
        owner, sample = np.divmod(np.arange(len(problem) * self.samples), self.samples)
        places = block.positions(owner)
        keys = Ragged(block.values[places.values], places.ptr)
        draws = uniform(streams[0], problem.targets[owner][keys.owner], sample[keys.owner], keys.values)
        return objective.best_admissible(owner, keys.where(draws < probabilities[places.values]))

    def optimise(self, problem: Problem, objective: Objective) -> tuple[Ragged, np.ndarray]:
        """The last block and its probabilities."""
        block, probabilities, device = Ragged.empty(len(problem)), np.empty(0), problem.predictor.device
        # Short rounds first, while most candidates are still unlikely; the rest of the steps refine the last block.
        rounds = np.diff(np.linspace(0, self.steps // 2, self.resamples + 1).round(), append=self.steps)
        for index, steps in enumerate(portions(rounds.astype(int).tolist(), rounds.tolist())):
            block, probabilities = self._refill(
                problem, block, probabilities, derive(problem.seed, "block", index)
            )
            project, evaluate = projection(block, problem.budget, device), objective.of_probabilities(block)
            current = project(problem.predictor.on_device(probabilities))
            for _ in portions(range(steps if len(probabilities) else 0)):
                given = current.to(problem.clean.output.dtype).detach().requires_grad_()
                with torch.enable_grad():
                    (gradient,) = torch.autograd.grad(evaluate(given).sum(), given)
                current = project(current + self.step_size * gradient.nan_to_num())
            probabilities = current.cpu().numpy()
        return block, probabilities

    def _refill(
        self, problem: Problem, block: Ragged, probabilities: np.ndarray, seed: int
    ) -> tuple[Ragged, np.ndarray]:
        likely = (probabilities > 0) & (block.rank(-probabilities) < block.sizes[block.owner] // 2)
        fresh = draw_candidates(problem, self.candidates, seed)
        if self.wide:
            fresh = fresh.union(wide_candidates(problem, self.candidates, seed))
        refilled = block.where(likely).union(fresh)
        started = self.start * uniform(seed, problem.targets[refilled.owner], refilled.values)
        earlier = block.find(refilled.owner, refilled.values)
        started[earlier >= 0] = probabilities[earlier[earlier >= 0]]
        return refilled, started


@kernel
def _first_draw(
    probabilities: np.ndarray, keys: np.ndarray, ptr: np.ndarray, seed: int, targets: np.ndarray,
    samples: int, fewest: int, most: int,
) -> np.ndarray:  # fmt: skip
    drawn = np.zeros(len(keys), np.bool_)
    for row in range(len(targets)):
        for sample in range(samples):
            stream, flips = mix(mix(seed, targets[row]), sample), 0
            for place in range(ptr[row], ptr[row + 1]):
                drawn[place] = unit(mix(stream, keys[place])) < probabilities[place]
                flips += drawn[place]
            if fewest <= flips <= most:
                break
    return drawn
