"""Time every feature through the API, the command line and DVC, on a usual and a ten times larger input.

It prints the tables of docs/speed.md. Run it on an idle machine.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from cases import Case
from features import FEATURES
from interfaces import command_seconds, stage_seconds
from million import SIZES, audit_row
from timing import seconds_and_memory

PARTS = ("api", "command", "dvc", "million")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", default=".*", metavar="PATTERN", help="the features whose whole names match"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--device", default="cpu", help="for our explainers, attacks and tests")
    arguments = parser.parse_args()
    chosen = [index for index, feature in enumerate(FEATURES) if re.fullmatch(arguments.only, feature.name)]
    with tempfile.TemporaryDirectory() as folder:
        cases = [Case(Path(folder, str(times)), times, arguments.device) for times in (1, 10)]
        if "api" in arguments.parts:
            show([apart(_api_row, index, cases) for index in chosen])
        if {"command", "dvc"} & set(arguments.parts):
            show(_interface_rows(chosen, cases, arguments.parts))
    if "million" in arguments.parts:
        show([apart(audit_row, size, arguments.device) for size in SIZES])


def _api_row(index: int, cases: list[Case]) -> dict[str, str]:
    feature, ours, memory = FEATURES[index], [], []
    rival = feature.rival
    cases = cases if rival.large else cases[:1]
    for case in cases:
        feature.prepare(case)
    before = psutil.Process().memory_info().rss
    feature.api(cases[0])  # loads the compiled kernels
    for case in cases:
        wall, peak = seconds_and_memory(partial(feature.api, case))
        ours.append(wall)
        memory.append(max(peak - before, 0))
    with redirect_stdout(sys.stderr):
        ratios = [rival.seconds(case) / wall for case, wall in zip(cases, ours, strict=True)]
    return {
        "Feature": feature.name,
        "Time": " → ".join(map(_duration, ours)),
        "Growth": f"{ours[1] / ours[0]:.1f}×" if rival.large else "",
        "Memory, MB": " → ".join(f"{each / 1e6:.0f}" for each in memory),
        "Against": rival.name if rival.is_peer else f"*{rival.name}*",
        "Faster by": " → ".join(
            f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 0.1 else 2}f}×" for ratio in ratios
        ),
    }


def _interface_rows(chosen: list[int], cases: list[Case], parts: list[str]) -> list[dict[str, str]]:
    features = [FEATURES[index] for index in chosen if FEATURES[index].command]
    stages = [feature.stage for feature in features if feature.stage and "dvc" in parts]
    by_stage = [stage_seconds(case, stages) for case in cases]
    rows = []
    for feature in features:
        commands = [(case, feature.command(case)) for case in cases if feature.command and "command" in parts]
        rows.append(
            {
                "Feature": feature.name,
                "Command line": " → ".join(_duration(command_seconds(*each)) for each in commands if each[1]),
                "DVC": " → ".join(
                    _duration(times[feature.stage]) for times in by_stage if feature.stage in times
                ),
            }
        )
    return rows


def apart(work: Callable[..., dict[str, str]], *arguments: Any) -> dict[str, str]:
    """In a new process, so that no earlier work counts toward its memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__"])
    with ProcessPoolExecutor(1, context) as pool:
        row = pool.submit(work, *arguments).result()
    print(*row.values(), sep=" | ", file=sys.stderr)
    return row


def _duration(seconds: float) -> str:
    return f"{1e3 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def show(rows: list[dict[str, str]]) -> None:
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
