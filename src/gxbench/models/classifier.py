"""The benchmark's node classifier, and the feature-only MLP that shows whether it needs the graph."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GCN, MLP

from gxbench.models.sparse_gcn import SparseGCN
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.progress import counted
from gxbench.support.seeds import derive, seeded_globals
from gxbench.support.settings import Settings


class Training(Settings):
    """A GCN trained with full-batch Adam. The defaults are those of Appendix G.1 of the GXAttack paper."""

    layers: int = Field(default=2, ge=1, le=16)
    width: int = Field(default=32, ge=1, le=4096)
    epochs: int = Field(default=300, ge=0)
    learning_rate: float = Field(default=0.01, gt=0)
    weight_decay: float = Field(default=1e-5, ge=0)

    def untrained(self, data: Data, seed: int = 0) -> GCN:
        with seeded_globals(derive(seed, "gcn")):
            model = GCN(data.num_features, self.width, self.layers, _classes(data))
        return model.to(data.x.dtype).eval()

    def gcn(self, data: Data, seed: int) -> GCN:
        model = self.untrained(data, seed)
        self.fit(SparseGCN(model, data), data)
        return model

    def mlp(self, data: Data, seed: int) -> MLP:
        with seeded_globals(derive(seed, "mlp")):
            model = MLP([data.num_features, *[self.width] * (self.layers - 1), _classes(data)], norm=None)
        self.fit(model, data, data.x)
        return model.eval()

    def fit(self, model: nn.Module, data: Data, *inputs: Tensor | None) -> None:
        labelled = data.y >= 0
        rows = (labelled & data.train_mask if "train_mask" in data else labelled).nonzero()[:, 0]
        check_classes(data.y[rows])
        optimiser = torch.optim.Adam(
            model.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        with one_thread(), torch.enable_grad():
            for _ in counted("training", self.epochs, "epochs"):
                optimiser.zero_grad()
                nn.functional.cross_entropy(model(*inputs)[rows], data.y[rows]).backward()
                optimiser.step()


def check_classes(training_labels: Tensor) -> None:
    """A model that has seen one class predicts it whatever the graph, so there would be nothing to explain."""
    if not len(training_labels):
        raise InputError("the graph has no labelled training node, so a model cannot be trained on it")
    if (training_labels == training_labels[0]).all():
        raise InputError(
            f"all {len(training_labels):,} labelled training nodes are of one class, and a model needs two or more; "
            "check the labels (-1 means unlabelled) and the split"
        )


def accuracy(logits: Tensor, data: Data, mask: Tensor) -> float:
    return float((logits.argmax(1) == data.y)[mask & (data.y >= 0)].double().mean())


def _classes(data: Data) -> int:
    if data.y is None or int(data.y.max()) < 0:
        raise InputError("the graph has no labels, so a model cannot be trained on it")
    return max(2, int(data.y.max()) + 1)
