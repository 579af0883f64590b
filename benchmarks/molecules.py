"""Molecules: agreement with the ground truth, its rank correlation with faithfulness, and speed.

    python benchmarks/molecules.py truth [--data FOLDER]     also prints the correlation
    python benchmarks/molecules.py peers [--data FOLDER]     wants an idle machine
    python benchmarks/molecules.py audit [--data FOLDER]     wants an idle machine

FOLDER holds copies of the published files. Without it they are downloaded.
"""

import copy
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from captum.attr import GuidedBackprop, IntegratedGradients, LayerGradCam, Saliency
from timing import loop_seconds, seconds, seconds_and_memory
from torch import Tensor, nn
from torch_geometric import explain
from torch_geometric.data import Data
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks

import gxbench
from gxbench.auditing.bench import Bench
from gxbench.auditing.inputs import open_inputs
from gxbench.auditing.methods import as_explainer
from gxbench.auditing.molecule_truths import best_matching, best_matching_columns
from gxbench.datasets.molecules.published import SOURCES
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.graph import Variants
from gxbench.metrics.accuracy import auroc
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.top_sets import TopSets
from gxbench.models.gine import Trained, train_gine

WITH_TRUTH = ("benzene", "fluoride-carbonyl", "alkane-carbonyl")
EXPLAINERS = ("random", "grad", "guidedbp", "gradcam", "ig", "occlusion", "shapley", "refined")
EXPLAINERS += ("gnnexplainer", "pgexplainer", "pgm", "subgraphx")  # type: ignore[assignment]
CONFIG = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}


def trained_on(name: str, folder: Path | None) -> tuple[list[Data], Trained]:
    graphs = gxbench.load(folder / SOURCES[name].file if folder else name)
    trained = train_gine(graphs)
    print(f"\n{name}: {trained.score}", flush=True)
    return graphs, trained


def truth(arguments: Namespace) -> None:
    """Means over the first held-out positives. The explainers share each molecule's chance and ceiling."""
    for name in arguments.datasets:
        graphs, (model, held_out, _) = trained_on(name, arguments.data)
        positives = [graphs[place] for place in held_out if graphs[place].y][: arguments.molecules]
        predictor, _, whole_truth = open_inputs(model, positives)
        scopes, labels = predictor.scopes(Variants.clean(predictor.targets)), predictor.clean_labels
        meter, rows = FaithfulnessMeter(predictor, 0), {}
        for explainer in arguments.explainers:
            found = as_explainer(explainer).fit(predictor, 0).ranked(predictor, scopes, labels, 0)
            columns = best_matching(predictor, found, positives, TopSets(), 0).assign(
                auroc_union=auroc(found, whole_truth.edges.take(predictor.targets)),  # type: ignore[union-attr]
                faithfulness=meter.measure(found, labels).value,
            )
            rows[explainer] = columns.mean()
        table = pd.DataFrame(rows).T
        bench = Bench(predictor, as_explainer("random"), predictor.targets, 0)
        rules = best_matching_columns(bench, positives).mean().filter(regex="aromatic|heteroatom")
        correlations = table.corr("spearman").faithfulness[["auroc_best", "auroc_union"]]
        print(f"{len(positives)} positives\n{table.round(3)}\n{rules.round(3).to_string()}")
        print(f"Rank correlation with faithfulness:\n{correlations.round(2).to_string()}", flush=True)


class _OnEdgeMasks(nn.Module):
    """One mask a call, as in PyG's CaptumExplainer."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).requires_grad_(False)

    def forward(self, masks: Tensor, graph: Data) -> Tensor:
        set_masks(self.model, masks[0], graph.edge_index, apply_sigmoid=False)
        output = self.model(graph.x, graph.edge_index, graph.edge_attr)
        clear_masks(self.model)
        return output


def _captum(model: nn.Module, name: str) -> Callable[[Data], object]:
    wrapped = _OnEdgeMasks(model)
    attribute = {
        "grad": Saliency(wrapped).attribute,
        "guidedbp": GuidedBackprop(wrapped).attribute,
        "gradcam": LayerGradCam(wrapped, wrapped.model.get_submodule("convs")[-1]).attribute,  # type: ignore[index]
        "ig": partial(IntegratedGradients(wrapped).attribute, internal_batch_size=1),
    }[name]
    return lambda graph: attribute(
        torch.ones(1, graph.num_edges, requires_grad=True),
        target=int(graph.y),
        additional_forward_args=(graph,),
    )


def _pyg(model: nn.Module, name: str, graphs: list[Data]) -> float:
    algorithm = explain.GNNExplainer(100) if name == "gnnexplainer" else explain.PGExplainer(1)
    explainer = explain.Explainer(
        copy.deepcopy(model), algorithm, "phenomenon", CONFIG, edge_mask_type="object"
    )

    def on(work: Callable) -> Callable[[Data], object]:
        return lambda graph: work(graph.x, graph.edge_index, target=graph.y, edge_attr=graph.edge_attr)

    fitting, ours = 0.0, PGExplainer()
    if name == "pgexplainer":
        fitting = ours.epochs * loop_seconds(
            on(partial(algorithm.train, 0, explainer.model)), graphs[: ours.fit_nodes]
        )
    return fitting + loop_seconds(on(explainer), graphs)


def peers(arguments: Namespace) -> None:
    graphs, (model, _, _) = trained_on("benzene", arguments.data)
    graphs = graphs[:1000]
    for name in ("grad", "guidedbp", "gradcam", "ig", "gnnexplainer", "pgexplainer"):
        gxbench.explain_many(model, graphs[:8], list(range(8)), name)  # loads the kernels
        ours = seconds(partial(gxbench.explain_many, model, graphs, list(range(len(graphs))), name))
        theirs = (
            _pyg(model, name, graphs)
            if name.endswith("explainer")
            else loop_seconds(_captum(model, name), graphs)
        )
        print(f"{name}: {ours:.2f} s against {theirs:.1f} s, {theirs / ours:.0f}x", flush=True)


def audit(arguments: Namespace) -> None:
    graphs, (model, held_out, _) = trained_on("benzene", arguments.data)
    gxbench.audit(model, graphs[:4], "ig")  # loads the kernels
    for count in arguments.sizes:
        start, molecules = time.process_time(), [graphs[place] for place in held_out[:count]]
        wall, memory = seconds_and_memory(partial(gxbench.audit, model, molecules, "ig"))
        print(
            f"{count} molecules: {wall:.1f} s, {time.process_time() - start:.0f} s of CPU, {memory / 2**30:.2f} GiB"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (truth, peers, audit)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--datasets", nargs="+", default=WITH_TRUTH)
    parser.add_argument("--explainers", nargs="+", default=EXPLAINERS)
    parser.add_argument("--molecules", type=int, default=200, help="of each dataset, for truth")
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 2000], help="for audit")
    chosen = parser.parse_args()
    parts[chosen.part](chosen)
