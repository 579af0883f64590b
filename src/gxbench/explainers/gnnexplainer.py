"""GNNExplainer: Ying et al., "GNNExplainer: Generating Explanations for Graph Neural Networks", NeurIPS 2019."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.devices import adam
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.mask_loss import mask_penalty
from gxbench.graph.scope import Scopes
from gxbench.support.seeds import derive, uniform


class GNNExplainer(Explainer):
    """For each target, Adam fits a mask on each direction of each edge, and the masks are the scores.

    It minimises  cross-entropy + `size` x the masks' sum + `entropy` x their mean entropy.  As in PyG, a
    direction that the first gradient does not reach takes no part and scores 0.

    Over nodes or features a mask scales x, under  `feature_size` x the masks' mean + `feature_entropy` x their mean
    entropy.
    """

    reads = "output"
    placeless = True
    spaces = ("edges", "nodes", "features")
    stochastic = True
    queries = 64

    epochs: int = Field(default=100, ge=1)
    learning_rate: float = Field(default=0.01, gt=0)
    size: float = Field(default=0.005, ge=0)
    entropy: float = Field(default=1.0, ge=0)
    feature_size: float = Field(default=1.0, ge=0)
    feature_entropy: float = Field(default=0.1, ge=0)

    def start(self, predictor: Predictor, scopes: Scopes, seed: int) -> Tensor:
        """The masks' first logits: [edges, 2] from N(0, 2 / nodes), or else [items, 1] from N(0, 0.01)."""
        sides, spread = 1, np.array([0.1])
        if scopes.space.name == "edges":
            sides, spread = 2, (2 / predictor.graph.part_size(scopes.nodes.values[scopes.ends[0]])) ** 0.5
        keys = scopes.draw_targets[scopes.items.owner, None], scopes.draw_keys[:, None], np.arange(sides)
        normal = torch.special.ndtri(torch.from_numpy(uniform(derive(seed, "gnnexplainer"), *keys)))
        return (normal * torch.from_numpy(spread)[:, None]).to(predictor.dtype)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        items, masked = scopes.items, predictor.masked(scopes)
        logits, labels = map(predictor.on_device, (self.start(predictor, scopes, seed), labels))
        optimiser = adam([logits.requires_grad_()], self.learning_rate)
        reached = size = entropy = torch.zeros_like(logits)
        for epoch in range(self.epochs):
            with torch.enable_grad():
                loss = predictor.task.loss(masked(logits.sigmoid()), labels).sum()
                (logits.grad,) = torch.autograd.grad(loss + mask_penalty(logits, size, entropy), logits)
            if epoch == 0:
                reached = (logits.grad != 0).to(logits)
                counts = items.total(reached.sum(1)).clamp(min=1)
                share = reached / counts.index_select(0, predictor.on_device(items.owner))[:, None]
                size, entropy = self.size * reached, self.entropy * share
                if scopes.space.name != "edges":
                    size, entropy = self.feature_size * share, self.feature_entropy * share
            optimiser.step()
        masks = logits.detach().double().sigmoid() * reached
        return Explanations(scopes, masks.sum(1).cpu().numpy() / scopes.directions(predictor.graph))
