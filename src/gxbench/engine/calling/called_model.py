"""Any model behind the call `model(x, edge_index, **rows)`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import cumsum

from gxbench.engine.calling.attributes import Constants, Store
from gxbench.engine.calling.call import LINKS, Call
from gxbench.engine.calling.private_model import message_passing_layers
from gxbench.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Convention:
    """All that it takes to rebuild the user's graph and call the model with it."""

    call: Call
    places: Mapping[str, tuple[Store, str]]  # where each of the further arguments goes
    constants: Constants
    readout: str | None = None  # the further argument that names the targets, unless those are all nodes

    def __deepcopy__(self, memo: dict) -> "Convention":
        return self


class CalledModel(nn.Module):
    """Its other attributes are those of the user's model."""

    def __init__(self, model: nn.Module, convention: Convention) -> None:
        super().__init__()
        self.model, self.convention = model, convention
        self.training = model.training

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name == "model" or name.startswith("_"):
                raise
            return getattr(self.model, name)

    def forward(self, x: Tensor, edge_index: Tensor, **rows: Tensor) -> Tensor:
        return self.by_target(self.output(x, edge_index, **rows), rows)

    def by_target(self, scores: Tensor, rows: Mapping[str, Tensor]) -> Tensor:
        """With a row for each target, which a model that squeezes its output does not give for one."""
        if (name := self.convention.readout) is None:
            return scores
        return scores.reshape(rows[name].shape[1] if name == LINKS else int(rows[name][-1]) + 1, -1)

    def output(self, x: Tensor, edge_index: Tensor, **rows: Tensor) -> Any:
        """What the call returns."""
        return self._called(Data(), {None: x}, {None: edge_index}, rows)

    def _called(
        self, data: Data | HeteroData, xs: Mapping[Any, Tensor], edges: Mapping[Any, Tensor], rows: Mapping
    ) -> Any:
        convention, device = self.convention, next(iter(xs.values())).device
        values = convention.constants | {convention.places[key]: each for key, each in rows.items()}
        for store, x in xs.items():
            example = values[store, "x"]
            values[store, "x"] = x.to(example.dtype).view(len(x), *example.shape[1:])
        values |= {(store, "edge_index"): edge_index for store, edge_index in edges.items()}
        for store, edge_index in edges.items():
            if (store, "adj_t") in values and (form := values.pop((store, "sparse_form"), None)):
                ends = (None, None) if store is None else store[::2]
                if self._masked_by_pyg(edge_index, values[store, "adj_t"]):
                    values[store, "adj_t"] = edge_index
                else:
                    sizes = (len(xs[end]) for end in ends)
                    values[store, "adj_t"] = form.matrix(edge_index, values[store, "adj_t"], *sizes)
        for (store, name), value in values.items():
            if torch.is_tensor(value):
                value = value.to(device, copy=True) if convention.call.in_place else value.to(device)
            (data if store is None else data[store])[name] = value
        if convention.readout == "batch" and convention.call.takes_the_graph:
            data.ptr = cumsum(data.batch.bincount())
            data.num_graphs = data.batch_size = len(data.ptr) - 1
        return convention.call(self.model, data)

    def _masked_by_pyg(self, edge_index: Tensor, values: Tensor) -> bool:
        """PyG's edge masks go by the columns of `edge_index`, which a sparse matrix reorders."""
        masked = any(layer.explain for layer in message_passing_layers(self.model))
        if masked and ((values != 1).any() or (edge_index[0] == edge_index[1]).any()):
            raise InputError(
                "PyG's edge masks do not fit a sparse adj_t with weights or self-loops; give the model edge_index"
            )
        return masked
