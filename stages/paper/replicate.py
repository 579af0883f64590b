"""Train, fit and attack again under the `as_published` parameters."""

from gxbench.attacks.flip import RandomFlipping
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.rewire import RandomRewiring
from gxbench.auditing.rows import stacked
from gxbench.engine.predictor import Predictor
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.classifier import Training
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_device, read_seeds
from stages.common.stage import run_stage
from stages.paper import blocks, stored
from stages.paper.benches import bench_on, keyed
from stages.paper.validation import validate_params


def main(dataset: str) -> None:
    published = read_block("as_published", blocks.AsPublished)
    training = Training(**published.model)
    settings, budget, threat = blocks.attack_of(dataset, published.attack)
    parts = []
    for seed, data in stored.graphs(dataset, read_seeds()):
        predictor = Predictor(training.gcn(data, seed), data, device=read_device())
        explainer = read_block("explainers.pgexplainer", PGExplainer).fit(predictor, seed)
        bench = bench_on(predictor, explainer, data, seed)
        for attack in (GXAttack(**settings), RandomFlipping(), RandomRewiring()):
            parts.append(keyed(bench.attack(attack, budget, threat), data, attack=attack.name, seed=seed))
    write_groups({"targets": stacked(parts)["targets"]}, path_of("as_published", dataset))


if __name__ == "__main__":
    run_stage(main, validate_params)
