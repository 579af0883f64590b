"""A generated graph with its trained GCN, on which explainers are fitted and attacked."""

from dataclasses import dataclass

import numpy as np
from torch_geometric.data import Data
from torch_geometric.nn import GCN

from gxbench.auditing.bench import Bench
from gxbench.datasets.loading import load
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.truth import Truth
from gxbench.models.classifier import Training
from stages.common.recovery import stage_executor
from stages.strength.settings import Common


@dataclass(frozen=True)
class System:
    data: Data
    model: GCN
    pgexplainer: PGExplainer  # not yet fitted
    nodes: np.ndarray  # those that can be targets
    seed: int

    @classmethod
    def trained(cls, dataset: str, common: Common, seed: int) -> "System":
        data: Data = load(dataset, seed=seed)
        if (motif := common.motif_datasets.get(dataset)) is None:
            return cls(data, Training().gcn(data, seed), PGExplainer(), np.arange(data.num_nodes), seed)
        return cls(data, motif.model.gcn(data, seed), motif.pgexplainer, np.flatnonzero(data.motif), seed)

    def bench(self, explainer: Explainer, count: int | None) -> Bench:
        predictor = Predictor(self.model, self.data)
        targets = np.sort(np.random.default_rng(self.seed).permutation(self.nodes)[:count])
        truth = Truth.of(self.data, predictor.graph)
        fitted = explainer.fit(predictor, self.seed)
        return Bench(predictor, fitted, targets, self.seed, truth, executor=stage_executor())
