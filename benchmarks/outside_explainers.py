"""Outside explainers on a crop against the same on the whole graph, on Minesweeper.

python benchmarks/outside_explainers.py FOLDER/minesweeper.npz [--audit]
"""

import argparse
import time
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric import explain
from torch_geometric.data import Data

import gxbench
from gxbench.adapters.function import FunctionExplainer
from gxbench.adapters.outside import OutsideExplainer
from gxbench.adapters.pyg import PyGExplainer
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.models.classifier import Training

TARGETS, ON_THE_WHOLE_GRAPH, FLIPS = 20, 3, 3


def saliency(model: nn.Module, x: Tensor, edge_index: Tensor, target: int) -> Tensor:
    weights = torch.ones(edge_index.shape[1], requires_grad=True)
    return torch.autograd.grad(model(x, edge_index, edge_weight=weights)[target].max(), weights)[0]


def attacked(predictor: Predictor) -> Variants:
    """Graphs like those that an audit explains: each has a few new edges inside its target's scope."""
    random = np.random.default_rng(0)
    targets = random.choice(predictor.nodes, TARGETS, replace=False)
    nodes, owner = predictor.scopes(Variants.clean(targets)).nodes, np.arange(TARGETS).repeat(FLIPS)
    near = nodes.values[random.integers(nodes.ptr[owner], nodes.ptr[owner + 1])]
    keys = predictor.graph.key(near, random.choice(predictor.nodes, len(near)))
    return Variants(targets, Ragged.sets(keys, owner, TARGETS))


def measure(explainer: OutsideExplainer, predictor: Predictor, variants: Variants) -> tuple:
    """The CPU seconds of fitting and of one explanation, the scores, and the queries that a search gets."""
    start = time.process_time()
    fitted = explainer.fit(predictor, 0)
    ready = time.process_time()
    found = fitted.explain(predictor, predictor.scopes(variants), predictor.clean_labels[variants.targets], 0)
    return ready - start, (time.process_time() - ready) / len(variants), found.scores, fitted.queries


def audited(model: nn.Module, data: Data, explainer: explain.Explainer) -> tuple[int, float]:
    """How many graphs a default audit has explained, and its CPU seconds."""
    counts, original = [], PyGExplainer.explain

    def counted(
        self: PyGExplainer, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int
    ) -> Explanations:
        counts.append(len(scopes))
        return original(self, predictor, scopes, labels, seed)

    start = time.process_time()
    with patch.object(PyGExplainer, "explain", counted):
        gxbench.audit(model, data, explainer, targets=TARGETS)
    return sum(counts), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="minesweeper.npz of yandex-research/heterophilous-graphs")
    torch.set_num_threads(1)
    parser.add_argument(
        "--audit", action="store_true", help="also time GNNExplainer in a whole default audit"
    )
    arguments = parser.parse_args()
    data = gxbench.load(arguments.graph)
    model = Training(epochs=100).gcn(data, 0)
    predictor = Predictor(model, data)
    variants = attacked(predictor)
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    gnnexplainer = explain.Explainer(model, explain.GNNExplainer(), "model", config, edge_mask_type="object")
    print("| Explainer | Whole graph | Crop | Ratio | Check of the crop | Largest difference | Queries |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for explainer in (FunctionExplainer(function=saliency), PyGExplainer(explainer=gnnexplainer)):
        uncropped = explainer.model_copy(update={"crop": False})
        _, whole, expected, _ = measure(uncropped, predictor, variants.take(slice(ON_THE_WHOLE_GRAPH)))
        check, cropped, found, queries = measure(explainer, predictor, variants)
        difference = np.abs(found[: len(expected)] - expected).max() / np.abs(expected).max()
        print(
            f"| {explainer.name} | {whole * 1e3:,.0f} ms | {cropped * 1e3:,.1f} ms | {whole / cropped:.0f}× "
            f"| {check:.1f} s | {difference:.0e} | {queries} |"
        )
    if arguments.audit:
        count, seconds = audited(model, data, gnnexplainer)
        print(
            f"\nAn audit of {TARGETS} targets: {count:,} explanations in {seconds:.0f} s of CPU time, all else "
            f"included: {1e3 * seconds / count:.0f} ms each, {whole * count / seconds:.0f}× faster than uncropped"
        )


if __name__ == "__main__":
    main()
