"""Project wide node features once, so that no crop has to carry them."""

import copy
from dataclasses import replace

import torch
from torch import nn
from torch.nn.parameter import is_lazy
from torch_geometric.nn import Linear

from gxbench.engine.crops.program import GeneralModel


def projected(general: GeneralModel) -> GeneralModel:
    """The model on the products of its features with its first weights; `general` if those are not much narrower.

    If the features only reach linear layers, directly or after linear aggregation, then those products are all
    that the model sees of them. The caller must check that this is so.
    """
    features = general.features.stored.shape[1]
    readers = {
        name: module.weight
        for name, module in general.model.named_modules()
        if isinstance(module, nn.Linear | Linear)
        and not is_lazy(module.weight)
        and module.weight.shape[1] == features
    }
    widths = [len(weight) for weight in readers.values()]
    # In half precision, rounding the products once more would show.
    if not readers or 2 * sum(widths) > features or general.features.stored.element_size() < 4:
        return general
    model, projection = copy.deepcopy(general.model), torch.cat(list(readers.values())).T
    for name, selector in zip(
        readers, torch.eye(sum(widths), dtype=projection.dtype).split(widths), strict=True
    ):
        model.get_submodule(name).weight = nn.Parameter(selector, requires_grad=False)
    return replace(general, model=model, features=replace(general.features, projection=projection))
