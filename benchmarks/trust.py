"""The figures of docs/faithfulness.md. Tuning used seed 7; the documented figures use seed 0."""

import argparse
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from captum.attr import ShapleyValueSampling
from removal_peers import by_removal
from timing import seconds
from torch import nn
from torch_geometric.data import Data
from torch_geometric.utils import k_hop_subgraph

import gxbench
from gxbench.attacks.worst_case import WorstCase
from gxbench.explainers.shapley import Shapley
from gxbench.metrics import levels
from gxbench.models.classifier import Training
from gxbench.report.measures import usable
from gxbench.report.tidy import interval
from gxbench.support.seeds import seeded_globals

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from impostors import IMPOSTORS
from removal_oracle import Oracle, edited

TARGETS = 200
MOTIF_TRAINING = Training(layers=3, epochs=2000, learning_rate=0.005, weight_decay=0.0)
PUBLISHED = [
    "shapley",
    "ig",
    "occlusion",
    "grad",
    "guidedbp",
    "gradcam",
    "gnnexplainer",
    "pgexplainer",
    "pgm",
]


@cache
def system(graph: str, seed: int) -> tuple[nn.Module, Data]:
    data = gxbench.load(graph, seed=seed)
    return (MOTIF_TRAINING if graph == "tree-cycles" else Training()).gcn(data, seed), data


def audited(graph: str, explainer: Any, seed: int, targets: int = TARGETS, **options: Any) -> Any:
    return gxbench.audit(*system(graph, seed), explainer, targets=targets, seed=seed, sanity=None, **options)


