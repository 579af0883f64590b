"""A model's layers in the order in which they run, and fresh parameters for them."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import HeteroConv, MessagePassing

from gxbench.engine.calling.called_model import CalledModel
from gxbench.engine.calling.private_model import run
from gxbench.engine.predictor import Predictor
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive, seeded_globals

State = dict[str, Tensor]


class Layer(NamedTuple):
    """A message-passing module with all that it holds, or the own parameters of any other module."""

    name: str
    parameters: list[str]
    buffers: list[str]


def find_layers(predictor: Predictor) -> list[Layer]:
    """From the input to the output. Layers that the output does not depend on are left out."""
    model = copy.deepcopy(predictor.model)
    # Gradients arrive in the reverse order of first use, however the modules were declared or called.
    arrived: list[str] = []
    for name, parameter in trainable(model).items():
        parameter.requires_grad_().register_hook(lambda _, name=name: arrived.append(name))
    with torch.enable_grad():
        output = run(model, predictor.excerpt.x, *predictor.excerpt.edited())
        if output.requires_grad:
            output.sum().backward()
    if not arrived:
        raise InputError("the model has no parameters to randomise")

    blocks = [
        name for name, module in model.named_modules() if isinstance(module, MessagePassing | HeteroConv)
    ]

    user_model, wrapper = (model.model, "model.") if isinstance(model, CalledModel) else (model, "")

    def owner(name: str) -> str:
        return next((block for block in blocks if not block or name.startswith(f"{block}.")), _parent(name))

    return [
        Layer(
            f"{layer}.".removeprefix(wrapper)[:-1] or type(user_model).__name__,
            [name for name in trainable(model) if owner(name) == layer],
            [name for name, _ in model.named_buffers() if owner(name) == layer],
        )
        for layer in dict.fromkeys(owner(name) for name in reversed(arrived))
    ]


def fresh_states(model: nn.Module, layers: list[Layer], seed: int) -> list[State]:
    """For each layer, what `reset_parameters` gives it.

    A parameter that starts from a fixed value, as most biases do, also gets U(-1, 1) / sqrt(fan-in):
    otherwise one that training left there would not change.
    """
    first, second = (_reset(model, derive(seed, "reset", draw)) for draw in range(2))
    generator = torch.Generator().manual_seed(derive(seed, "fixed starts"))
    states = []
    for layer in layers:
        state = {name: first[name] for name in (*layer.parameters, *layer.buffers) if name in first}
        for name in layer.parameters:
            if name not in state or state[name].isnan().any():
                raise InputError(
                    f"layer {layer.name} cannot be re-initialised: no reset_parameters() sets {name}"
                )
        fan_in = max(1, *(torch.atleast_1d(state[name]).shape[-1] for name in layer.parameters))
        for name in layer.parameters:
            if torch.equal(first[name], second[name]):
                draws = torch.empty_like(first[name]).uniform_(-1, 1, generator=generator)
                state[name] = first[name] + draws / fan_in**0.5
        states.append(state)
    return states


def with_state(model: nn.Module, state: Mapping[str, Tensor]) -> nn.Module:
    """A copy of `model` in which these parameters and buffers are replaced."""
    model = copy.deepcopy(model)
    tensors = _tensors(model)
    with torch.no_grad():
        for name, values in state.items():
            tensors[name].copy_(values)
    return model


def _reset(model: nn.Module, seed: int) -> State:
    """The state after every module's reset. A parameter that none of them sets is NaN."""
    model = with_state(model, dict.fromkeys(trainable(model), torch.tensor(torch.nan)))
    with seeded_globals(seed), torch.no_grad():
        # Children first, since a parent may initialise them its own way.
        for name, module in reversed(list(model.named_modules())):
            reset = getattr(module, "reset_parameters", None) or getattr(module, "_reset_parameters", None)
            try:
                if reset is not None:
                    reset()
            except Exception as error:
                reason = (str(error) or type(error).__name__).splitlines()[0]
                raise InputError(
                    f"layer {name or type(model).__name__} cannot be re-initialised: {reason}"
                ) from error
    return {name: tensor.detach() for name, tensor in _tensors(model).items()}


def trainable(model: nn.Module) -> State:
    """The parameters that can take a gradient, frozen or not."""
    return {
        name: parameter
        for name, parameter in model.named_parameters()
        if not nn.parameter.is_lazy(parameter) and parameter.is_floating_point()
    }


def _tensors(model: nn.Module) -> State:
    return trainable(model) | dict(model.named_buffers())


def _parent(name: str) -> str:
    return name.rpartition(".")[0]
