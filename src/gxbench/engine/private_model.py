"""A copy of the user's model that is safe to run on other graphs, and what can be learnt by running it."""

import copy
import inspect
import secrets
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing, Sequential

from gxbench.core.errors import InputError
from gxbench.core.seeds import seeded_globals


def private_copy(model: nn.Module) -> nn.Module:
    """A frozen copy in evaluation mode, without cached graphs or masks left behind by other explainers."""
    # deepcopy refuses activations that a model kept from its last forward pass.
    kept = {
        id(value): value.detach().clone()
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    # Copying PyG's Sequential compiles its forward under a name drawn from Python's global generator. A name
    # that came up before, as under a fixed seed, gives another model's code. So copies of our copy skip that.
    with seeded_globals(secrets.randbits(63)):
        model = copy.deepcopy(model, kept).cpu().eval().requires_grad_(False)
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
    return model


def _do_nothing() -> None:
    pass


def message_passing_layers(model: nn.Module) -> list[MessagePassing]:
    return [module for module in model.modules() if isinstance(module, MessagePassing)]


def accepts(module: nn.Module, argument: str) -> bool:
    return argument in inspect.signature(module.forward).parameters


def run(model: nn.Module, x: Tensor, edge_index: Tensor, arguments: Mapping[str, Tensor]) -> Tensor:
    """The model's output, with one score per node as a column."""
    output = model(x, edge_index, **arguments)
    if not isinstance(output, Tensor):
        raise InputError(f"the model must return a tensor of class scores, not a {type(output).__name__}")
    return output[:, None] if output.dim() == 1 else output


def trace(
    model: nn.Module, x: Tensor, edge_index: Tensor, arguments: Mapping[str, Tensor]
) -> tuple[int, list[MessagePassing]]:
    """The model's depth, and its message-passing layers in the order in which they run.

    The depth is the longest chain of `propagate` calls in the autograd graph. Counting layers would be
    wrong for APPNP and SGC, which propagate K times, and counting calls for parallel branches.
    """
    steps, called = set(), []

    def mark(layer: MessagePassing, inputs: tuple, output: Tensor) -> Tensor:
        # Adding a zero that wants a gradient puts this call into the graph, whatever its inputs were.
        output = output + torch.zeros((), dtype=output.dtype, requires_grad=True)
        steps.add(output.grad_fn)
        return output

    handles = []
    for layer in message_passing_layers(model):
        handles.append(layer.register_propagate_forward_hook(mark))
        handles.append(layer.register_forward_hook(lambda layer, *_: called.append(layer)))
    with torch.enable_grad():
        output = run(model, x, edge_index, arguments)
    for handle in handles:
        handle.remove()
    if steps and output.grad_fn is None:
        raise InputError("the model's output has no gradient: remove detach, argmax or no_grad from forward")

    deepest: dict[object, int] = {}
    pending = [(output.grad_fn, 0)]
    while pending:
        node, depth = pending.pop()
        depth += node in steps
        if node is not None and depth > deepest.get(node, -1):
            deepest[node] = depth
            pending += [(child, depth) for child, _ in node.next_functions]
    return max(deepest.values(), default=0), called
