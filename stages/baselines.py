"""Run random flipping and random rewiring on every node."""

from gxbench.attacks.flip import RandomFlipping
from gxbench.attacks.rewire import RandomRewiring
from gxbench.core.threat import Budget
from gxbench.pipeline import blocks
from gxbench.pipeline.artefacts import path_of, write_tables
from gxbench.pipeline.benches import benches, keyed
from gxbench.pipeline.params import read_block
from gxbench.pipeline.stage import run_stage
from gxbench.runners.rows import stacked


def main(dataset: str) -> None:
    budget = blocks.budget_for(dataset, read_block("attack.budget", Budget))
    parts = [
        keyed(bench.attack(attack, budget), data, attack=attack.name, seed=bench.seed)
        for bench, data in benches(dataset, blocks.seeds())
        for attack in (RandomFlipping(), RandomRewiring())
    ]
    write_tables(stacked(parts), path_of("baselines", dataset))


run_stage(main)
