"""GNNExplainer: Ying et al., "GNNExplainer: Generating Explanations for Graph Neural Networks", NeurIPS 2019."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.mask_loss import mask_penalty
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import derive, uniform


class GNNExplainer(Explainer):
    """For each target, Adam fits a mask on each direction of each edge, and the masks are the scores.

    It minimises  cross-entropy + `size` x the masks' sum + `entropy` x their mean entropy.  As in PyG, a
    direction that the first gradient does not reach takes no part and scores 0.
    """

    stochastic = True
    queries = 64

    epochs: int = Field(default=100, ge=1)
    learning_rate: float = Field(default=0.01, gt=0)
    size: float = Field(default=0.005, ge=0)
    entropy: float = Field(default=1.0, ge=0)

    def start(self, predictor: Predictor, scopes: Scopes, seed: int) -> Tensor:
        """The masks' first logits, [edges, 2], from N(0, 2 / nodes)."""
        keys = scopes.edge_targets[:, None], scopes.edges.values[:, None], np.arange(2)
        normal = torch.special.ndtri(torch.from_numpy(uniform(derive(seed, "gnnexplainer"), *keys)))
        nodes = predictor.graph.part_size(scopes.nodes.values[scopes.ends[0]])
        return (normal * torch.from_numpy((2 / nodes) ** 0.5)[:, None]).to(predictor.dtype)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        edges, program = scopes.edges, predictor.compile(scopes.variants, scopes.edges)
        logits = self.start(predictor, scopes, seed).requires_grad_()
        optimiser = torch.optim.Adam([logits], self.learning_rate, fused=True)
        reached = share = torch.zeros_like(logits)
        for epoch in range(self.epochs):
            with torch.enable_grad():
                loss = predictor.task.loss(program(masks=logits.sigmoid()).output, labels).sum()
                loss = loss + mask_penalty(logits, self.size * reached, self.entropy * share)
                (logits.grad,) = torch.autograd.grad(loss, logits)
            if epoch == 0:
                reached = (logits.grad != 0).to(logits)
                share = reached / edges.total(reached.sum(1)).clamp(min=1)[edges.owner, None]
            optimiser.step()
        masks = logits.detach().double().sigmoid() * reached
        return Explanations(scopes, masks.sum(1).numpy() / scopes.directions(predictor.graph))
