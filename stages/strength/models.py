"""Run GXAttack, and local flipping at the same number of flips, on each kind of model."""

import pandas as pd
from torch_geometric.data import Data

from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.local import LocalFlipping
from gxbench.auditing.bench import Bench
from gxbench.auditing.inputs import open_inputs
from gxbench.datasets.loading import load
from gxbench.support.errors import InputError
from gxbench.support.seeds import seeded_globals
from stages.common.locations import located
from stages.common.recovery import stage_executor
from stages.common.stage import run_stage
from stages.strength.networks import NETWORKS
from stages.strength.settings import Models, read_settings
from stages.strength.tables import write_means


def attacked(network: str, data: Data, block: Models, seed: int) -> pd.DataFrame:
    with seeded_globals(seed):
        model = NETWORKS[network](data.num_features, block.training.width, int(data.y.max()) + 1)
        block.training.fit(model, data, data.x, data.edge_index)
    predictor, ids, _ = open_inputs(model.eval(), data)
    targets = ids.select(block.targets, predictor, seed)
    bench = Bench(predictor, block.pgexplainer.fit(predictor, seed), targets, seed, executor=stage_executor())
    rows = bench.attack(GXAttack(), block.budget).targets
    local = bench.attack(LocalFlipping(), rows.flips.to_numpy()).targets.cosine
    return rows.assign(model=network, gxattack=rows.cosine, local=local, difference=local - rows.cosine)


def main() -> None:
    settings = read_settings()
    block, seed = settings.models, settings.common.seed
    if unknown := [name for name in block.networks if name not in NETWORKS]:
        raise InputError(f"strength.models.networks: {unknown[0]!r} is none of {', '.join(NETWORKS)}")
    data = load(located(block.dataset), seed=seed)
    rows = [attacked(network, data, block, seed) for network in block.networks]
    write_means("models", rows, ["model"], ["gxattack", "local", "difference", "flips"])


if __name__ == "__main__":
    run_stage(main)
