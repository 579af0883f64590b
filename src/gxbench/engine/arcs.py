"""Finding our arcs in the `edge_index` that a layer really uses."""

import torch
from torch import Tensor


class Arcs:
    """An `edge_index` whose columns take their values from the positions `place`, or in order."""

    def __init__(self, edge_index: Tensor, num_nodes: int, place: Tensor | None = None) -> None:
        self.edge_index, self.num_nodes, self.place = edge_index, num_nodes, place
        self._seen: list[tuple[Tensor, Tensor]] = []

    def align(self, values: Tensor, used: Tensor) -> Tensor:
        """`values` for the columns of `used`, with 1 for arcs that the layer added, such as self-loops."""
        if self.place is not None:
            values = values.index_select(0, self.place)
        if used is self.edge_index:
            return values
        columns = next((columns for seen, columns in self._seen if torch.equal(seen, used)), None)
        if columns is None:
            columns = self._columns(used)
            self._seen.append((used, columns))
        return torch.cat([values, values.new_ones(1)]).index_select(0, columns)

    def _columns(self, used: Tensor) -> Tensor:
        count = self.edge_index.shape[1]
        # Layers over all edge types may renumber the sources, but they keep the order.
        if self.place is not None and torch.equal(used[1, :count], self.edge_index[1]):
            return torch.arange(used.shape[1], device=used.device).clamp(max=count)
        keys, wanted = (arcs[1] * self.num_nodes + arcs[0] for arcs in (self.edge_index, used))
        keys, order = torch.cat([keys, keys.new_tensor([2**62])]).sort()
        found = torch.searchsorted(keys, wanted)
        return torch.where(keys[found] == wanted, order[found], count)
