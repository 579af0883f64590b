"""Attack a model's explanations, and say whether they can be trusted.

Writes targets.csv, flips.csv, edges.csv, summary.json, summary.md and report.html.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gxbench.cli._attack_options import add_attack_arguments, attack_options
from gxbench.cli._execution import resumable
from gxbench.cli._inputs import EXPLAINER_HELP, add_input_arguments, open_explainer, read_inputs
from gxbench.cli._running import run_audit
from gxbench.report.folders import AUDIT_FOLDER
from gxbench.support.errors import InputError

NOT_AS_REQUIRED = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--explainer", default="pgexplainer", metavar="E", help=f"{EXPLAINER_HELP}; default: %(default)s"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default="gxbench-audit",
        metavar="DIR",
        help="a new or empty folder, or an earlier audit to replace; default: %(default)s",
    )
    parser.add_argument(
        "--require", choices=["stable"], help=f"exit with {NOT_AS_REQUIRED} on any other verdict"
    )
    parser.add_argument(
        "--every-edge",
        action="store_true",
        help="save every score, not only the 1,000 first of an explanation",
    )
    add_input_arguments(parser, auto=True)
    add_attack_arguments(parser)


def run(arguments: Namespace) -> None:
    from gxbench.support.progress import step

    if arguments.max_targets and arguments.targets != "auto":
        raise InputError("--max-targets needs --targets auto")
    AUDIT_FOLDER.check(arguments.out)
    explainer, options = open_explainer(arguments.explainer, arguments), attack_options(arguments)
    with resumable(arguments):
        report = run_audit(arguments, read_inputs(arguments), explainer, options)
        with step("saving the report"):
            report.save(arguments.out, every_edge=arguments.every_edge)
    print(f"\n{report}\n\nReport: {arguments.out / 'report.html'}", flush=True)
    if arguments.require not in (None, label := report.verdict.label):
        print(f"The verdict is {label}, and --require asks for {arguments.require}.", file=sys.stderr)
        sys.exit(NOT_AS_REQUIRED)
