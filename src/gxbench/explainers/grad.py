"""Grad: Simonyan et al., "Deep Inside Convolutional Networks", 2013."""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import RelaxableExplainer, Relaxation
from gxbench.explainers.common.differences import leave_one_out
from gxbench.explainers.common.gradients import gradient
from gxbench.graph.scope import Scopes


class Grad(RelaxableExplainer):
    """d score / d edge weight, d node weight or d feature."""

    reads = "output"
    placeless = True
    spaces = ("edges", "nodes", "features")

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        if not predictor.relaxes and scopes.space.name != "features":
            return leave_one_out(predictor, scopes, labels)
        return gradient(predictor, scopes, labels)

    def relax(self, predictor: Predictor, scopes: Scopes, labels: Tensor) -> Relaxation:
        if not len(scopes.free.values):
            importance = torch.from_numpy(self.ranked(predictor, scopes, labels, 0).importance)
            return lambda _: (predictor.output(scopes.variants), importance)

        # Every scope edge needs a gradient, also those whose weight stays 1.
        varied = scopes.edges.union(scopes.free)
        program = predictor.compile(scopes.variants, varied, twice=True)
        free_place = predictor.on_device(scopes.free.find(varied.owner, varied.values) + 1)
        scope_place = predictor.on_device(np.flatnonzero(scopes.edges.holds(varied)))
        directions, labels = (
            predictor.on_device(scopes.directions(predictor.graph)),
            predictor.on_device(labels),
        )

        def relaxed(weights: Tensor) -> tuple[Tensor, Tensor]:
            weights = torch.cat([weights.new_ones(1), weights]).index_select(0, free_place).requires_grad_()
            output = program(weights).output
            score = predictor.task.score(output, labels).sum()
            (gradient,) = torch.autograd.grad(score, weights, create_graph=True)
            scores = gradient.index_select(0, scope_place).double() / directions
            return output, scores.abs() if self.rank_by == "magnitude" else scores

        return relaxed
