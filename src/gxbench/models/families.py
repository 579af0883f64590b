"""Node classifiers of PyG's usual layer types."""

from collections.abc import Callable
from functools import partial

from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GAT, GraphSAGE

from gxbench.models.classifier import Training
from gxbench.support.seeds import derive, seeded_globals

# Each takes the features, the width, the layers and the classes.
FAMILIES: dict[str, Callable[..., nn.Module]] = {"sage": GraphSAGE, "gat": partial(GAT, heads=2)}


def untrained(family: str, training: Training, data: Data, seed: int = 0) -> nn.Module:
    with seeded_globals(derive(seed, family)):
        return FAMILIES[family](
            data.num_features, training.width, training.layers, int(data.y.max()) + 1
        ).eval()


def trained(family: str, training: Training, data: Data, seed: int) -> nn.Module:
    model = untrained(family, training, data, seed)
    training.fit(model, data, data.x, data.edge_index)
    return model
