"""Vary GXAttack's budget, steps and beta, one at a time."""

from gxbench.attacks.gxattack import GXAttack
from gxbench.pipeline import blocks
from gxbench.pipeline.artefacts import path_of, write_tables
from gxbench.pipeline.benches import benches, keyed
from gxbench.pipeline.params import read_block
from gxbench.pipeline.stage import run_stage
from gxbench.runners.rows import stacked


def main() -> None:
    sweeps = read_block("sweeps", blocks.Sweeps)
    settings, budget, threat = blocks.attack_of(sweeps.dataset, read_block("attack", dict))
    parts = []
    for bench, data in benches(sweeps.dataset, blocks.seeds()[: sweeps.seeds]):
        for parameter in ("budget", "steps", "beta"):
            for value in getattr(sweeps, parameter):
                if parameter == "budget":
                    outcome = bench.attack(GXAttack(**settings), value, threat)
                else:
                    outcome = bench.attack(GXAttack(**settings | {parameter: value}), budget, threat)
                parts.append(keyed(outcome, data, parameter=parameter, value=float(value), seed=bench.seed))
    write_tables({"targets": stacked(parts)["targets"]}, path_of("sweeps", "gxattack"))


run_stage(main)
