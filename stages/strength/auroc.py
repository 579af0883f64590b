"""Score the attacked PGExplainer against the ground truth, on a new graph and model for each seed."""

import pandas as pd

from gxbench.core.ragged import Ragged
from stages.common.stage import run_stage
from stages.strength.settings import read_settings
from stages.strength.systems import System
from stages.strength.tables import write_means


def unattacked(system: System) -> pd.DataFrame:
    bench = system.bench(system.pgexplainer, None)
    return bench.replay(Ragged.empty(len(bench.targets))).targets.assign(seed=system.seed)


def main() -> None:
    settings = read_settings()
    systems = (System.trained(settings.auroc.dataset, settings.common, seed) for seed in settings.auroc.seeds)
    write_means("auroc", map(unattacked, systems), ["seed"], ["auroc_clean"])


if __name__ == "__main__":
    run_stage(main)
