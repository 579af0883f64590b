"""The attack of the GXAttack paper's released code, over all pairs of nodes, on a 2-layer PyG `GCN`.

Its explanation term has no gradient, so only the confidence in the predicted label is raised. Its entropy term, a mean
over all n² entries with weight 5e-4, and its floor of 1e-7 under each probability are left out.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import GCN


@dataclass(frozen=True)
class AllPairs:
    """With `per_direction`, as in that code, each direction of a pair has a probability, and the budget covers both."""

    model: GCN
    data: Data
    per_direction: bool
    budget: float
    step_size: float
    steps: int

    def probabilities(self, target: int) -> Tensor:
        """Entry [v, u] is the probability of flipping the arc from u to v."""
        source, sink = self.data.edge_index
        label = int(self.model(self.data.x, self.data.edge_index)[target].argmax())
        flips = torch.zeros(self.data.num_nodes, self.data.num_nodes)
        for _ in range(self.steps):
            # In place, since passes over the n² entries take most of the time. For the step they are edge weights.
            flips[sink, source] = 1 - flips[sink, source]
            left, right = self._gradient(flips, target, label)
            if not self.per_direction:
                left, right = torch.cat([left, right], 1), torch.cat([right, left], 1)
            flips.addmm_(left, right.T, alpha=self.step_size)
            flips[sink, source] = 1 - flips[sink, source]
            _project(flips.fill_diagonal_(0), self.budget * (1 if self.per_direction else 2))
        return flips

    def _gradient(self, weights: Tensor, target: int, label: int) -> tuple[Tensor, Tensor]:
        """Of the label's log-probability, as `left @ right.T`: the weights enter only through three thin tensors."""
        first, second = self.model.convs
        degree, incoming = weights.sum(1).requires_grad_(), weights[target].clone().requires_grad_()
        scale = (1 + degree).rsqrt()[:, None]
        sent = scale * self.data.x
        received = weights @ sent
        hidden = (first.lin(scale * (sent + received)) + first.bias).relu()
        onward = scale * second.lin(hidden)
        logits = scale[target] * (onward[target] + incoming @ onward) + second.bias
        by_degree, by_incoming, by_received = torch.autograd.grad(
            logits.log_softmax(0)[label], (degree, incoming, received)
        )
        at_target = (torch.arange(len(weights)) == target).to(weights)
        left = torch.column_stack([by_received, by_degree, at_target])
        return left, torch.column_stack([sent.detach(), torch.ones_like(at_target), by_incoming])


def first_draw(
    probabilities: Tensor, generator: np.random.Generator, samples: int, fewest: int, most: int
) -> np.ndarray:
    """Rows (u, v) of the first draw with `fewest` to `most` flips, or else the last. Only arcs with u < v are drawn."""
    upward = probabilities.T.triu(1).numpy()
    pairs = np.argwhere(upward > 0)
    # A pair is drawn if a Poisson process of this rate hits it, so a draw costs its flips and not n².
    ends = np.cumsum(-np.log1p(-upward[tuple(pairs.T)].astype(float).clip(max=1 - 1e-9)))
    total = ends[-1] if len(ends) else 0
    for _ in range(samples):
        drawn = np.unique(np.searchsorted(ends, generator.uniform(0, total, generator.poisson(total))))
        if fewest <= len(drawn) <= most:
            break
    return pairs[drawn]


def _project(values: Tensor, budget: float) -> None:
    """To the nearest point of [0, 1]^n whose sum is within the budget, by Newton's steps on a common shift."""
    values.clamp_(min=0)
    while values.sum() > budget and (excess := float(values.clamp(max=1).sum()) - budget) > 1e-3:
        values.sub_(excess / float(values.sign().sum())).clamp_(min=0)
    values.clamp_(max=1)
