"""Gaussian noise on a model's inputs or on its weights."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.predictor import Predictor
from gxbench.randomisation.layers import trainable, with_state
from gxbench.support.seeds import normal_rows

Noise = Literal["inputs", "weights"]


def perturbed(
    predictor: Predictor, noise: Noise, level: float, seed: int, batches: int | None = None
) -> Predictor:
    """Features plus N(0, σ²) with σ = `level` x (max x - min x), or weights times N(1, `level`²).

    Integer features cannot take noise, so there it goes on the weights.
    The labels stay those of `predictor`. `batches` is as for `Predictor.varied`.
    """
    labels = predictor.clean_labels
    if noise == "weights" or predictor.has_categories:
        generator = torch.Generator().manual_seed(seed)
        state = {
            name: values * (1 + level * torch.randn(values.shape, generator=generator, dtype=values.dtype))
            for name, values in trainable(predictor.model).items()
        }
        return predictor.varied(with_state(predictor.model, state), None, labels, batches)
    sigma, width = level * float(predictor.features.spread), predictor.x.shape[1]

    def added(nodes: np.ndarray) -> Tensor:
        return normal_rows(seed, nodes, width).mul_(sigma)

    return predictor.varied(None, added, labels, batches)
