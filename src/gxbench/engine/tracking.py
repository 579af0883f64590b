"""Which of the graph's arcs each index stands for, whatever a model does to `edge_index`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch_geometric.utils import to_edge_index

# What is done to the indices is done to their origins.
_PICKING = {
    *(
        "__getitem__",
        "index_select",
        "gather",
        "masked_select",
        "narrow",
        "select",
        "repeat",
        "repeat_interleave",
    ),
    *("unbind", "chunk", "split", "flip", "flipud", "roll", "t", "__get__", "transpose", "permute"),
}
_RESHAPING = {"view", "view_as", "reshape", "flatten", "squeeze", "unsqueeze"}
# Each entry keeps its origin.
_ENTRYWISE = {
    *("clone", "contiguous", "detach", "to", "long", "int", "cpu", "expand", "expand_as", "broadcast_to"),
    *("add", "add_", "__radd__", "sub", "sub_", "mul", "mul_", "__rmul__"),
}
_JOINING = {"cat", "concat", "concatenate", "hstack", "stack", "vstack"}
_OF_A_MATRIX = {"indices", "_indices", "col_indices", "row_indices"}
_CONVERTING = {"coalesce", "to_sparse_coo", "to_sparse_csr", "to_sparse_csc"}
FOLLOWED = _PICKING | _RESHAPING | _ENTRYWISE | _JOINING | _OF_A_MATRIX


class ArcTracker(TorchFunctionMode):
    """Follows `edge_index` through one call of a model, as it is sliced, flipped, renumbered or joined to more.

    An entry's *origin* is its place in `edge_index.flatten()`, or `none` if the model made it up, as it does
    self-loops. Arcs that reach a layer by a way that is not followed are looked up by their ends, provided that
    `nodes`, their number, is given: in a heterogeneous graph, layers number the nodes in their own ways.
    """

    def __init__(self, edge_index: Tensor, nodes: int | None) -> None:
        super().__init__()
        self.edge_index, self.nodes, self.none = edge_index, nodes, edge_index.numel()
        # Holding on to each tensor keeps its id from being used again.
        self._origins: dict[int, tuple[Tensor, Tensor]] = {}
        self._matrices: dict[int, tuple[Tensor, Tensor]] = {}  # each with the indices that it was made of
        self._note(edge_index, torch.arange(self.none, device=edge_index.device).view(edge_index.shape))

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        if name in FOLLOWED and args and _holds_indices(result):
            self._follow(name, function, args, kwargs or {}, result)
        elif name == "sparse_coo_tensor" and args and self.origin(args[0]) is not None:
            self._matrices[id(result)] = result, args[0]
        elif name in _CONVERTING and id(args[0]) in self._matrices:
            self._matrices[id(result)] = result, self._matrices[id(args[0])][1]
        return result

    def origin(self, indices: Any) -> Tensor | None:
        entry = self._origins.get(id(indices))
        return None if entry is None else entry[1]

    def per_origin(self, per_arc: Tensor) -> Tensor:
        """A table in which to look up origins. What the model made up gets 1."""
        return torch.cat([per_arc, per_arc, per_arc.new_ones(1)])

    def recognise(self, edges: Any) -> Tensor | None:
        """The origins of an `edge_index` or of a sparse matrix's entries, as [2, arcs]."""
        if not isinstance(edges, Tensor):
            return None
        if edges.layout != torch.strided:
            if not self.is_adjacency(edges):
                return None
            entries = edges._indices() if edges.layout == torch.sparse_coo else to_edge_index(edges)[0]
            if id(edges) not in self._matrices:
                return self._matched(entries.flip(0))
            indices = self._matrices[id(edges)][1]
            return self._origins[id(indices)][1][:, _columns(entries, indices)].flip(0)
        if self.origin(edges) is None and _holds_indices(edges) and edges.dim() == 2 and len(edges) == 2:
            self._note(edges, self._matched(edges))
        return self.origin(edges)

    def is_adjacency(self, matrix: Any) -> bool:
        sparse = isinstance(matrix, Tensor) and matrix.layout != torch.strided
        return sparse and (id(matrix) in self._matrices or matrix.shape[:2] == (self.nodes, self.nodes))

    def _note(self, indices: Tensor, origin: Tensor | None) -> None:
        if origin is not None and origin.shape == indices.shape:
            self._origins[id(indices)] = indices, origin

    def _follow(self, name: str, function: Callable, args: tuple, kwargs: dict, result: Any) -> None:
        if name in _JOINING:
            known = [origin for origin in map(self.origin, args[0]) if origin is not None]
            if known:
                # Rows that are stacked side by side are the ends of the same arcs.
                parts = [self._origin_or(each, known[0] if name == "stack" else None) for each in args[0]]
                self._note(result, function(parts, *args[1:], **kwargs))
        elif name in _OF_A_MATRIX:
            if (origin := self.recognise(args[0])) is not None:
                self._note(
                    result, origin.flip(0) if result.dim() == 2 else origin[int(name == "row_indices")]
                )
        elif (origin := self.origin(args[0])) is None:
            # A table that is looked up at indices renumbers them, and so does arithmetic.
            if name in ("__getitem__", "index_select", "add", "sub", "mul"):
                self._note(result, self.origin(args[-1]))
        elif name in _PICKING:
            picked = function(origin, *args[1:], **kwargs)
            for pair in [(result, picked)] if torch.is_tensor(result) else zip(result, picked, strict=True):
                self._note(*pair)
        elif name in _ENTRYWISE:
            self._note(result, origin.expand(result.shape))
        elif result.numel() == origin.numel():
            self._note(result, origin.reshape(result.shape))

    def _origin_or(self, indices: Tensor, default: Tensor | None) -> Tensor:
        origin = self.origin(indices)
        origin = default if origin is None else origin
        return torch.full_like(indices, self.none, dtype=torch.long) if origin is None else origin

    def _matched(self, arcs: Tensor) -> Tensor | None:
        if self.nodes is None:
            return None
        count, options = self.none // 2, []
        for turned, wanted in enumerate((arcs, arcs.flip(0))):
            column = _columns(wanted.long(), self.edge_index)
            origin = torch.stack([column + turned * count, column + (1 - turned) * count])
            options.append(origin.masked_fill(column < 0, self.none))
        # The model may have turned all arcs round, or added their reverses.
        best, other = sorted(options, key=lambda origin: int((origin == self.none).sum()))
        return torch.where(best == self.none, other, best)


def _columns(arcs: Tensor, among: Tensor) -> Tensor:
    """Where each arc is, or -1."""
    wanted, keys = (each[0] * 2**31 + each[1] for each in (arcs, among))
    keys, order = torch.cat([keys, keys.new_tensor([2**62])]).sort()
    place = torch.searchsorted(keys, wanted)
    return torch.where(keys[place] == wanted, order[place], -1)


def _holds_indices(result: Any) -> bool:
    first = result[0] if type(result) is tuple and result else result
    return isinstance(first, Tensor) and first.dtype in (torch.int64, torch.int32)
