"""What one watched run shows of a model: how far and which way it passes messages, and what else it does."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import to_edge_index

from gxbench.engine.calling.private_model import message_passing_layers, run
from gxbench.engine.crops.program import GeneralModel
from gxbench.engine.tracking import FOLLOWED, ArcTracker
from gxbench.graph.graph import Flow
from gxbench.support.errors import InputError

# Messages over more hops than this follow edges that the model does not derive from the graph's.
_LONGEST_SHORTCUT = 8
_READING = {"item", "tolist", "numpy", "__array__", "__bool__", "__int__", "__float__", "__index__"}


class Trace(NamedTuple):
    output: Tensor
    depth: int
    flow: Flow
    layers: list[str]  # the message-passing layers' names, in the order in which they run
    outside: set[str]  # the tensor functions that it calls outside those layers
    reads_edges: bool  # outside them, it computes something from the edges
    ignores_edges: bool  # no message was seen to follow one of the graph's edges


def trace(general: GeneralModel) -> Trace:
    """The depth is the longest chain of `propagate` calls in the autograd graph, each with the hops that it spans.

    Counting layers would be wrong for APPNP and SGC, which propagate K times, and counting calls for parallel
    branches. Few of the graph's nodes may have edges, since all distances between those are computed.
    """
    edge_index, arguments = general.edited()
    watcher = _Watcher(edge_index, None if general.graph.schema else len(general.x))
    with watcher.hooked(general.model), torch.enable_grad(), watcher:
        output = run(general.model, general.x, edge_index, arguments)
    if watcher.steps and output.grad_fn is None:
        raise InputError("the model's output has no gradient: remove detach, argmax or no_grad from forward")

    distances, spans, along, against = _Distances(edge_index.numpy()), {}, False, False
    for step, ends in watcher.steps.items():
        spans[step], forward, backward = distances.spanned(ends.numpy())
        along, against = along or forward, against or backward
    deepest: dict[object, int] = {}
    pending = [(output.grad_fn, 0)]
    while pending:
        node, depth = pending.pop()
        depth += spans.get(node, 0)
        if node is not None and depth > deepest.get(node, -1):
            deepest[node] = depth
            pending += [(child, depth) for child, _ in node.next_functions]
    names = {module: name for name, module in general.model.named_modules()}
    return Trace(
        output.detach(),
        max(deepest.values(), default=0),
        ("both" if along else "backward") if against else "forward",
        [names[layer] for layer in watcher.called],
        watcher.outside,
        watcher.reads_edges,
        not watcher.follows_edges and not watcher.reads_edges,
    )


class _Watcher(ArcTracker):
    def __init__(self, edge_index: Tensor, nodes: int | None) -> None:
        super().__init__(edge_index, nodes)
        self.steps: dict[
            object, Tensor
        ] = {}  # by the autograd node of a `propagate` call: senders and receivers
        self.called: list[nn.Module] = []
        self.outside: set[str] = set()
        self.reads_edges, self.follows_edges, self._inside = False, False, 0

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result, name = (
            super().__torch_function__(function, types, args, kwargs),
            getattr(function, "__name__", ""),
        )
        if not self._inside and (name in _READING or _holds_a_tensor(result)) and not name.startswith("new_"):
            self.outside.add(name)
            if name not in FOLLOWED:
                self.reads_edges |= any(
                    self.origin(each) is not None for each in (*args, *(kwargs or {}).values())
                )
        return result

    @contextmanager
    def hooked(self, model: nn.Module) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer in message_passing_layers(model):
                hooks.enter_context(layer.register_forward_pre_hook(self._enter))
                hooks.enter_context(layer.register_propagate_forward_hook(self._mark))
                hooks.enter_context(layer.register_forward_hook(self._leave, prepend=True))
            yield

    def _enter(self, layer: MessagePassing, inputs: tuple) -> None:
        self._inside += 1

    def _leave(self, layer: MessagePassing, inputs: tuple, output: Any) -> None:
        self._inside -= 1
        self.called.append(layer)

    def _mark(self, layer: MessagePassing, inputs: tuple, output: Tensor) -> Tensor:
        edges = inputs[0]
        self.follows_edges |= self.origin(edges) is not None
        if self.nodes is None:
            origin = self.recognise(edges)
            origin = self.edge_index[:, :0] if origin is None else origin[:, (origin < self.none).all(0)]
            ends = self.edge_index.flatten()[origin]
        else:
            dense = torch.is_tensor(edges) and edges.layout == torch.strided
            ends = edges.detach().as_subclass(Tensor) if dense else to_edge_index(edges)[0].flip(0)
        # Adding a zero that wants a gradient puts this call into the graph, whatever its inputs were.
        output = output + torch.zeros((), dtype=output.dtype, requires_grad=True)
        self.steps[output.grad_fn] = ends if layer.flow == "source_to_target" else ends.flip(0)
        return output


def _holds_a_tensor(result: Any) -> bool:
    return any(map(torch.is_tensor, result if isinstance(result, tuple | list) else [result]))


class _Distances:
    """Between the nodes that have edges."""

    def __init__(self, edge_index: np.ndarray) -> None:
        self.nodes, ends = np.unique(edge_index, return_inverse=True)
        arcs = np.zeros((len(self.nodes),) * 2)
        arcs[tuple(ends.reshape(2, -1))] = 1
        self.along, self.either_way = (
            sparse.csgraph.shortest_path(arcs, "FW", directed) if len(arcs) else arcs
            for directed in (True, False)
        )

    def spanned(self, ends: np.ndarray) -> tuple[int, bool, bool]:
        """The most hops that these messages span, and whether some need arcs forward, and some backward."""
        sender, receiver = np.searchsorted(self.nodes, ends[:, np.isin(ends, self.nodes).all(0)])
        hops = self.either_way[sender, receiver]
        span = hops.max(initial=1) if hops.max(initial=1) <= _LONGEST_SHORTCUT else 1
        sender, receiver = sender[hops <= span], receiver[hops <= span]
        return (
            int(span),
            bool((self.along[receiver, sender] > span).any()),
            bool((self.along[sender, receiver] > span).any()),
        )
