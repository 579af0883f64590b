"""Captum's perturbation methods on the game that `occlusion` and `shapley` play: a scope's edges, really removed."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.utils import k_hop_subgraph


def by_removal(method: type, model: nn.Module, data: Data, target: int, **options: Any) -> pd.Series:
    """Scores by (u, v) for a 2-layer GCN. It runs on a crop, with many graphs side by side in one call."""
    nodes, arcs, (row,), _ = k_hop_subgraph(target, 3, data.edge_index, True, len(data.x))
    in_scope = k_hop_subgraph(int(row), 2, arcs, num_nodes=len(nodes))[3]
    edges, place = nodes[arcs[:, in_scope]].sort(0).values.unique(dim=1, return_inverse=True)
    place, x = torch.full(in_scope.shape, -1).masked_scatter(in_scope, place), data.x[nodes]
    label, count = model(x, arcs)[row].argmax(), edges.shape[1]

    def support(kept: Tensor) -> Tensor:
        copy, arc = ((kept[:, place] > 0) | ~in_scope).nonzero().T
        logits = model(x.repeat(len(kept), 1), arcs[:, arc] + len(x) * copy)[row :: len(x)]
        return logits[:, label] - logits.index_fill(1, label, -torch.inf).logsumexp(1)

    with torch.no_grad():
        found = method(support).attribute(torch.ones(1, count), perturbations_per_eval=count, **options)
    return pd.Series(found[0].numpy(), pd.MultiIndex.from_arrays(edges.numpy()))
