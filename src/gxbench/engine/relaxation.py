"""Hooks that give any PyG model continuous edge weights and message masks."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch_geometric.nn import GATConv, GATv2Conv, MessagePassing, TransformerConv
from torch_geometric.utils import degree, scatter

from gxbench.engine.arcs import Arcs
from gxbench.engine.flat_model import FlatModel
from gxbench.engine.private_model import accepts, message_passing_layers, run


class RelaxedModel:
    """Hooks a model. It holds the state of the running call, so each thread needs its own, on its own copy."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self._takes_weights = {}
        for layer in message_passing_layers(self.model):
            # These normalise by the weights they are given, which scaling their messages would miss.
            self._takes_weights[layer] = accepts(layer, "edge_weight") and layer.aggr in ("add", "sum")
            layer.decomposed_layers = 1
            layer.register_forward_pre_hook(self._enter_layer, with_kwargs=True)
            layer.register_propagate_forward_pre_hook(self._note_arcs)
            layer.register_message_forward_hook(self._scale_messages)
            layer.register_forward_hook(self._leave_layer)
        self._improved = {layer for layer in self._takes_weights if getattr(layer, "improved", False)}
        self._counts_degrees = any(
            not type(module).__module__.startswith(("torch.", "torch_geometric."))
            for module in self.model.modules()
        )

    def __call__(
        self,
        x: Tensor,
        arcs: Arcs,
        arguments: Mapping[str, Tensor],
        weights: Tensor | None,
        masks: Tensor | None,
        *,
        guided: bool = False,
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The output, and each message-passing layer's input and output. Weights and masks are per arc."""
        self._arcs, self._weights, self._masks = arcs, weights, masks
        self._layers: list[Any] = []
        weigh_degrees = weights is not None and self._counts_degrees
        with (
            _GuidedReLU() if guided else nullcontext(),
            _WeightedDegree(arcs.edge_index, weights) if weigh_degrees else nullcontext(),
        ):
            output = run(self.model, x, arcs.edge_index, arguments)
        layers, self._layers, self._weights, self._masks = self._layers, [], None, None
        if isinstance(self.model, FlatModel):
            return output, [(rows, rows) for rows in self.model.embeddings(layers)]
        return output, layers

    def _enter_layer(self, layer: MessagePassing, args: tuple, kwargs: dict) -> tuple[tuple, dict]:
        self._input = args[0] if args else kwargs.get("x")
        if isinstance(self.model, FlatModel):
            self._input = self._arcs = self.model.arcs_of((*args, *kwargs.values()))
        if not self._takes_weights[layer]:
            return args, kwargs
        call = inspect.signature(layer.forward).bind(*args, **kwargs)
        given = call.arguments.get("edge_weight")
        if layer in self._improved:
            # GCNConv's heavier self-loops only take effect when it is given weights.
            layer.improved = given is not None
        if self._weights is not None:
            weights = self._arcs.align(self._weights, call.arguments.get("edge_index", self._arcs.edge_index))
            call.arguments["edge_weight"] = weights if given is None else given * weights.view_as(given)
        return call.args, call.kwargs

    def _leave_layer(self, layer: MessagePassing, args: tuple, output: Any) -> None:
        self._layers.append((self._input, output[0] if isinstance(output, tuple) else output))

    def _note_arcs(self, layer: MessagePassing, inputs: tuple) -> None:
        self._used = inputs[0]

    def _scale_messages(self, layer: MessagePassing, inputs: tuple, messages: Tensor) -> Tensor:
        messages = messages.movedim(layer.node_dim, 0)
        if self._masks is not None:
            messages = messages * _like(self._arcs.align(self._masks, self._used), messages)
        if self._weights is not None and not self._takes_weights[layer]:
            weights = self._arcs.align(self._weights, self._used)
            sinks = self._used[1 if layer.flow == "source_to_target" else 0]
            messages = _weigh(layer, inputs[0], messages, weights, sinks, self._arcs.num_nodes)
        return messages.movedim(0, layer.node_dim)


def _like(factor: Tensor, messages: Tensor) -> Tensor:
    return factor.view(*factor.shape, *[1] * (messages.dim() - factor.dim()))


def _weigh(
    layer: MessagePassing, arguments: dict, messages: Tensor, weights: Tensor, sinks: Tensor, nodes: int
) -> Tensor:
    """Messages whose aggregate is as if arcs of weight 0 were absent."""

    def per_sink(values: Tensor, reduce: str = "sum") -> Tensor:
        return scatter(values, sinks, 0, nodes, reduce).index_select(0, sinks)

    # Where a node's weights sum to under 1 its aggregate fades out, since with no arcs it is 0.
    if isinstance(layer, GATConv | GATv2Conv | TransformerConv) or getattr(layer, "softmax_attention", False):
        attention = layer._alpha if isinstance(layer, TransformerConv) else arguments["alpha"]
        share = per_sink(attention * weights[:, None]).clamp(min=1e-12)
        return messages * _like((weights * per_sink(weights).clamp(max=1))[:, None] / share, messages)
    if layer.aggr == "mean":
        weights = weights * per_sink(torch.ones_like(weights)) / per_sink(weights).clamp(min=1)
    elif layer.aggr in ("max", "min"):
        loser = per_sink(messages, "min" if layer.aggr == "max" else "max")
        return loser.lerp(messages, _like(weights, messages)) * _like(
            per_sink(weights).clamp(max=1), messages
        )
    return messages * _like(weights, messages)


class _GuidedReLU(TorchFunctionMode):
    """Catches every spelling of ReLU: the functional ones have no module to hook."""

    RELUS = (torch.relu, torch.relu_, Tensor.relu, Tensor.relu_, nn.functional.relu)

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if function in self.RELUS and result.requires_grad:
            result.register_hook(lambda gradient: gradient.clamp(min=0))
        return result


class _WeightedDegree(TorchFunctionMode):
    """Makes PyG's `degree`, by which hand-written layers normalise, sum the weights instead of ones."""

    def __init__(self, edge_index: Tensor, weights: Any) -> None:
        super().__init__()
        self.edge_index, self.weights = edge_index, weights

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        # Mean aggregation scatters ones too, but `_weigh` has already allowed for that count.
        if function is Tensor.scatter_add_ and sys._getframe(1).f_code is degree.__code__:
            counts, dim, index, ones = args
            arcs = len(self.weights)
            if ones.is_floating_point() and any(torch.equal(index[:arcs], side) for side in self.edge_index):
                return counts.scatter_add_(dim, index, torch.cat([self.weights.to(ones), ones[arcs:]]))
        return function(*args, **(kwargs or {}))
