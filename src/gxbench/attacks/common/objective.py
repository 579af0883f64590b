"""GXAttack's objective: Eq. 13 of Li et al., "Explainable Graph Neural Networks Under Fire", 2024."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.selection import winners
from gxbench.attacks.common.soft_scope import soft_membership
from gxbench.core.ragged import Ragged
from gxbench.graph.scope import Scopes

PredictionTerm = Literal["distribution", "label"]
_SCOPE_EDGES_AT_ONCE = 1 << 14


class Objective:
    """sum_c p_c log p'_c + beta x (1 - cos(M, M')), where M[i, j] = W[i, j] r[i] r[j] importance(i, j).

    p and M belong to the clean graph, p' and M' to the graph with weights W, and r is the soft reach from
    the target. Where the threat model aims at the shared cosine, both M keep to the edges that they share.
    """

    def __init__(
        self, problem: Problem, beta: float, prediction_term: PredictionTerm = "distribution"
    ) -> None:
        self.problem, self.beta = problem, beta
        predictor, clean = problem.predictor, problem.clean
        self.wanted = predictor.task.wanted(clean.output, clean.labels, hard=prediction_term == "label")
        self.no_weights = clean.output.new_empty(0)
        if beta:
            _, importance = problem.relaxable().relax(predictor, clean.explanations.scopes, clean.labels)(
                self.no_weights
            )
            self.clean_mask = torch.cat([importance.detach(), importance.new_zeros(1)])
            self.clean_energy = clean.edges.total(self.clean_mask[:-1].square())

    def of_probabilities(self, candidates: Ragged) -> Callable[[Tensor], Tensor]:
        """Each target's objective, as a function of the probabilities of flipping its candidates."""
        problem, owner = self.problem, np.arange(len(self.problem))
        present = problem.predictor.on_device(problem.predictor.graph.has(candidates.values)).to(
            self.wanted.dtype
        )
        direction = 1 - 2 * present
        evaluate = self._compile(
            owner, problem.predictor.scopes(problem.clean.explanations.scopes.variants, candidates)
        )
        return lambda probabilities: evaluate(torch.addcmul(present, direction, probabilities.to(present)))[0]

    def best_admissible(self, owner: np.ndarray, proposals: Ragged) -> Ragged:
        """Each target's admissible proposal of the highest objective, or no flips."""
        problem, values = self.problem, np.full(len(owner), -np.inf)
        for rows in problem.runs(owner, _SCOPE_EDGES_AT_ONCE):
            scopes = problem.predictor.scopes(problem.variants(owner[rows], proposals.take(rows)))
            value, output = self._compile(owner[rows], scopes)(self.no_weights)
            admitted = problem.referee.admits(owner[rows], scopes, output.detach())
            values[rows] = np.where(admitted, value.detach().nan_to_num(-np.inf).numpy(), -np.inf)
        return winners(problem, owner, proposals, -values)

    def _compile(self, owner: np.ndarray, scopes: Scopes) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        """Weights of the free edges -> (objective, output). Scope `i` belongs to the target `owner[i]`."""
        predictor, clean, edges = self.problem.predictor, self.problem.clean, scopes.edges
        # Only a function of some weights is called in a loop.
        placed = predictor.on_device if len(scopes.free.values) else torch.as_tensor
        wanted = placed(self.wanted[owner])

        def agreement(output: Tensor) -> tuple[Tensor, Tensor]:
            return predictor.task.agreement(wanted, output), output

        if not self.beta:
            program = predictor.compile(scopes.variants, scopes.free)
            return lambda weights: agreement(program(weights if len(weights) else None).output)

        relaxed = self.problem.relaxable().relax(predictor, scopes, clean.labels[owner])
        place = clean.edges.find(owner[edges.owner], edges.values)
        shared = edges.where(place >= 0)
        shared_place, clean_mask = (
            placed(np.flatnonzero(place >= 0)),
            placed(self.clean_mask[place[place >= 0]]),
        )
        clean_energy = placed(self.clean_energy[owner])
        shared_only = self.problem.referee.threat.aim == "cosine_shared"

        def evaluate(weights: Tensor) -> tuple[Tensor, Tensor]:
            output, mask = relaxed(weights)
            membership = (
                soft_membership(weights, scopes, predictor) if len(weights) else torch.ones_like(mask)
            )
            mask = mask * membership
            overlap = mask.index_select(0, shared_place)
            if shared_only:
                reference = clean_mask * membership.index_select(0, shared_place)
                energy = shared.total(overlap.square()) * shared.total(reference.square())
            else:
                reference, energy = clean_mask, edges.total(mask * mask) * clean_energy
            cosine = shared.total(overlap * reference) * energy.clamp(min=1e-200).rsqrt()
            return agreement(output)[0] + self.beta * (1 - cosine), output

        return evaluate
