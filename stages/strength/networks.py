"""Kinds of model that users bring, each built from (features, width, classes)."""

from collections.abc import Callable

from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.utils import add_self_loops, degree


class HandWritten(pyg.MessagePassing):
    """A graph convolution that gxbench cannot know by its class, and that takes no edge weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__("add")
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        edge_index, _ = add_self_loops(edge_index, num_nodes=len(x))
        scale = degree(edge_index[1], len(x), x.dtype).rsqrt()[:, None]
        return scale * self.propagate(edge_index, x=scale * self.linear(x))


class Stack(nn.ModuleList):
    """Layers with a ReLU and dropout between them."""

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        for index, layer in enumerate(self):
            x = nn.functional.dropout(x.relu(), 0.3, self.training) if index else x
            x = layer(x, edge_index) if isinstance(layer, pyg.MessagePassing) else layer(x)
        return x


NETWORKS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "gcn-cached": lambda f, w, c: Stack([pyg.GCNConv(f, w, cached=True), pyg.GCNConv(w, c, cached=True)]),
    "gcn-batchnorm-skip": lambda f, w, c: pyg.GCN(f, w, 2, c, dropout=0.3, norm="batch_norm", jk="cat"),
    "sage": lambda f, w, c: pyg.GraphSAGE(f, w, 2, c),
    "gat": lambda f, w, c: pyg.GAT(f, w, 2, c, heads=2),
    "gin": lambda f, w, c: pyg.GIN(f, w, 2, c),
    "appnp": lambda f, w, c: Stack([nn.Linear(f, w), nn.Linear(w, c), pyg.APPNP(3, 0.1, cached=True)]),
    "sgc": lambda f, w, c: Stack([pyg.SGConv(f, c, K=2, cached=True)]),
    "hand-written": lambda f, w, c: Stack([HandWritten(f, w), HandWritten(w, c)]),
}
