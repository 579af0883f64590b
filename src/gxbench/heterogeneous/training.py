"""Building and training the heterogeneous models."""

import copy
import math
from collections.abc import Mapping

import torch
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gxbench.datasets.typed_arrays import labelled_type
from gxbench.models.heterogeneous.features_only import FeaturesOnly
from gxbench.models.heterogeneous.hgt import HGT
from gxbench.models.heterogeneous.network import GraphTypes
from gxbench.models.heterogeneous.simple_hgn import SimpleHGN
from gxbench.models.heterogeneous.treexgnn import TreeXGNN
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.seeds import derive, seeded_globals
from gxbench.support.settings import Settings

GRAPH_MODELS = {"hgt": HGT, "simple-hgn": SimpleHGN, "treexgnn": TreeXGNN}
BASELINE = "features-only"
MODELS = (*GRAPH_MODELS, BASELINE)


class Training(Settings):
    """Full-batch Adam. It stops after `patience` epochs without a lower validation loss."""

    width: int = Field(default=32, ge=1, le=4096)
    heads: int = Field(default=2, ge=1)
    layers: int = Field(default=2, ge=1, le=16)
    learning_rate: float = Field(default=0.01, gt=0)
    weight_decay: float = Field(default=0.0001, ge=0)
    epochs: int = Field(default=100, ge=1)
    patience: int = Field(default=10, ge=1)

    def build(self, name: str, data: HeteroData, seed: int = 0) -> nn.Module:
        """An untrained model, ready for `load_state_dict`."""
        if name not in MODELS:
            raise InputError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")
        types = GraphTypes.of(data)
        with seeded_globals(derive(seed, "heterogeneous model")):
            if name == BASELINE:
                return FeaturesOnly(types).eval()
            return GRAPH_MODELS[name](types, self.width, self.heads, self.layers).eval()

    def fit(self, name: str, data: HeteroData, seed: int = 0) -> nn.Module:
        """The model at its best epoch, in evaluation mode."""
        model, labelled = self.build(name, data, seed), labelled_type(data)
        store = data[labelled]
        for mask in ("train_mask", "valid_mask"):
            if mask not in store or not store[mask].any():
                raise InputError(f"training needs a {mask} with at least one node on {labelled}")
        with one_thread(), torch.enable_grad():
            if isinstance(model, TreeXGNN):
                fused = model.fit_trees(data.x_dict, store.y, store.train_mask)
                self._descend(model.network, fused, data, labelled)
            else:
                self._descend(model, data.x_dict, data, labelled)
        return model.eval()

    def _descend(
        self, model: nn.Module, x_dict: Mapping[str, Tensor], data: HeteroData, labelled: str
    ) -> None:
        store = data[labelled]
        model.train()
        _start_at_base_rates(model.get_submodule("classify"), store.y[store.train_mask])
        optimiser = torch.optim.Adam(model.parameters(), self.learning_rate, weight_decay=self.weight_decay)
        best_loss, best_epoch, best_state = math.inf, 0, model.state_dict()
        for epoch in range(self.epochs):
            # No model has dropout, so one pass serves both training and validation.
            logits = model(x_dict, data.edge_index_dict)
            loss = _loss(logits.detach(), store.y, store.valid_mask).item()
            if not math.isfinite(loss):
                raise InputError(f"the loss is {loss} at epoch {epoch}: check x, or lower learning_rate")
            if loss < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(model.state_dict())
            elif epoch - best_epoch >= self.patience:
                break
            _loss(logits, store.y, store.train_mask).backward()
            optimiser.step()
            optimiser.zero_grad()
        model.load_state_dict(best_state)


@torch.no_grad()
def _start_at_base_rates(classify: nn.Module, y: Tensor) -> None:
    """Adam moves a bias so slowly that it would spend most of the epochs on how rare the labels are."""
    if y.ndim == 2:
        classify.get_parameter("bias").copy_(y.float().mean(dim=0).logit(eps=0.01))


def _loss(logits: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    if y.ndim == 2:
        return nn.functional.binary_cross_entropy_with_logits(logits[mask], y[mask].to(logits.dtype))
    return nn.functional.cross_entropy(logits[mask], y[mask])
