"""GXAttack over all node pairs in plain autograd, written from the paper. It shares no code with the product."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity
from torch_geometric.data import Data
from torch_geometric.nn import GCN


class DenseSystem:
    """A 2-layer PyG GCN and a fitted PGExplainer's MLP, both reading a weighted adjacency matrix."""

    def __init__(self, model: GCN, mlp: nn.Module, data: Data, dtype: torch.dtype = torch.float32) -> None:
        self.x = data.x.to(dtype)
        self.convs = [
            (conv.lin.weight.detach().to(dtype), conv.bias.detach().to(dtype)) for conv in model.convs
        ]
        self.mlp = {name: value.to(dtype) for name, value in mlp.state_dict().items()}
        self.adjacency = torch.zeros(data.num_nodes, data.num_nodes, dtype=dtype)
        self.adjacency[data.edge_index[0], data.edge_index[1]] = 1

    def evaluate(self, flips: Tensor, target: int) -> tuple[Tensor, Tensor, Tensor]:
        """The target's logits, each pair's scope membership, and each pair's logit. `flips` is upper triangular."""
        weights = self.adjacency + (flips + flips.T) * (1 - 2 * self.adjacency)
        scale = (1 + weights.sum(1))[:, None] ** -0.5
        z = self.x
        for index, (matrix, bias) in enumerate(self.convs):
            sent = scale * ((z.relu() if index else z) @ matrix.T)
            z = scale * (sent + weights @ sent) + bias
        first, second, third = z @ self.mlp["first"]
        hidden = (first + third[target] + self.mlp["first_bias"]).unsqueeze(1) + second.unsqueeze(0)
        scores = hidden.relu() @ self.mlp["second"] + self.mlp["second_bias"]
        walks = weights[target] + weights[target] @ weights + (torch.arange(len(z)) == target)
        reach = walks.clamp(max=1)
        return z[target], weights * reach[:, None] * reach[None, :], (scores + scores.T) / 2

    def objective(self, target: int, beta: float) -> Callable[[Tensor], Tensor]:
        def prediction_and_mask(flips: Tensor) -> tuple[Tensor, Tensor]:
            logits, membership, scores = self.evaluate(flips, target)
            return logits, (membership * scores.double().sigmoid()).flatten()

        clean_logits, clean_mask = prediction_and_mask(torch.zeros_like(self.adjacency))

        def objective(flips: Tensor) -> Tensor:
            logits, mask = prediction_and_mask(flips)
            distance = 1 - cosine_similarity(mask, clean_mask, dim=0, eps=1e-100)
            return (clean_logits.softmax(0) * logits.log_softmax(0)).sum() + beta * distance

        return objective

    def ascend(
        self,
        target: int,
        budget: int,
        generator: torch.Generator,
        beta: float = 0.1,
        steps: int = 100,
        step_size: float = 0.1,
    ) -> Tensor:
        """Algorithm 1 up to the sampling: the probability of flipping each pair."""
        objective = self.objective(target, beta)
        flips = project(0.05 * torch.rand(self.adjacency.shape, generator=generator).triu(1), budget)
        for _ in range(steps):
            (gradient,) = torch.autograd.grad(objective(flips.requires_grad_()), flips)
            flips = project(flips.detach() + step_size * gradient.triu(1), budget)
        return flips

    def attacked_cosine(self, target: int, budget: int, seed: int, samples: int = 10) -> float:
        """The cosine of the top sets after the best admissible sample."""
        generator = torch.Generator().manual_seed(seed)
        probabilities, objective = self.ascend(target, budget, generator), self.objective(target, 0.1)
        label, clean = self.ranking(torch.zeros_like(probabilities), target)
        k = math.ceil(len(clean) / 4)
        best, cosine = -math.inf, 1.0
        for _ in range(samples):
            flips = torch.bernoulli(probabilities, generator=generator)
            new_label, ranking = self.ranking(flips, target)
            if flips.sum() <= budget and new_label == label and len(ranking) >= k and objective(flips) > best:
                best, cosine = float(objective(flips)), len(set(clean[:k]) & set(ranking[:k])) / k
        return cosine

    def ranking(self, flips: Tensor, target: int) -> tuple[int, list[tuple[int, ...]]]:
        logits, membership, scores = self.evaluate(flips, target)
        pairs = membership.triu(1).nonzero()
        order = scores[pairs[:, 0], pairs[:, 1]].argsort(descending=True)
        return int(logits.argmax()), [tuple(pair) for pair in pairs[order].tolist()]


def project(values: Tensor, budget: float) -> Tensor:
    if values.clamp(0, 1).sum() <= budget:
        return values.clamp(0, 1)
    low, high = 0.0, values.max().item()
    for _ in range(20):
        shift = (low + high) / 2
        if (values - shift).clamp(0, 1).sum() > budget:
            low = shift
        else:
            high = shift
    return (values - high).clamp(0, 1)
