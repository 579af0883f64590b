"""A model's state as plain arrays, which can be stored without pickle."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import nn

Model = TypeVar("Model", bound=nn.Module)


def weights_of(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in model.state_dict().items()}


def with_weights(model: Model, weights: Mapping[str, np.ndarray]) -> Model:
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return model
