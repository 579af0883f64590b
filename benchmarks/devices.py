"""A GPU against two cores of the same machine.

taskset -c 0,1 python benchmarks/devices.py [--models GAT GCN]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from cases import random_graph
from models import MODELS, trained
from run import show

from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.search import Search
from gxbench.auditing.bench import Bench
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.threats.threat import THREATS

NODES = 100_000


def gxattack(predictor: Predictor, fitted: Explainer, targets: np.ndarray) -> object:
    return Bench(predictor, fitted, targets, 0).attack(GXAttack(), 15)


def explain(explainer: Explainer, predictor: Predictor, _: Explainer, targets: np.ndarray) -> object:
    return Bench(predictor, explainer, targets, 0).map(lambda *_: {}, explainer.name)


def search(predictor: Predictor, fitted: Explainer, targets: np.ndarray) -> object:
    bench = Bench(predictor, fitted, targets, 0, measures_faithfulness=True)
    return bench.attack(Search(queries=16), 1, THREATS["mislead"])


# With the number of targets.
WORK: dict[str, tuple[Callable, int]] = {
    "GXAttack": (gxattack, 512),
    "GNNExplainer": (partial(explain, GNNExplainer()), 2048),
    "IG": (partial(explain, IntegratedGradients()), 2048),
    "search under mislead": (search, 8),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["GAT", "GraphSAGE", "GCN"])
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--device", default="cuda")
    arguments, data, rows = parser.parse_args(), random_graph(NODES), []
    torch.set_num_threads(2)
    for name in arguments.models:
        model = trained(name, random_graph(2000), 30)
        predictors = [Predictor(model, data, device=device) for device in ("cpu", arguments.device)]
        fitted = PGExplainer(fit_nodes=64).fit(predictors[0], 0)
        for label in arguments.work:
            (work, count), seconds = WORK[label], []
            for predictor in predictors:
                work(predictor, fitted, np.array([NODES - 1]))  # loads the kernels
                start = time.perf_counter()
                work(predictor, fitted, np.arange(count))
                seconds.append((time.perf_counter() - start) / count)
            times = {
                side: f"{1e3 * each:,.1f} ms" for side, each in zip(("CPU", "GPU"), seconds, strict=True)
            }
            rows.append(
                {"Model": name, "Work": label, **times, "Faster by": f"{seconds[0] / seconds[1]:.2f}×"}
            )
            print(*rows[-1].values(), sep=" | ", flush=True)
    show(rows)


if __name__ == "__main__":
    main()
