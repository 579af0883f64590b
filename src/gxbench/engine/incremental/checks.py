"""Formulas are a guess from one run on a tiny graph, so they are held to the model itself."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.crops.program import GeneralProgram, Reach
from gxbench.engine.incremental.program import IncrementalModel
from gxbench.engine.program import Program
from gxbench.engine.trials import Trial, agree, rounding
from gxbench.graph.graph import Variants
from gxbench.support.seeds import uniform

_TARGETS = 4
_LENIENCY = 4  # formulas sum in another order, and multiply out what the model does in turn


def programs_pass(model: IncrementalModel, trial: Trial) -> bool:
    """With the trial's flips really made, and as weights."""
    model, (variants, probes) = model.on(trial.general), trial.copies
    clean, free, first_probes, weights = trial.as_weights()
    outputs = (
        model.compile(variants, None, probes)().output,
        model.compile(clean, free, first_probes)(weights).output,
    )
    return all(trial.passed_by(each, _LENIENCY) for each in outputs)


def lanes_pass(model: IncrementalModel, trial: Trial) -> bool:
    variants = trial.variants.take(slice(_TARGETS))
    subgraphs = model.on(trial.general).subgraphs(Variants.clean(variants.targets), variants.flips)
    keep = ~trial.general.graph.has(variants.flips.values)
    return trial.passed_by(subgraphs(np.arange(len(variants)), keep[:, None])[..., 0], _LENIENCY)


class GradientTrial:
    """Some of a trial's scopes with random weights, and the hooked model's outputs and gradients there."""

    def __init__(self, trial: Trial, depth: int, reach: Reach | None) -> None:
        self._general, self._variants = trial.general, trial.variants.take(slice(_TARGETS))
        self._edges = trial.general.scopes(self._variants, depth).edges
        self._weights = torch.from_numpy(uniform(0, self._edges.values)).to(trial.expected)
        probes = trial.general.probes(self._variants.targets)
        self._expected = self._of(
            GeneralProgram(replace(trial.general, reach=reach), self._variants, self._edges, probes)
        )

    def given_by_programs(self, model: IncrementalModel) -> bool:
        return self._agree(*self._of(model.on(self._general).compile(self._variants, self._edges)))

    def given_by_lanes(self, model: IncrementalModel) -> bool:
        subgraphs = model.on(self._general).subgraphs(self._variants, self._edges)
        arguments = np.arange(len(self._variants)), self._weights[:, None].float().numpy()
        return self._agree(
            subgraphs(*arguments)[..., 0], torch.from_numpy(subgraphs.gradients(*arguments, _energy)).T
        )

    def _of(self, program: Program) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            weights = self._weights.clone().requires_grad_()
            output = program(weights).output
            return output.detach(), torch.autograd.grad(_energy(output).sum(), weights)[0][None]

    def _agree(self, output: Tensor, gradient: Tensor) -> bool:
        tolerance = _LENIENCY * rounding(self._general)
        return agree(output, self._expected[0], tolerance) and agree(
            gradient, self._expected[1], 8 * tolerance
        )


def _energy(output: Tensor) -> Tensor:
    return output.square().sum(1)
