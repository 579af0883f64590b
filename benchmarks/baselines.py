"""What stands in where no library has the feature. Each function returns seconds."""

import zipfile
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd
import torch
from cases import SEED, Case
from timing import loop_seconds, seconds
from torch import Tensor
from torch_geometric.datasets import FakeHeteroDataset
from torch_geometric.utils import from_networkx

from gxbench.auditing.bench import Bench
from gxbench.auditing.methods import as_attack
from gxbench.engine.predictor import Predictor
from gxbench.engine.program import Occluder
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.subgraphx import SubgraphX
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.threats.threat import THREATS


class _OneGraphAtATime(Predictor):
    def occluder(self, scopes: Scopes, fill: Tensor, *, probe_all: bool = False) -> Occluder:
        batched = super().occluder(scopes, fill, probe_all=probe_all)

        def occlude(owner: np.ndarray, keep: np.ndarray, drawn: np.ndarray | None = None) -> Tensor:
            groups = [np.split(group, group.shape[1], 1) for group in np.split(keep, len(owner))]
            return torch.cat(
                [torch.cat([batched(owner[:1], sample) for sample in group], 2) for group in groups]
            )

        return occlude


def unbatched_subgraphx(case: Case) -> float:
    predictor = _OneGraphAtATime(case.model, case.data)

    def work(node: int) -> object:
        scopes = predictor.scopes(Variants.clean(np.array([node])))
        return SubgraphX().explain(predictor, scopes, predictor.clean_labels[[node]], 0)

    return loop_seconds(work, case.targets())


def unbatched_attack(name: str, budget: int, every: int, case: Case) -> float:
    """Our engine, already set up, on one target at a time and without the audit's controls."""
    predictor = Predictor(case.model, case.data)
    explainer, attack = PGExplainer().fit(predictor, 0), as_attack(name)
    return loop_seconds(
        lambda node: Bench(predictor, explainer, np.array([node]), 0).attack(attack, budget),
        case.targets(every),
    )


def unbatched_faithfulness(case: Case) -> float:
    return _unbatched_ig(lambda bench: bench.map(lambda batch, clean: {}, ""), case, 1)


def unbatched_mislead(case: Case) -> float:
    return _unbatched_ig(lambda bench: bench.attack(as_attack("search"), 3, THREATS["mislead"]), case, 16)


def _unbatched_ig(work: Callable[[Bench], object], case: Case, every: int) -> float:
    predictor, explainer = Predictor(case.model, case.data), IntegratedGradients()
    return loop_seconds(
        lambda node: work(Bench(predictor, explainer, np.array([node]), 0, measures_faithfulness=True)),
        case.targets(every),
    )


def random_networkx_graph(case: Case) -> float:
    nodes, edges = case.data.num_nodes, case.data.num_edges // 2
    return seconds(lambda: from_networkx(nx.gnm_random_graph(nodes, edges, SEED)))


def random_heterogeneous_graph(case: Case) -> float:
    data = case.heterogeneous
    types, relations = len(data.node_types), len(data.edge_types)
    nodes = data.num_nodes // types
    return seconds(
        lambda: FakeHeteroDataset(1, types, relations, nodes, data.num_edges / relations / nodes, 64)
    )


def numpy_load(case: Case) -> float:
    return seconds(lambda: dict(np.load(case.file("npz"))))


def pandas_read(kind: str, case: Case) -> float:
    read = getattr(pd, f"read_{kind}")
    return seconds(lambda: [read(file) for file in case.file(kind).iterdir()])


def unzip(case: Case) -> float:
    with zipfile.ZipFile(case.file("pth")) as archive:
        return seconds(lambda: [archive.read(name) for name in archive.namelist()])


def tables_to_csv(case: Case) -> float:
    tables = case.report.targets, case.report.flips, case.report.edges
    return seconds(lambda: [table.to_csv(case.folder / "table.csv") for table in tables])
