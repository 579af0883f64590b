"""What a plain GCN is."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import GCNConv

from gxbench.engine.crops.program import GeneralModel
from gxbench.engine.gcn.program import WIDEST_LAYER
from gxbench.engine.trace import Trace

Finish = Callable[[Tensor], Tensor]
FINISHES: list[Finish] = [
    lambda logits: logits,
    lambda logits: logits.log_softmax(1),
    lambda logits: logits.softmax(1),
    torch.sigmoid,
]
# All that a plain GCN does outside its layers. With just these, no other node or edge can matter.
_PLAIN_FUNCTIONS = {
    *("relu", "relu_", "dropout", "softmax", "log_softmax", "sigmoid"),
    *("clone", "contiguous", "float", "to", "view", "reshape", "flatten", "squeeze", "unsqueeze"),
}


def looks_like_a_gcn(whole: GeneralModel, found: Trace) -> bool:
    layers: list[Any] = list(map(whole.model.get_submodule, found.layers))
    if not all(
        isinstance(layer, GCNConv)
        and all(
            getattr(type(layer), name) is getattr(GCNConv, name) for name in ("forward", "message", "update")
        )
        and layer.out_channels <= WIDEST_LAYER
        and layer.lin.weight.dtype == whole.x.dtype == torch.float32
        for layer in layers
    ):
        return False
    widths = [whole.x.shape[1], *(layer.out_channels for layer in layers)]
    return (
        [layer.lin.weight.shape[1] for layer in layers] == widths[:-1]
        and len(layers) == found.depth
        and found.outside <= _PLAIN_FUNCTIONS
        and whole.graph.flow == "forward"
        and not whole.graph.schema
        and not whole.level.argument
        and not any(each.per_arc for each in whole.attributes.values())
    )
