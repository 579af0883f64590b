"""Randomise a model's layers, and see whether its explanations change.

Writes targets.csv, curves.csv and summary.json.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gxbench.cli._execution import execution_options, resumable
from gxbench.cli._inputs import EXPLAINER_HELP, add_input_arguments, open_explainer, read_inputs
from gxbench.report.folders import OutputFolder
from gxbench.support.errors import InputError

SANITY_FOLDER = OutputFolder("gxbench sanity check", ("summary.json", "targets.csv", "curves.csv"))
_SETTINGS: dict[str, dict[str, Any]] = {
    "order": {"choices": ["top-down", "bottom-up"], "help": "default: top-down for mprt, else bottom-up"},
    "similarity": {"choices": ["spearman", "pearson", "mse"], "help": "mprt, smprt; default: spearman"},
    "samples": {"type": int, "metavar": "N", "help": "smprt; default: 50"},
    "noise": {"choices": ["inputs", "weights"], "help": "smprt; default: inputs"},
    "noise_level": {"type": float, "metavar": "LEVEL", "help": "smprt; default: 0.1"},
    "pool": {"type": int, "metavar": "NODES", "help": "emprt: scopes in one histogram; default: 16"},
    "bins": {"type": int, "help": "emprt; default: 100"},
    "complexity": {"choices": ["histogram", "shares", "evenness"], "help": "emprt; default: histogram"},
    "scores": {"choices": ["signed", "absolute", "normalised"], "help": "emprt; default: signed"},
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--explainer", default="ig", metavar="E", help=f"{EXPLAINER_HELP}; default: %(default)s"
    )
    parser.add_argument(
        "--test", choices=["mprt", "smprt", "emprt"], default="emprt", help="default: %(default)s"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default="gxbench-sanity",
        metavar="DIR",
        help="a new or empty folder, or an earlier check to replace; default: %(default)s",
    )
    add_input_arguments(parser)
    group = parser.add_argument_group("settings of the test")
    for name, options in _SETTINGS.items():
        group.add_argument(_flag(name), **options)


def run(arguments: Namespace) -> None:
    from gxbench.execution.executor import Executor
    from gxbench.randomisation.run import TESTS, Randomised
    from gxbench.randomisation.summary import describe, save, summarise
    from gxbench.support.progress import step

    SANITY_FOLDER.check(arguments.out)
    settings = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    if foreign := [name for name in settings if name not in TESTS[arguments.test].model_fields]:
        raise InputError(f"{_flag(foreign[0])} is no setting of --test {arguments.test}")
    test, explainer = TESTS[arguments.test](**settings), open_explainer(arguments.explainer, arguments)
    with resumable(arguments):
        inputs = read_inputs(arguments)
        executor = Executor.of(**execution_options(arguments))
        with step(f"{test.name} of {explainer.name}"):
            opened = inputs.opened(arguments.device).explained_by(explainer, inputs.over)
            randomised = Randomised(
                opened, explainer, inputs.targets, inputs.predicted_class, inputs.seed, executor
            )
            scores, curves = randomised.scores(test), randomised.curves(test)
        summary = {"kind": SANITY_FOLDER.signature, "explainer": explainer.name, "seed": inputs.seed}
        summary |= summarise(test, scores, curves) | {"command": arguments.command_line}
        with SANITY_FOLDER.replacing(arguments.out) as folder:
            save(folder, summary, scores, curves)
    print(f"{describe(summary)}\nTables: {arguments.out}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
