"""Run random flipping and random rewiring on every node."""

from gxbench.attacks.flip import RandomFlipping
from gxbench.attacks.rewire import RandomRewiring
from gxbench.auditing.rows import stacked
from gxbench.threats.threat import Budget
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_seeds
from stages.common.stage import run_stage
from stages.paper import blocks
from stages.paper.benches import benches, keyed
from stages.paper.validation import validate_params


def main(dataset: str) -> None:
    budget = blocks.budget_for(dataset, read_block("attack.budget", Budget))
    parts = [
        keyed(bench.attack(attack, budget), data, attack=attack.name, seed=bench.seed)
        for bench, data in benches(dataset, read_seeds())
        for attack in (RandomFlipping(), RandomRewiring())
    ]
    write_groups(stacked(parts), path_of("baselines", dataset))


if __name__ == "__main__":
    run_stage(main, validate_params)
