"""Run each attack of the block `search` or `rivals` against each explainer."""

from collections.abc import Iterator

import pandas as pd

from gxbench.attacks.deduction import DeductionAttack
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.loss import LossAttack
from gxbench.attacks.search import Search
from gxbench.explainers.grad import Grad
from gxbench.explainers.ig import IntegratedGradients
from gxbench.threats.threat import THREATS
from stages.common.stage import run_stage
from stages.strength.settings import Common, Comparison, read_settings
from stages.strength.systems import System
from stages.strength.tables import write_means

# Imported, not looked up by name, so that the stage depends on their code.
ATTACKS = {attack.name: attack for attack in (Search(), GXAttack(), LossAttack(), DeductionAttack())}
SIGNED = {each.name: each for each in (Grad(rank_by="magnitude"), IntegratedGradients(rank_by="magnitude"))}


def attacked(comparison: Comparison, common: Common) -> Iterator[pd.DataFrame]:
    for dataset in comparison.datasets:
        system = System.trained(dataset, common, common.seed)
        for threat, explainers in comparison.explainers.items():
            for explainer in explainers:
                bench = system.bench(SIGNED.get(explainer, system.pgexplainer), comparison.targets)
                for attack in comparison.attacks:
                    rows = bench.attack(ATTACKS[attack], comparison.budget, THREATS[threat]).targets
                    yield rows.assign(dataset=dataset, threat=threat, explainer=explainer, attack=attack)


def main(part: str) -> None:
    settings = read_settings()
    rows = attacked(getattr(settings, part), settings.common)
    write_means(
        part, rows, ["dataset", "threat", "explainer", "attack"], ["cosine", "cosine_shared", "flips"]
    )


if __name__ == "__main__":
    run_stage(main)
