"""Whether `as_published` differs from the paper's Table 1 by its graphs or by its attack. Run it from the root."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from all_pairs import AllPairs, first_draw
from torch import Tensor
from torch_geometric.data import Data

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.auditing.bench import Bench
from gxbench.auditing.inputs import open_inputs
from gxbench.auditing.methods import as_explainer
from gxbench.auditing.rows import flips_from_rows
from gxbench.datasets.shapeggen import ShapeGGen
from gxbench.datasets.validation import to_data
from gxbench.models.classifier import Training
from gxbench.report.tidy import write_table
from gxbench.support.parallel import one_thread

sys.path.append(str(Path(__file__).parents[1]))
from stages.common.markdown import text_grid
from stages.common.params import read_block, read_names, read_seeds, split
from stages.common.statistics import estimates
from stages.paper import blocks, replication
from stages.paper.published import beside_table1

SCHEMES = ("block", "pairs", "directions")
SMALL = 100  # nodes; in a smaller graph, all are targets


def graph_of(dataset: str, seed: int, folder: Path | None) -> Data:
    if folder is not None:
        return gxbench.load(folder / f"{dataset}.npz")
    _, settings = split(read_block(f"datasets.{dataset}", dict), "max_budget")
    return to_data(ShapeGGen(**settings).generate(seed))


def sample(logits: Tensor, count: int, generator: np.random.Generator) -> np.ndarray:
    """One node from each of `count` equal bands of confidence, which decides most of the flips and of ΔProb."""
    order = logits.softmax(1).amax(1).argsort(stable=True).numpy()
    if len(order) < max(SMALL, count):
        return np.sort(order)
    return np.sort(order[((np.arange(count) + generator.random()) * len(order) / count).astype(int)])


def attacked(dataset: str, data: Data, seed: int, schemes: list[str], count: int) -> Iterator[pd.DataFrame]:
    """The rows of each scheme, on one model and one sample of targets."""
    published = read_block("as_published", blocks.AsPublished)
    settings, budget, threat = blocks.attack_of(dataset, published.attack)
    attack, model = GXAttack(**settings), Training(**published.model).gcn(data, seed).requires_grad_(False)
    predictor, _, truth = open_inputs(model, data)
    targets = sample(model(data.x, data.edge_index), count, np.random.default_rng(seed))
    # Neither this attack nor the neighbourhood GEA reads the scores, so the cheapest explainer serves.
    bench = Bench(predictor, as_explainer("random"), targets, seed, truth)
    for scheme in schemes:
        if scheme == "block":
            outcome = bench.attack(attack, budget, threat)
        else:
            # The released code has twice the step that `as_published` gives a pair, and one budget for all datasets.
            limits = {
                "pairs": (False, budget, attack.step_size),
                "directions": (True, published.attack["budget"], 2 * attack.step_size),
            }
            dense = AllPairs(model, data, *limits[scheme], attack.steps)
            draws = attack.samples, attack.min_flips, attack.max_flips
            rows = [
                (target, u, v)
                for target in targets.tolist()
                for u, v in first_draw(
                    dense.probabilities(target), np.random.default_rng([seed, target]), *draws
                )
            ]
            flips = pd.DataFrame(rows, columns=["target", "u", "v"])
            outcome = bench.replay(flips_from_rows(predictor.graph, targets, flips))
        yield outcome.targets.assign(dataset=dataset, scheme=scheme, seed=seed)


def gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Our means minus the paper's, with t intervals over the seeds."""
    keys, metrics = ["dataset", "scheme"], [*replication.TOLERANCES, "gea_clean"]
    rows = replication.with_neighbourhood_gea(rows[rows.status == "ok"])
    means = rows.groupby([*keys, "seed"], sort=False)[metrics].mean().reset_index()
    table = beside_table1(estimates(means, keys, metrics).assign(attack="gxattack"))
    return table.assign(**{name: table[name] - table.paper for name in ("mean", "low", "high")})


def cell(line: pd.Series) -> str:
    digits = 1 if line.metric == "flips" else 3
    bold = "**" * (abs(line["mean"]) > replication.TOLERANCES.get(line.metric, np.inf))
    return (
        f"{bold}{round(line['mean'], digits) + 0:+.{digits}f}{bold} ± {line.high - line['mean']:.{digits}f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--graphs", type=Path, help="a folder of the authors' syn*.npz; by default, our draws"
    )
    parser.add_argument("--datasets", nargs="+", help="by default, all that there are")
    parser.add_argument("--schemes", nargs="+", choices=SCHEMES, default=SCHEMES)
    parser.add_argument("--targets", type=int, default=20, help="for each seed")
    parser.add_argument("--rows", type=Path, help="a CSV file for each target's figures")
    arguments = parser.parse_args()
    folder = arguments.graphs
    datasets = arguments.datasets or [
        name for name in read_names("datasets") if folder is None or (folder / f"{name}.npz").exists()
    ]
    if not datasets:
        parser.error(f"--graphs: {folder} holds no file such as syn1.npz")
    with one_thread():
        rows = pd.concat(
            part
            for dataset in datasets
            for seed in read_seeds()
            for part in attacked(
                dataset, graph_of(dataset, seed, folder), seed, arguments.schemes, arguments.targets
            )
        )
    if arguments.rows:
        write_table(rows, arguments.rows)
    table = gaps(rows)
    print(text_grid(table.assign(text=table.apply(cell, axis=1)), ["dataset", "scheme"], "metric"))


if __name__ == "__main__":
    main()
