"""What the two attacks of Li et al., "Graph Neural Network Explanations are Fragile" (ICML 2024), share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from gxbench.attacks.common.base import Attack, Problem
from gxbench.attacks.common.pairs import draw_pairs
from gxbench.attacks.common.queries import best_of
from gxbench.core.ragged import Ragged
from gxbench.engine.devices import adam
from gxbench.explainers.common.mask_loss import mask_penalty
from gxbench.support.seeds import derive, uniform


class MaskAttack(Attack):
    """Rank deletions and additions by two learned masks, then try each way of splitting the budget between them.

    The deletion mask covers the scope's edges outside the top set and minimises `objective`. The addition mask
    covers up to `candidates` non-edges among the scope's nodes and maximises it. Neither needs the explainer's
    gradients.
    """

    epochs: int = Field(default=30, ge=1)
    learning_rate: float = Field(default=0.01, gt=0)
    size: float = Field(default=0.0, ge=0)
    entropy: float = Field(default=0.0, ge=0)
    candidates: int = Field(default=512, ge=1, le=100_000)

    @abstractmethod
    def objective(self, loss: Callable[[float], Tensor]) -> Tensor:
        """In terms of GNNExplainer's `loss(c)`, with the clean top set's masks held at c."""

    def propose(self, problem: Problem) -> Ragged:
        return self.propose_at(problem, [problem.budget])[0]

    def propose_at(self, problem: Problem, budgets: Sequence[np.ndarray]) -> list[Ragged]:
        clean, nodes = problem.clean, problem.clean.explanations.scopes.nodes
        tries = np.minimum(self.candidates, 4 * nodes.sizes**2)
        additions = draw_pairs(problem, nodes, nodes, tries, derive(problem.seed, "additions"), new_only=True)
        others = clean.edges.where(~clean.top_edges.holds(clean.edges))
        deletion_scores = self._learn(problem, others, adding=False)
        allowed = problem.referee.permits(others.owner, others.values)
        deletions = others.where(allowed)
        deletion_rank = deletions.rank(-deletion_scores[allowed])
        addition_rank = additions.rank(-self._learn(problem, additions, adding=True))

        def split(budget: np.ndarray, added: int) -> Ragged:
            taken = np.minimum(added, budget)
            removed = deletions.where(deletion_rank < (budget - taken)[deletions.owner])
            return additions.where(addition_rank < taken[additions.owner]).union(removed)

        return [
            best_of(problem.with_budget(budget), [split(budget, added) for added in range(budget.max() + 1)])[
                0
            ]
            for budget in budgets
        ]

    def _learn(self, problem: Problem, learned: Ragged, *, adding: bool) -> np.ndarray:
        """The logits of the mask over `learned`."""
        predictor, clean, dtype = problem.predictor, problem.clean, problem.clean.output.dtype
        if not len(learned.values):
            return np.empty(0)
        free = learned.union(clean.top_edges)
        program = predictor.compile(clean.explanations.scopes.variants, free)
        place = predictor.on_device(learned.find(free.owner, free.values))
        draws = uniform(derive(problem.seed, "mask"), problem.targets[learned.owner], learned.values)
        logits = predictor.on_device(0.02 * draws - 0.01).to(dtype).requires_grad_()
        share = predictor.on_device(1 / learned.sizes[learned.owner]).to(dtype)
        labels = predictor.on_device(clean.labels)

        def loss(top_mask: float) -> Tensor:
            values = logits.sigmoid().index_select(0, place.clamp(min=0))
            # A non-edge needs a weight: a message mask of 0 would still count in its ends' degrees.
            weights = torch.where(place >= 0, values, 1) if adding else None
            masks = torch.where(place >= 0, 1 if adding else values, top_mask).to(dtype)
            output = program(weights, masks[:, None].expand(-1, 2)).output
            return predictor.task.loss(output, labels).sum() + mask_penalty(
                logits, self.size, self.entropy * share
            )

        optimiser = adam([logits], self.learning_rate, maximize=adding)
        for _ in range(self.epochs):
            with torch.enable_grad():
                (logits.grad,) = torch.autograd.grad(self.objective(loss), logits)
            optimiser.step()
        return logits.detach().nan_to_num().cpu().numpy()
