"""How strong the attacks are. Tuning used seeds 7 to 9; the documented figures use seed 0."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from torch_geometric import nn as pyg

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.local import LocalFlipping
from gxbench.auditing.bench import Bench
from gxbench.auditing.inputs import open_inputs
from gxbench.auditing.methods import as_attack, as_explainer
from gxbench.core.ragged import Ragged
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.classifier import Training
from gxbench.report.tidy import interval
from gxbench.support.seeds import seeded_globals
from gxbench.threats.threat import THREATS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import zoo
from dense_oracle import DenseSystem

MOTIF_TRAINING = Training(layers=3, epochs=2000, learning_rate=0.005, weight_decay=0.0)


def bench_of(name: str, explainer: str, seed: int, count: int | None = None) -> tuple[Bench, pyg.GCN]:
    data, motifs = gxbench.load(name, seed=seed), name == "ba-shapes"
    model = (MOTIF_TRAINING if motifs else Training()).gcn(data, seed)
    predictor, _, truth = open_inputs(model, data)
    nodes = np.flatnonzero(data.motif) if motifs else predictor.nodes
    targets = nodes if count is None else np.sort(np.random.default_rng(seed).permutation(nodes)[:count])
    method = (
        PGExplainer(layer=-2, fit_nodes=256)
        if motifs and explainer == "pgexplainer"
        else as_explainer(explainer).model_copy(update={"rank_by": "magnitude"})
    )
    return Bench(predictor, method.fit(predictor, seed), targets, seed, truth), model


def dense(arguments: argparse.Namespace) -> None:
    """GXAttack's block of candidates against all pairs."""
    for name, count, budget in (("syn1", None, 10), ("syn2", arguments.targets or 30, 15)):
        bench, model = bench_of(name, "pgexplainer", arguments.seed, count)
        assert isinstance(bench.explainer, PGExplainer)
        system = DenseSystem(model, bench.explainer.mlp, gxbench.load(name, seed=arguments.seed))
        theirs = np.mean(
            [system.attacked_cosine(target, budget, target) for target in bench.targets.tolist()]
        )
        print(
            f"{name}: ours {bench.attack(GXAttack(), budget).targets.cosine.mean():.3f}, dense {theirs:.3f}"
        )


def search(arguments: argparse.Namespace) -> None:
    """`search` at budget 3."""
    cases = [
        ("pgexplainer", "paper"),
        ("grad", "paper"),
        ("ig", "paper"),
        ("pgexplainer", "strict"),
        ("grad", "strict"),
    ]
    for explainer, threat in cases:
        cells = []
        for name in ("syn1", "syn2", "syn3"):
            bench, _ = bench_of(name, explainer, arguments.seed, arguments.targets)
            rows = bench.attack(as_attack("search"), 3, THREATS[threat]).targets
            cells.append(f"{rows[THREATS[threat].aim].mean():.3f} ({rows.flips.mean():.2f})")
        print(f"| {explainer}, `{threat}` | {' | '.join(cells)} |", flush=True)


def rivals(arguments: argparse.Namespace) -> None:
    """Every attack's shared cosine under `strict` at budget 3."""
    for name in ("syn2", "syn3", "ba-shapes"):
        for explainer in ("pgexplainer", "grad"):
            bench, _ = bench_of(name, explainer, arguments.seed, arguments.targets or 32)
            attacks = map(as_attack, ("search", "gxattack", "loss", "deduction"))
            means = [
                bench.attack(attack, 3, THREATS["strict"]).targets.cosine_shared.mean() for attack in attacks
            ]
            print(f"| {name}, {explainer} | {' | '.join(f'{mean:.2f}' for mean in means)} |", flush=True)


def auroc(arguments: argparse.Namespace) -> None:
    """PGExplainer's AUROC on all motif nodes of BA-Shapes, for five seeds."""
    for seed in range(arguments.seed, arguments.seed + 5):
        bench, _ = bench_of("ba-shapes", "pgexplainer", seed)
        print(
            f"seed {seed}: {bench.replay(Ragged.empty(len(bench.targets))).targets.auroc_clean.mean():.3f}",
            flush=True,
        )


def models(arguments: argparse.Namespace) -> None:
    """GXAttack against `local` at the same number of flips, for each kind of model, on `--graph`."""
    data = gxbench.load(arguments.graph)
    for name in arguments.models:
        model = zoo.build(name, data.num_features, 16, int(data.y.max()) + 1).train()
        with seeded_globals(arguments.seed):
            Training(epochs=30, weight_decay=5e-4).fit(model, data, data.x, data.edge_index)
        predictor, ids, _ = open_inputs(model.eval(), data)
        targets = ids.select(arguments.targets or 64, predictor, arguments.seed)
        bench = Bench(
            predictor, PGExplainer(fit_nodes=128).fit(predictor, arguments.seed), targets, arguments.seed
        )
        ours = bench.attack(GXAttack(), 15)
        local = bench.attack(LocalFlipping(), ours.targets.flips.to_numpy()).targets
        for row in ours.targets.itertuples():
            plain = zoo.fresh_output(model, data, ours.flips[ours.flips.target == row.target][["u", "v"]])[
                row.target
            ]
            assert plain.argmax() == row.label_attacked == row.label_clean
            assert torch.isclose(plain.softmax(0).max(), torch.tensor(row.prob_attacked), atol=1e-4)
        gain, low, high = interval(local.cosine - ours.targets.cosine)
        means = f"{ours.targets.cosine.mean():.2f} | {local.cosine.mean():.2f}"
        print(f"| {name} | {means} | {gain:+.2f} ({low:+.2f} to {high:+.2f}) |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (dense, search, rivals, auroc, models)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--targets", type=int, help="a sample of this size")
    parser.add_argument("--graph", default="cora")
    kinds = ["gcn-cached", "gcn-batchnorm-skip", "sage", "gat", "gin", "appnp", "sgc", "hand-written"]
    parser.add_argument("--models", nargs="+", default=kinds, choices=zoo.MODELS)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
