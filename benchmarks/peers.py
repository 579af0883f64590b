"""The same work with other libraries. Each function returns seconds."""

import copy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from captum.attr import GuidedBackprop, IntegratedGradients, LayerGradCam, Saliency
from cases import Case
from scipy.stats import entropy, spearmanr
from timing import loop_seconds, seconds
from torch import Tensor, nn
from torch_geometric import explain
from torch_geometric.contrib.explain import PGMExplainer
from torch_geometric.contrib.nn import PRBCDAttack
from torch_geometric.nn import GCN, HGTConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import k_hop_subgraph, to_torch_csr_tensor

from gxbench.engine.predictor import Predictor
from gxbench.explainers import pgm
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.classifier import Training
from gxbench.models.heterogeneous.network import GraphTypes
from gxbench.randomisation.smprt import SmoothMPRT

sys.path.append(str(Path(__file__).parents[1]))
from stages.strength.dense_oracle import DenseSystem

CONFIG = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
# (x, edge_index, the target's row, every node's predicted class) -> anything
OnGraph = Callable[[Tensor, Tensor, int, Tensor], object]


def per_node(case: Case, work: OnGraph, targets: list[int], hops: int = 3) -> float:
    """The faster of two loops: on the whole graph, and on crops. A GCN's crop needs a hop more than its depth."""
    x, edge_index = case.data.x, case.data.edge_index
    labels = case.model(x, edge_index).argmax(1)

    def cropped(node: int) -> object:
        nodes, arcs, row, _ = k_hop_subgraph(node, hops, edge_index, relabel_nodes=True)
        return work(x[nodes], arcs, int(row), labels[nodes])

    return min(
        loop_seconds(each, targets) for each in (cropped, lambda node: work(x, edge_index, node, labels))
    )


class _OnEdgeWeights(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).requires_grad_(False)

    def forward(self, rows: Tensor, x: Tensor, edge_index: Tensor, node: int) -> Tensor:
        return torch.stack([self.model(x, edge_index, row)[node] for row in rows])


def _captum(model: nn.Module, name: str) -> Callable[[Tensor, Tensor, int, Tensor], Tensor]:
    wrapped = _OnEdgeWeights(model)
    if name == "gradcam":
        attribute = LayerGradCam(wrapped, wrapped.model.act).attribute
    elif name == "ig":
        # One step a call, as in PyG's CaptumExplainer: the model takes one weight per edge.
        attribute = partial(IntegratedGradients(wrapped).attribute, internal_batch_size=1)
    else:
        attribute = {"grad": Saliency, "guidedbp": GuidedBackprop}[name](wrapped).attribute

    def work(x: Tensor, edge_index: Tensor, node: int, labels: Tensor) -> Tensor:
        ones = torch.ones(1, edge_index.shape[1], requires_grad=True)
        return attribute(ones, target=int(labels[node]), additional_forward_args=(x, edge_index, node))

    return work


def captum(name: str, case: Case) -> float:
    return per_node(case, _captum(case.model, name), case.targets())


def pyg_explainer(name: str, case: Case) -> float:
    algorithm = {
        "random": explain.DummyExplainer(),
        "gnnexplainer": explain.GNNExplainer(100),
        "pgexplainer": explain.PGExplainer(1),
        "pgm": PGMExplainer(perturbation_mode="mean", num_samples=pgm.PGMExplainer().samples),
    }[name]
    mask = {"node_mask_type": "attributes"} if name == "pgm" else {"edge_mask_type": "object"}
    explainer = explain.Explainer(copy.deepcopy(case.model), algorithm, "phenomenon", CONFIG, **mask)
    fitting, hops = 0.0, 3
    if name == "pgexplainer":
        ours, hops = PGExplainer(), 5  # it reads the embeddings of the scope's outer nodes

        def step(x: Tensor, edge_index: Tensor, node: int, labels: Tensor) -> object:
            return algorithm.train(0, explainer.model, x, edge_index, target=labels, index=node)

        fitting = ours.epochs * per_node(case, step, case.targets()[: ours.fit_nodes], hops)
    return fitting + per_node(
        case,
        lambda x, arcs, node, labels: explainer(x, arcs, target=labels, index=node),
        case.targets(),
        hops,
    )


def captum_test(test: str, case: Case) -> float:
    """With Grad. The randomised models and the noise are made outside the timing."""
    models = [case.model, *(Training().untrained(case.data, seed) for seed in (1, 2))]
    explainers = [_captum(model, "grad") for model in (models[::2] if test == "emprt" else models)]
    samples = SmoothMPRT().samples if test == "smprt" else 1
    noise = 0.1 * (samples > 1) * torch.randn(samples, *case.data.x.shape)

    def work(x: Tensor, *graph: Any) -> object:
        trained, *others = (
            torch.stack([explainer(x + each[: len(x)], *graph)[0] for each in noise]).mean(0).numpy()
            for explainer in explainers
        )
        if test == "emprt":
            return [entropy(np.histogram(scores, 100)[0]) for scores in (trained, *others)]
        return [spearmanr(trained, scores) for scores in others]

    return per_node(case, work, case.targets())


def prbcd(case: Case) -> float:
    """It attacks the prediction alone, which is less work."""
    data, attack = case.data, PRBCDAttack(case.model, 2000, epochs=100, epochs_resampling=80, log=False)
    return loop_seconds(
        lambda node: attack.attack(data.x, data.edge_index, data.y, 15, torch.tensor([node])), case.targets()
    )


def dense_gxattack(case: Case) -> float:
    """Algorithm 1 over all pairs in plain autograd, without its sampling."""
    dense = DenseSystem(case.model, PGExplainer().fit(Predictor(case.model, case.data), 0).mlp, case.data)
    return seconds(lambda: dense.ascend(0, 15, torch.Generator())) * case.data.num_nodes


def _train(model: nn.Module, forward: Callable[[], Tensor], y: Tensor, rows: Tensor, epochs: int) -> None:
    optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=1e-5, fused=True)
    loss = nn.functional.cross_entropy if y.dim() == 1 else nn.functional.binary_cross_entropy_with_logits
    for _ in range(epochs):
        optimiser.zero_grad()
        loss(forward()[rows], y[rows]).backward()
        optimiser.step()


def pyg_gcn(case: Case) -> float:
    """The faster of a cached edge list and a sparse adjacency matrix."""
    data, ours = case.data, Training()

    def train(graph: Tensor, **options: bool) -> None:
        model = GCN(data.num_features, ours.width, ours.layers, 2, **options)
        _train(model, lambda: model(data.x, graph), data.y, data.train_mask.nonzero()[:, 0], ours.epochs)

    return min(
        seconds(lambda: train(data.edge_index, cached=True)),
        seconds(lambda: train(to_torch_csr_tensor(*gcn_norm(data.edge_index)), normalize=False)),
    )


def pyg_hgt(epochs: int, case: Case) -> float:
    data, types = case.heterogeneous, GraphTypes.of(case.heterogeneous)
    embed = nn.ModuleDict({name: nn.Linear(size, 32) for name, size in types.features.items()})
    convs = nn.ModuleList(HGTConv(32, 32, data.metadata(), heads=2) for _ in range(2))
    classify, store = nn.Linear(32, types.classes), data[types.labelled]

    def forward() -> Tensor:
        h = {name: embed[name](x) for name, x in data.x_dict.items()}
        for conv in convs:
            h = conv(h, data.edge_index_dict)
        return classify(h[types.labelled])

    model = nn.ModuleList([embed, convs, classify])
    return seconds(lambda: _train(model, forward, store.y.float(), store.train_mask, epochs))
