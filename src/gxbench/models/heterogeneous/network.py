"""What the heterogeneous models share: all node types in one table, and one `propagate` call a layer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import MessagePassing

from gxbench.datasets.typed_arrays import labelled_type
from gxbench.graph.schema import EdgeType
from gxbench.support.errors import InputError


@dataclass(frozen=True)
class GraphTypes:
    """All that a model keeps of the graph that it was built for."""

    features: Mapping[str, int]  # by node type
    edge_types: Sequence[EdgeType]
    labelled: str
    classes: int

    @classmethod
    def of(cls, data: HeteroData) -> "GraphTypes":
        labelled = labelled_type(data)
        if bare := [name for name, store in data.node_items() if "x" not in store]:
            raise InputError(f"every node type needs features x, but {bare[0]} has none")
        y = data[labelled].y
        features = {name: x.shape[1] for name, x in data.x_dict.items()}
        return cls(features, data.edge_types, labelled, y.shape[1] if y.ndim == 2 else int(y.max()) + 1)

    def node_number(self, node_type: str) -> int:
        return list(self.features).index(node_type)


class Joined:
    """One graph of all types: nodes in the order of `x_dict`, arcs in the order of `edge_index_dict`."""

    def __init__(self, x_dict: Mapping[str, Tensor], edge_index_dict: Mapping[EdgeType, Tensor]) -> None:
        self.sizes = {name: len(x) for name, x in x_dict.items()}
        self.edge_index_dict = edge_index_dict
        first = dict(zip(self.sizes, accumulate(self.sizes.values(), initial=0), strict=False))
        none = next(iter(x_dict.values())).new_empty(2, 0, dtype=torch.long)
        shifted = [
            edges + edges.new_tensor([[first[source]], [first[destination]]])
            for (source, _, destination), edges in edge_index_dict.items()
        ]
        self.edge_index = torch.cat([none, *shifted], dim=1)

    def split(self, rows: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.sizes, rows.split(list(self.sizes.values())), strict=True))


class AttentionLayer(MessagePassing):
    """Sums `value` [E, heads, channels], weighted by `alpha` [E, heads], a softmax by destination."""

    def __init__(self) -> None:
        super().__init__(aggr="add", node_dim=0)

    def attend(self, graph: Joined, alpha: Tensor, value: Tensor) -> Tensor:
        nodes = sum(graph.sizes.values())
        return self.propagate(graph.edge_index, value=value, alpha=alpha, size=(nodes, nodes))

    def message(self, value: Tensor, alpha: Tensor) -> Tensor:
        return value * alpha.unsqueeze(-1)

    def aggregate(self, inputs: Tensor, index: Tensor, dim_size: int) -> Tensor:
        # On the CPU this is several times faster than the scatter that PyG uses.
        return inputs.new_zeros(dim_size, *inputs.shape[1:]).index_add_(0, index, inputs)


def softmax_by_destination(scores: Tensor, graph: Joined) -> Tensor:
    """[E, heads]. Equal to PyG's `softmax`, with the operations that are fast on the CPU."""
    destination = graph.edge_index[1]
    zeros = scores.new_zeros(sum(graph.sizes.values()), scores.shape[1])
    spread = destination[:, None].expand_as(scores)
    largest = zeros.scatter_reduce(0, spread, scores.detach(), "amax", include_self=False)
    weights = (scores - largest.index_select(0, destination)).exp()
    return weights / zeros.index_add(0, destination, weights).index_select(0, destination)


class TypedLinear(nn.Module):
    """One linear map for each node type."""

    def __init__(self, types: GraphTypes, inputs: int | None, outputs: int) -> None:
        """With `inputs` None, each map takes its type's features."""
        super().__init__()
        self.types = types
        self.maps = nn.ModuleList(nn.Linear(inputs or size, outputs) for size in types.features.values())

    def forward(self, x_dict: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {name: self.maps[self.types.node_number(name)](x) for name, x in x_dict.items()}


class AttentionNetwork(nn.Module):
    """A linear map for each node type, `layers` layers of the class `layer`, and a linear classifier."""

    layer: Callable[[GraphTypes, int, int], AttentionLayer]

    def __init__(self, types: GraphTypes, width: int = 32, heads: int = 2, layers: int = 2) -> None:
        super().__init__()
        if min(width, heads, layers) < 1 or width % heads:
            raise InputError(f"need {width=}, {heads=} and {layers=} of 1 or more, with heads dividing width")
        self.types = types
        self.embed = TypedLinear(types, None, width)
        self.layers = nn.ModuleList(self.layer(types, width, heads) for _ in range(layers))
        self.classify = nn.Linear(width, types.classes)
