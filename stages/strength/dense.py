"""Run GXAttack on its block of candidates, and a plain implementation of it on all pairs."""

from functools import partial

import numpy as np
import pandas as pd

from gxbench.attacks.gxattack import GXAttack
from gxbench.execution.checkpoint import Tables
from gxbench.explainers.pgexplainer import PGExplainer
from stages.common.stage import run_stage
from stages.strength.dense_oracle import DenseSystem
from stages.strength.settings import Common, Limits, read_settings
from stages.strength.systems import System
from stages.strength.tables import write_means


def on_all_pairs(dense: DenseSystem, budget: int, target: int) -> Tables:
    return {"cosine": np.array([dense.attacked_cosine(target, budget, seed=target)])}


def attacked(dataset: str, limits: Limits, common: Common) -> pd.DataFrame:
    system = System.trained(dataset, common, common.seed)
    bench = system.bench(system.pgexplainer, limits.targets)
    assert isinstance(bench.explainer, PGExplainer)
    job = partial(on_all_pairs, DenseSystem(system.model, bench.explainer.mlp, system.data), limits.budget)
    dense = np.concatenate(
        [each["cosine"] for each in bench.executor.map(job, bench.targets.tolist(), "all pairs")]
    )
    rows = bench.attack(GXAttack(), limits.budget).targets
    return rows.assign(dataset=dataset, block=rows.cosine, all_pairs=dense, difference=dense - rows.cosine)


def main() -> None:
    settings = read_settings()
    rows = [attacked(dataset, limits, settings.common) for dataset, limits in settings.dense.items()]
    write_means("dense", rows, ["dataset"], ["block", "all_pairs", "difference"])


if __name__ == "__main__":
    run_stage(main)
