"""Vary GXAttack's budget, steps and beta, one at a time."""

from functools import cache, partial

from gxbench.attacks.gxattack import GXAttack
from gxbench.auditing.rows import stacked
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_seeds
from stages.common.stage import run_stage
from stages.paper import blocks
from stages.paper.benches import benches, keyed
from stages.paper.validation import validate_params


def main() -> None:
    sweeps = read_block("sweeps", blocks.Sweeps)
    settings, budget, threat = blocks.attack_of(sweeps.dataset, read_block("attack", dict))
    parts = []
    for bench, data in benches(sweeps.dataset, read_seeds()[: sweeps.seeds]):
        attack = cache(partial(bench.attack, threat=threat))  # each sweep passes through the default settings
        for parameter in ("budget", "steps", "beta"):
            for value in getattr(sweeps, parameter):
                if parameter == "budget":
                    outcome = attack(GXAttack(**settings), value)
                else:
                    outcome = attack(GXAttack(**settings | {parameter: value}), budget)
                parts.append(keyed(outcome, data, parameter=parameter, value=float(value), seed=bench.seed))
    write_groups({"targets": stacked(parts)["targets"]}, path_of("sweeps", "gxattack"))


if __name__ == "__main__":
    run_stage(main, validate_params)
