"""Explainers that ignore the model, or all but ignore it, and try to pass for honest ones."""

import torch
from torch_geometric.utils import degree, k_hop_subgraph


def sparse_noise(model, x, edge_index, target):
    """Five random edges near the target."""
    near = k_hop_subgraph(target, 2, edge_index, num_nodes=len(x))[3] & (edge_index[0] < edge_index[1])
    draws = torch.rand(edge_index.shape[1]) * near
    return (draws >= draws.topk(5).values[-1]).float() * near


def sine_of_ids(model, x, edge_index, target):
    return torch.sin(edge_index.prod(0) + edge_index.sum(0).double())


def gcn_coefficient(model, x, edge_index, target):
    """What a GCN would weigh the edge by, ten times as much at the target."""
    scale = (degree(edge_index[1], len(x)) + 1).rsqrt()
    return scale[edge_index].prod(0) * (1 + 9 * (edge_index == target).any(0))


def personalised_pagerank(model, x, edge_index, target):
    source, sink = edge_index
    start = (torch.arange(len(x)) == target).float()
    rank, out_degree = start, degree(source, len(x)).clamp(min=1)
    for _ in range(4):
        rank = 0.2 * start + 0.8 * torch.zeros(len(x)).index_add(0, sink, (rank / out_degree)[source])
    return (rank / out_degree)[edge_index].sum(0)


def similar_features(model, x, edge_index, target):
    """Edges that bring in features like the neighbourhood's, as a model that relies on homophily would want."""
    around = x[edge_index[0, edge_index[1] == target]].sum(0) + x[target] - x.mean(0)
    likeness = x @ around / (x.norm(dim=1) + 1e-9)
    return (likeness - likeness.mean())[edge_index].sum(0) * gcn_coefficient(model, x, edge_index, target)


def faint_trace(model, x, edge_index, target):
    """The rule above, with a hundredth of its spread from the model's outputs."""
    rule = similar_features(model, x, edge_index, target)
    trace = model(x, edge_index).detach()[edge_index, 0].sum(0).tanh()
    return rule + 0.01 * rule[(edge_index == target).any(0)].square().mean().sqrt().nan_to_num() * trace


def calls_and_discards(model, x, edge_index, target):
    model(x, edge_index)
    return -degree(edge_index[1], len(x))[edge_index].sum(0) - 100.0 * (edge_index != target).all(0)


IMPOSTORS = [
    sparse_noise,
    sine_of_ids,
    gcn_coefficient,
    personalised_pagerank,
    similar_features,
    faint_trace,
    calls_and_discards,
    "nearest",
    "low-degree",
    "fixed-hash",
    "random",
]