def show(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def explainers(graph: str, seed: int, *names: str) -> None:
    """Faithfulness, and Robust Fidelity beside IG's. One that is under the mark when clean is not attacked."""
    reference = audited(graph, "ig", seed, budget=0).targets.robust_fidelity_clean
    for name in names or ("refined", *PUBLISHED, "nearest", "low-degree"):
        report = audited(graph, name, seed, budget=0)
        if attacked := report.verdict.figures["clean"].high >= 0.5:
            report = audited(graph, name, seed)
        rows, figures = usable(report.targets), report.verdict.figures
        lead = "{:+.4f} [{:+.4f}, {:+.4f}]".format(
            *interval(rows.robust_fidelity_clean - reference[rows.index])
        )
        beaten = report.summary["counts"]["beat_the_ceiling"]
        robust = figures["attack"] if attacked else "–"
        show(
            name,
            figures["clean"],
            robust,
            rows.robust_fidelity_clean.mean(),
            lead,
            beaten,
            report.verdict.label,
        )


def effort(graph: str, seed: int, name: str = "ig") -> None:
    """Robust faithfulness at the default queries and at four times as many, and the check of the first."""
    reports = [audited(graph, name, seed, attack=WorstCase(queries=queries)) for queries in (None, 1024)]
    means = (report.targets.faithfulness_attacked.mean() for report in reports)
    show(name, *means, _checked(*system(graph, seed), reports[0]))


def _checked(model: nn.Module, data: Data, report: Any) -> str:
    """Every attack and area on the plain model; the levels by brute force on small scopes, and else by sampling."""
    random, exact, errors = np.random.default_rng(0), 0, []
    for row in usable(report.targets).itertuples():
        flips = report.flips[report.flips.target == row.target][["u", "v"]].to_numpy()
        graph = edited(data, flips)
        assert len(flips) <= 3 and model(graph.x, graph.edge_index)[row.target].argmax() == row.label_clean
        # A 2-layer GCN reads three hops, through the degrees.
        nodes, arcs, (target,), _ = k_hop_subgraph(row.target, 3, graph.edge_index, True, len(graph.x))
        oracle = Oracle(model, Data(graph.x[nodes], arcs), int(target))
        scores = report.edges.query("target == @row.target and graph == 'attacked'")
        ranking = scores.sort_values("score", ascending=False)[["u", "v"]].apply(
            partial(np.searchsorted, nodes.numpy())
        )
        assert len(oracle.scope) >= row.k
        assert scores.score.duplicated().any() or abs(oracle.area(ranking) - row.area_attacked) < 1e-3
        span = row.ceiling_attacked - row.chance_attacked
        assert span > 0.05 and row.faithfulness_attacked <= row.faithfulness_clean
        if len(oracle.scope) <= levels.EXACT_EDGES:
            exact += 1
            assert np.allclose(oracle.levels(), (row.chance_attacked, row.ceiling_attacked), atol=1e-3)
        else:
            areas = [oracle.area(ranking.sample(frac=1, random_state=random)) for _ in range(12)]
            assert max(areas) <= row.ceiling_attacked + 1e-3
            errors.append((np.mean(areas) - row.chance_attacked) / span)
    mean, low, high = interval(np.array(errors))
    return f"accepted; {exact} exact; sampled chance off by {mean:+.3f} [{low:+.3f}, {high:+.3f}]"


def ceiling(graph: str, seed: int) -> None:
    """The searched levels against the exact ones, on scopes of 4 to 12 edges and of 13 to 18."""
    sizes = gxbench.explain_many(*system(graph, seed), None, "fixed-hash").groupby("target").size()
    for fewest, most in ((4, 12), (13, 18)):
        found, usual = [], levels.EXACT_EDGES
        for levels.EXACT_EDGES in (most, 1):
            found.append(
                gxbench.faithfulness(
                    *system(graph, seed), "random", sizes.index[sizes.between(fewest, most)][:100]
                )
            )
        levels.EXACT_EDGES = usual
        exact, searched = (each[found[0].status == "ok"] for each in found)
        span = exact.ceiling - exact.chance
        reached, error = (searched.ceiling - exact.chance) / span, (searched.chance - exact.chance) / span
        show(f"{fewest} to {most}", len(span), reached.mean(), reached.min(), error.abs().mean())


def impostors(graph: str, seed: int, *names: str) -> None:
    """Their clean faithfulness, and their verdict under each threat model. It does not depend on the attack."""
    for impostor in [each for each in IMPOSTORS if getattr(each, "__name__", each) in names] or IMPOSTORS:
        reports = [
            audited(graph, impostor, seed, 40, attack="local", threat=threat)
            for threat in ("mislead", "paper", "strict")
        ]
        labels = (report.verdict.label for report in reports)
        show(reports[0].settings["explainer"], reports[0].verdict.figures["clean"], *labels)


def verdicts(graph: str, seed: int) -> None:
    """The default audit, each seed with its own model and targets."""
    for each in range(seed, seed + 10):
        found = [audited(graph, name, each).verdict for name in ("grad", "refined", "nearest")]
        show(each, *(f"{one.label} ({one.figures['clean']} → {one.figures['attack']})" for one in found))


def cost(graph: str, seed: int) -> None:
    """The time to explain every node, as a multiple of IG's."""
    times = {}
    for name in ("ig", "refined", "shapley", "occlusion"):
        (explain := partial(gxbench.explain_many, *system(graph, seed), None, name))()
        times[name] = seconds(explain)
    show(
        f"ig {times['ig'] * 1e3:.0f} ms",
        *(f"{name} {times[name] / times['ig']:.1f}×" for name in list(times)[1:]),
    )


def shapley(graph: str, seed: int) -> None:
    """Captum's error and time, and the least effort with which ours is as close to the exact values."""
    model, data = system(graph, seed)
    sizes = gxbench.explain_many(model, data, None, "fixed-hash").groupby("target").size()
    targets = sizes.index[sizes.between(12, 16)][:50].tolist()

    def ours(samples: int) -> pd.Series:
        found = gxbench.explain_many(model, data, targets, Shapley(samples=samples), seed)
        return found.set_index(["target", "u", "v"]).score.sort_index()

    def theirs(orders: int) -> pd.Series:
        with seeded_globals(seed):
            return pd.concat(
                {
                    each: by_removal(ShapleyValueSampling, model, data, each, n_samples=orders)
                    for each in targets
                }
            )

    def error(found: pd.Series) -> float:
        return float(
            np.sqrt(((found - exact) ** 2).groupby(level=0).sum() / (exact**2).groupby(level=0).sum()).mean()
        )

    exact = ours(2**15)
    for orders in (25, 200):
        goal, peer = error(theirs(orders)), seconds(partial(theirs, orders))
        samples = next(2**power for power in range(1, 16) if error(ours(2**power)) <= goal)
        mine = seconds(partial(ours, samples))
        show(
            orders,
            round(orders * len(exact) / len(targets)),
            goal,
            peer,
            2 * samples,
            error(ours(samples)),
            mine,
            f"{peer / mine:.0f}×",
        )


def main() -> None:
    parts: dict[str, Callable] = {
        part.__name__: part for part in (explainers, effort, ceiling, impostors, verdicts, cost, shapley)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("graphs", nargs="+", metavar="GRAPH", help="what gxbench.load takes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="EXPLAINER", help="for explainers, effort and impostors"
    )
    arguments = parser.parse_args()
    for graph in arguments.graphs:
        print(f"{graph}: {parts[arguments.part].__doc__}")
        parts[arguments.part](graph, arguments.seed, *arguments.only)


if __name__ == "__main__":
    main()
