"""Attack a model's explanations, and say whether they can be trusted.

Writes targets.csv, flips.csv, edges.csv, summary.json and report.html.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gxbench.cli._attack_options import add_attack_arguments, attack_options, run_audit
from gxbench.cli._execution import resumable
from gxbench.cli._inputs import EXPLAINER_HELP, add_input_arguments, open_explainer, open_inputs
from gxbench.report.folders import AUDIT_FOLDER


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
    add_input_arguments(parser)
    add_attack_arguments(parser)


def run(arguments: Namespace) -> None:
    AUDIT_FOLDER.check(arguments.out)
    explainer, options = open_explainer(arguments.explainer), attack_options(arguments)
    with resumable(arguments):
        report = run_audit(arguments, open_inputs(arguments), explainer, options)
        report.save(arguments.out)
    print(f"{report}\nReport: {arguments.out / 'report.html'}")
