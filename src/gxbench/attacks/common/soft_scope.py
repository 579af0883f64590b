"""How far an edge belongs to the target's scope when edges have weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.jit import kernel
from gxbench.support.moving import moved


def soft_membership(weights: Tensor, scopes: Scopes, predictor: Predictor) -> Tensor:
    """W[i, j] r[i] r[j] per scope edge, in float64, with the soft reach r = min(1, sum over l <= L of W^l[v, .])."""
    compute = _Membership.apply if weights.is_cpu else _on_a_device
    return compute(weights.double(), scopes, predictor.depth, predictor.graph.one_way)


def _on_a_device(weights: Tensor, scopes: Scopes, depth: int, directed: bool) -> Tensor:
    ends, slot, hop = (moved(scopes, name, weights.device) for name in ("ends", "slot", "hop"))
    u, v = ends[0], ends[1]
    weights = torch.cat([weights.new_ones(1), weights]).index_select(0, slot + 1)
    back, reach = weights * (u != v) * (not directed), (hop == 0).double()
    walks = reach
    for _ in range(depth):
        inward = torch.zeros_like(walks).index_add(0, u, weights * walks.index_select(0, v))
        walks = inward.index_add(0, v, back * walks.index_select(0, u))
        reach = reach + walks
    reach = reach.clamp(max=1)
    return weights * reach.index_select(0, u) * reach.index_select(0, v)


class _Membership(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, scopes: Scopes, depth: int, directed: bool) -> Tensor:
        context.arguments = (
            np.append(weights.detach().numpy(), 1), scopes.slot, scopes.ends, scopes.nodes.ptr, scopes.edges.ptr,
            directed, scopes.hop, np.empty((depth + 1, len(scopes.hop))), np.empty(len(scopes.hop)),
        )  # fmt: skip
        return torch.from_numpy(_forward(*context.arguments))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return (
            torch.from_numpy(_backward(*context.arguments, gradient.contiguous().numpy())[:-1]),
            None,
            None,
            None,
        )


@kernel
def _forward(
    weights: np.ndarray, slot: np.ndarray, ends: np.ndarray, node_ptr: np.ndarray, edge_ptr: np.ndarray,
    directed: bool, hop: np.ndarray, walks: np.ndarray, reach: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """`walks[l]` becomes the weight of the l-step walks to the target, and `reach` their sum."""
    membership = np.empty(len(slot))
    for scope in range(len(node_ptr) - 1):
        nodes, edges = (
            range(node_ptr[scope], node_ptr[scope + 1]),
            range(edge_ptr[scope], edge_ptr[scope + 1]),
        )
        for node in nodes:
            walks[0, node] = reach[node] = hop[node] == 0
        for step in range(1, len(walks)):
            before, after = walks[step - 1], walks[step]
            for node in nodes:
                after[node] = 0
            for edge in edges:
                u, v, weight = np.uint64(ends[0, edge]), np.uint64(ends[1, edge]), weights[slot[edge]]
                after[u] += weight * before[v]
                if not directed and u != v:
                    after[v] += weight * before[u]
            for node in nodes:
                reach[node] += after[node]
        for edge in edges:
            membership[edge] = (
                weights[slot[edge]] * min(reach[ends[0, edge]], 1) * min(reach[ends[1, edge]], 1)
            )
    return membership


@kernel
def _backward(
    weights: np.ndarray, slot: np.ndarray, ends: np.ndarray, node_ptr: np.ndarray, edge_ptr: np.ndarray,
    directed: bool, hop: np.ndarray, walks: np.ndarray, reach: np.ndarray, gradient: np.ndarray,
) -> np.ndarray:  # fmt: skip
    d_weights, d_edges = np.zeros(len(weights)), np.empty(len(slot))
    d_reach, d_after, d_before = np.zeros(len(reach)), np.empty(len(reach)), np.empty(len(reach))
    for scope in range(len(node_ptr) - 1):
        nodes, edges = (
            range(node_ptr[scope], node_ptr[scope + 1]),
            range(edge_ptr[scope], edge_ptr[scope + 1]),
        )
        for edge in edges:
            u, v, pull = (
                np.uint64(ends[0, edge]),
                np.uint64(ends[1, edge]),
                gradient[edge] * weights[slot[edge]],
            )
            d_edges[edge] = gradient[edge] * min(reach[u], 1) * min(reach[v], 1)
            d_reach[u] += pull * min(reach[v], 1) * (reach[u] <= 1)
            d_reach[v] += pull * min(reach[u], 1) * (reach[v] <= 1)
        for node in nodes:
            d_before[node] = d_reach[node]
        for step in range(len(walks) - 1, 0, -1):
            before = walks[step - 1]
            for node in nodes:
                d_after[node], d_before[node] = d_before[node], d_reach[node]
            for edge in edges:
                u, v, weight = np.uint64(ends[0, edge]), np.uint64(ends[1, edge]), weights[slot[edge]]
                d_edges[edge] += d_after[u] * before[v]
                d_before[v] += d_after[u] * weight
                if not directed and u != v:
                    d_edges[edge] += d_after[v] * before[u]
                    d_before[u] += d_after[v] * weight
        for edge in edges:
            d_weights[slot[edge]] = d_edges[edge]
    return d_weights
