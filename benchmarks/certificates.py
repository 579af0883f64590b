"""How long certificates take with IG. It wants an idle machine.

python benchmarks/certificates.py [syn2] [molecules] [--data FOLDER] [--targets N]

FOLDER holds a copy of the published molecules. Without it they are downloaded.
"""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import gxbench
from gxbench.datasets.molecules.published import SOURCES
from gxbench.models.classifier import Training
from gxbench.models.gine import train_gine

MOLECULES = "fluoride-carbonyl"


def syn2(arguments: Namespace) -> dict[str, Any]:
    """Two deletions."""
    data = gxbench.load("syn2")
    edits = {"budget": 2, "allowed": lambda u, v, adding: ~adding}
    return {"model": Training().gcn(data, 0), "data": data, "targets": arguments.targets or 100} | edits


def molecules(arguments: Namespace) -> dict[str, Any]:
    """One analogue edit of held-out molecules."""
    graphs = gxbench.load(arguments.data / SOURCES[MOLECULES].file if arguments.data else MOLECULES)
    model, held_out, _ = train_gine(graphs)
    return {
        "model": model,
        "data": [graphs[place] for place in held_out[: arguments.targets or 200]],
        "budget": 1,
    }


def main() -> None:
    cases = {case.__name__: case for case in (syn2, molecules)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{' or '.join(cases)}; default: both")
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--targets", type=int, metavar="N", help="default: 100 nodes and 200 molecules")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"unknown case {unknown.pop()}")
    print("| Case | Targets | Exact | Graphs | Seconds | CPU seconds |\n|---" + "|--:" * 5 + "|")
    for name in arguments.cases or cases:
        options = cases[name](arguments)
        wall, cpu = time.perf_counter(), time.process_time()
        rows = gxbench.certify(**options, explainer="ig")
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        cells = [f"{each:,.0f}" for each in (len(rows), rows.exact.sum(), rows.tried.sum(), wall, cpu)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
