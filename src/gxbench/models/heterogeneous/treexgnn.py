"""TreeXGNN (Hong et al., 2023): boosted trees read the labelled nodes' features for a Simple-HGN."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from gxbench.graph.schema import EdgeType
from gxbench.models.heterogeneous.network import GraphTypes
from gxbench.models.heterogeneous.simple_hgn import SimpleHGN
from gxbench.models.heterogeneous.trees import Forest, boost

FOLDS = 3


class TreeXGNN(nn.Module):
    """Each labelled node's features are extended by the trees' probability for each class."""

    def __init__(self, types: GraphTypes, width: int = 32, heads: int = 2, layers: int = 2) -> None:
        super().__init__()
        self.types = types
        self.forest = Forest(types.classes)
        features = {**types.features, types.labelled: types.features[types.labelled] + types.classes}
        self.network = SimpleHGN(replace(types, features=features), width, heads, layers)

    def forward(self, x_dict: Mapping[str, Tensor], edge_index_dict: Mapping[EdgeType, Tensor]) -> Tensor:
        """Logits [labelled nodes, classes]."""
        return self.network(self._fuse(x_dict, self.forest(x_dict[self.types.labelled])), edge_index_dict)

    def fit_trees(self, x_dict: Mapping[str, Tensor], y: Tensor, train_mask: Tensor) -> dict[str, Tensor]:
        """Fit the forest, and return the features to train `network` on.

        There, a training node's scores come from trees that did not see it. Otherwise the network would
        learn to trust scores that are far better on training nodes than on any other.
        """
        x, classes = x_dict[self.types.labelled], self.types.classes
        train = train_mask.nonzero()[:, 0]
        members = y[train] if y.ndim == 2 else nn.functional.one_hot(y[train], classes)
        scores = self.forest.adopt(boost(x[train], members))(x)
        folds = torch.arange(len(train)) % FOLDS
        for fold in range(FOLDS if len(train) > 1 else 0):
            seen, unseen = folds != fold, train[folds == fold]
            scores[unseen] = Forest(classes).adopt(boost(x[train[seen]], members[seen]))(x[unseen])
        return self._fuse(x_dict, scores)

    def _fuse(self, x_dict: Mapping[str, Tensor], scores: Tensor) -> dict[str, Tensor]:
        labelled = self.types.labelled
        return {**x_dict, labelled: torch.cat([x_dict[labelled], scores.sigmoid()], dim=1)}
