"""The study's models."""

from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GIN, MLP, GCNConv, GINConv, GraphSAGE

from gxbench.models.classifier import Training
from gxbench.support.seeds import derive, seeded_globals
from stages.sanity.plan import Pair


class DeepGCN(nn.Module):
    """A linear layer, GCN layers with or without a skip connection around each, and a linear layer."""

    def __init__(self, features: int, width: int, layers: int, classes: int, *, skips: bool) -> None:
        super().__init__()
        self.skips = skips
        self.first = nn.Linear(features, width)
        self.convs = nn.ModuleList(GCNConv(width, width) for _ in range(layers))
        self.last = nn.Linear(width, classes)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        x = self.first(x)
        for conv in self.convs:
            update = conv(x, edge_index).relu()
            x = x + update if self.skips else update
        return self.last(x)


def _gin(features: int, width: int, layers: int, classes: int) -> GIN:
    model = GIN(features, width, layers, classes)
    # PyG's last MLP has one hidden unit per class, and those ReLUs die for half of the nodes.
    model.convs[-1] = GINConv(MLP([model.convs[-1].nn.in_channels, width, classes], norm=None))
    return model


def trained(pair: Pair, training: Training, data: Data, seed: int) -> nn.Module:
    training = training.model_copy(update={"layers": pair.layers})
    if pair.model == "gcn":
        return training.gcn(data, seed)
    shape = data.num_features, training.width, pair.layers, int(data.y.max()) + 1
    with seeded_globals(derive(seed, "network")):
        if pair.model in ("residual", "plain"):
            model: nn.Module = DeepGCN(*shape, skips=pair.model == "residual")
        elif pair.model == "sage":
            model = GraphSAGE(*shape)
        else:
            model = _gin(*shape)
    training.fit(model, data, data.x, data.edge_index)
    return model.eval()
