"""Hooks that give any PyG model continuous edge weights and message masks."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch_geometric.nn import MessagePassing

from gxbench.engine.calling.flat_model import FlatModel
from gxbench.engine.calling.private_model import message_passing_layers, run
from gxbench.engine.weighting import WeightedArcs, like
from gxbench.support.errors import InputError


class RelaxedModel:
    """Hooks a model. It holds the state of the running call, so each thread needs its own, on its own copy."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self._arcs: WeightedArcs | None = None
        # Layers that aggregate by other means than a reduction, such as a median. Their messages are scaled.
        self._scaled: set[MessagePassing] = set()
        for layer in message_passing_layers(self.model):
            layer.decomposed_layers = 1
            layer.register_forward_pre_hook(self._enter_layer, with_kwargs=True)
            layer.register_propagate_forward_pre_hook(self._note_arcs)
            layer.register_message_forward_hook(self._scale_messages)
            layer.register_aggregate_forward_hook(self._note_reduction)
            layer.register_forward_hook(self._leave_layer)

    def __call__(
        self,
        x: Tensor,
        edge_index: Tensor,
        arguments: Mapping[str, Tensor],
        weights: Tensor | None,
        masks: Tensor | None,
        *,
        guided: bool = False,
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The output, and each message-passing layer's input and output. Weights and masks are per arc."""
        scaled, flat = len(self._scaled), isinstance(self.model, FlatModel)
        self._layers: list[Any] = []
        if weights is not None or masks is not None:
            self._arcs = WeightedArcs(edge_index, None if flat else len(x), weights, masks)
        try:
            with GuidedReLU() if guided else nullcontext(), self._arcs or nullcontext():
                output = run(self.model, x, edge_index, arguments)
        finally:
            layers, self._layers, self._arcs = self._layers, [], None
        if len(self._scaled) > scaled:
            return self(x, edge_index, arguments, weights, masks, guided=guided)
        for varied in (weights, masks):
            if varied is not None and varied.requires_grad and not output.requires_grad:
                output = output + 0 * varied.sum()
        if isinstance(self.model, FlatModel):
            return output, [(rows, rows) for rows in self.model.embeddings(layers)]
        return output, layers

    def _enter_layer(self, layer: MessagePassing, args: tuple, kwargs: dict) -> None:
        self._input = args[0] if args else kwargs.get("x")
        if isinstance(self.model, FlatModel):
            self._input = self.model.edge_type_of((*args, *kwargs.values()))
        if self._arcs is not None:
            for argument in (*args[1:], *kwargs.values()):
                if isinstance(argument, Tensor) and argument.layout == torch.strided:
                    self._arcs.recognise(argument)

    def _leave_layer(self, layer: MessagePassing, args: tuple, output: Any) -> None:
        self._layers.append((self._input, output[0] if isinstance(output, tuple) else output))

    def _note_arcs(self, layer: MessagePassing, inputs: tuple) -> None:
        if (arcs := self._arcs) is None:
            return
        origin = arcs.recognise(inputs[0])
        if origin is None and arcs.masks is not None:
            raise InputError(
                f"edge masks cannot reach {type(layer).__name__}: it gets a sparse matrix or edges that were rebuilt; "
                "pass it edge_index as it is"
            )
        self._origin = None if origin is None else torch.minimum(origin[0], origin[1])

    def _scale_messages(self, layer: MessagePassing, inputs: tuple, messages: Tensor) -> Tensor:
        if (arcs := self._arcs) is None:
            return messages
        self._reductions = arcs.reductions
        for table in (arcs.masks, arcs.weights if layer in self._scaled else None):
            if table is not None and self._origin is not None:
                rows = messages.movedim(layer.node_dim, 0)
                factor = like(table.index_select(0, self._origin), rows).to(rows.dtype)
                messages = (rows * factor).movedim(0, layer.node_dim)
        return messages

    def _note_reduction(self, layer: MessagePassing, inputs: tuple, output: Tensor) -> None:
        if (
            (arcs := self._arcs) is not None
            and arcs.weights is not None
            and arcs.reductions == self._reductions
        ):
            self._scaled.add(layer)


class GuidedReLU(TorchFunctionMode):
    """Catches every spelling of ReLU: the functional ones have no module to hook."""

    RELUS = (torch.relu, torch.relu_, Tensor.relu, Tensor.relu_, nn.functional.relu)

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if function in self.RELUS and result.requires_grad:
            result.register_hook(lambda gradient: gradient.clamp(min=0))
        return result
