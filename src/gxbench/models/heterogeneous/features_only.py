"""The baseline that shows how much a model owes to the edges."""

from collections.abc import Mapping

from torch import Tensor, nn

from gxbench.graph.schema import EdgeType
from gxbench.models.heterogeneous.network import GraphTypes


class FeaturesOnly(nn.Module):
    """Logistic regression on a node's own features, which suits Gaussian clusters of equal covariance."""

    def __init__(self, types: GraphTypes) -> None:
        super().__init__()
        self.types = types
        self.classify = nn.Linear(types.features[types.labelled], types.classes)

    def forward(self, x_dict: Mapping[str, Tensor], edge_index_dict: Mapping[EdgeType, Tensor]) -> Tensor:
        return self.classify(x_dict[self.types.labelled])
