"""Run GXAttack on every node, and `local`, which shares its candidates, at the budget and at GXAttack's flips."""

from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.local import LocalFlipping
from gxbench.auditing.rows import stacked
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_seeds
from stages.common.stage import run_stage
from stages.paper import blocks
from stages.paper.benches import benches, keyed
from stages.paper.validation import validate_params


def main(dataset: str) -> None:
    settings, budget, threat = blocks.attack_of(dataset, read_block("attack", dict))
    attack = GXAttack(**settings)
    local = LocalFlipping(beta=attack.beta, candidates=attack.candidates, samples=attack.samples)
    parts = []
    for bench, data in benches(dataset, read_seeds()):
        outcomes = {
            "gxattack": bench.attack(attack, budget, threat),
            "local": bench.attack(local, budget, threat),
        }
        outcomes["local_matched"] = bench.attack(local, outcomes["gxattack"].targets.flips.to_numpy(), threat)
        parts += [keyed(outcome, data, attack=name, seed=bench.seed) for name, outcome in outcomes.items()]
    write_groups(stacked(parts), path_of("attacks", dataset))


if __name__ == "__main__":
    run_stage(main, validate_params)
