"""A copy of the user's model that is safe to run on other graphs."""

import copy
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MethodType

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing, Sequential

from gxbench.support.seeds import seeded_globals

_PARALLEL = nn.DataParallel, nn.parallel.DistributedDataParallel


def private_copy(model: nn.Module) -> nn.Module:
    """A frozen copy in evaluation mode, without cached graphs or masks left behind by other explainers."""
    kept = {id(value): value.detach().clone() for value in kept_activations(model)}
    # Copying PyG's Sequential compiles its forward under a name drawn from Python's global generator. A name
    # that came up before, as under a fixed seed, gives another model's code. So copies of our copy skip that.
    with seeded_globals(secrets.randbits(63)):
        model = _uncompiled(copy.deepcopy(_unwrapped(model), kept)).cpu()
    for module in model.modules():
        if isinstance(module, Sequential):
            module._set_jittable_template = _do_nothing
    for layer in message_passing_layers(model):
        layer.explain = None
        layer._parameters.pop("_edge_mask", None)
        layer._edge_mask = None
        if getattr(layer, "cached", False):
            layer.cached = False
            for name in [name for name in vars(layer) if name.startswith("_cached_")]:
                setattr(layer, name, None)
    return frozen(model)


def kept_activations(model: nn.Module) -> list[Tensor]:
    """What a model kept from its last forward pass with gradients, which `deepcopy` refuses."""
    kept, pending = [], [value for module in model.modules() for value in vars(module).values()]
    while pending:
        value = pending.pop()
        if type(value) in (list, tuple, dict):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, Tensor) and not value.is_leaf:
            kept.append(value)
    return kept


def frozen(model: nn.Module) -> nn.Module:
    for parameter in model.parameters():
        parameter.requires_grad = False  # `requires_grad_` refuses a lazy parameter
    return model.eval()


def _unwrapped(module: nn.Module) -> nn.Module:
    """Without the wrappers that only change how it is run."""
    inner = module.module if isinstance(module, _PARALLEL) else module._modules.get("_orig_mod")
    return module if inner is None else _unwrapped(inner)


def _uncompiled(module: nn.Module) -> nn.Module:
    """Compiled code would be compiled again for each size of graph, and it skips hooks."""
    if isinstance(module, torch.jit.ScriptModule):
        return module
    if eager := getattr(module.forward, "_torchdynamo_orig_callable", None):
        module.forward = MethodType(getattr(eager, "__func__", eager), module)  # type: ignore[method-assign]
    for name, child in module._modules.items():
        if child is not None:
            module._modules[name] = _uncompiled(_unwrapped(child))
    return module


def _do_nothing() -> None:
    pass


def message_passing_layers(model: nn.Module) -> list[MessagePassing]:
    return [module for module in model.modules() if isinstance(module, MessagePassing)]


def layer_names(model: nn.Module) -> str:
    """The classes of its graph layers, or if there are none, of its other layers."""
    kinds = [type(module) for module in model.modules()]
    graph_layers = [
        kind for kind in kinds if issubclass(kind, MessagePassing) or ".nn.conv." in kind.__module__
    ]
    return ", ".join(dict.fromkeys(kind.__name__ for kind in graph_layers or kinds[1:] or kinds))


def lazy_parameters(model: nn.Module) -> list[Tensor]:
    return [each for each in model.parameters() if nn.parameter.is_lazy(each)]


@contextmanager
def unfrozen(model: nn.Module) -> Iterator[None]:
    """While the model's parameters want gradients."""
    parameters = [each for each in model.parameters() if each.is_floating_point()]
    try:
        for parameter in parameters:
            parameter.requires_grad = True
        yield
    finally:
        for parameter in parameters:
            parameter.requires_grad = False


def run(model: nn.Module, x: Tensor, edge_index: Tensor, arguments: Mapping[str, Tensor]) -> Tensor:
    return as_scores(model(x, edge_index, **arguments))


def as_scores(output: Tensor) -> Tensor:
    """With one score per node as a column."""
    return widened(output.unsqueeze(1) if output.dim() == 1 else output)


def widened(values: Tensor) -> Tensor:
    """In at least single precision, since NumPy and the kernels have no other."""
    return values.float() if values.dtype in (torch.float16, torch.bfloat16) else values
