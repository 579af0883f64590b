"""Try every admissible edit, and say which explanations are proved to hold.

Writes certificates.csv and summary.json.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gxbench.cli._attack_options import add_threat_arguments, ranked_as_asked, threat_options
from gxbench.cli._execution import execution_options, resumable
from gxbench.cli._inputs import EXPLAINER_HELP, add_input_arguments, open_explainer, read_inputs
from gxbench.cli.audit import NOT_AS_REQUIRED
from gxbench.report.folders import CERTIFICATES_FOLDER


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--explainer", default="ig", metavar="E", help=f"{EXPLAINER_HELP}; default: %(default)s"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default="gxbench-certificates",
        metavar="DIR",
        help="a new or empty folder, or earlier certificates to replace; default: %(default)s",
    )
    parser.add_argument(
        "--require", choices=["proved"], help=f"exit with {NOT_AS_REQUIRED} unless every target is"
    )
    add_input_arguments(parser)
    group = parser.add_argument_group("edits", "The defaults are those of gxbench.certify.")
    add_threat_arguments(group)
    group.add_argument(
        "--stop-at-break", action="store_true", help="leave a target once a graph is under the pass mark"
    )


def run(arguments: Namespace) -> None:
    from gxbench.api.certifying import certify
    from gxbench.report.certificates import describe_certificates, save_certificates

    CERTIFICATES_FOLDER.check(arguments.out)
    explainer = ranked_as_asked(open_explainer(arguments.explainer, arguments), arguments)
    options = threat_options(arguments) | {"stop_at_break": arguments.stop_at_break}
    with resumable(arguments):
        keywords = read_inputs(arguments)._asdict() | options | execution_options(arguments)
        record = {"origin": keywords.pop("origin"), "command": arguments.command_line}
        table = certify(explainer=explainer, device=arguments.device, **keywords)
        save_certificates(table, arguments.out, record)
    print(f"\n{describe_certificates(table)}\n\nTable: {arguments.out / 'certificates.csv'}", flush=True)
    if arguments.require and (others := int((table.status != arguments.require).sum())):
        print(
            f"--require asks for {arguments.require}, which {others:,} of the targets are not.",
            file=sys.stderr,
        )
        sys.exit(NOT_AS_REQUIRED)
