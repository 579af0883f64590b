"""Compare explainers on their common targets, with paired intervals.

Give two or more saved audits, or one graph and two or more explainers, which are then audited. It ends
with a recommendation.
Writes comparison.md, comparison.tex and comparison.pdf.
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from gxbench.cli._attack_options import add_attack_arguments, attack_options
from gxbench.cli._execution import resumable
from gxbench.cli._inputs import EXPLAINER_HELP, add_input_arguments, open_explainer, read_inputs
from gxbench.cli._running import run_audit
from gxbench.report.folders import AUDIT_FOLDER, COMPARISON_FOLDER, locked
from gxbench.support.errors import InputError

if TYPE_CHECKING:
    from gxbench.report.audit_report import AuditReport


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="saved audit folders, or one graph")
    parser.add_argument(
        "--explainer", nargs="+", action="extend", metavar="E", help=f"with a graph: {EXPLAINER_HELP}"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default="gxbench-comparison",
        metavar="DIR",
        help="a new or empty folder, or an earlier comparison to replace; default: %(default)s",
    )
    _add_audit_arguments(parser)


def run(arguments: Namespace) -> None:
    from gxbench.report.comparison import compare, require_matplotlib

    COMPARISON_FOLDER.check(arguments.out)
    require_matplotlib()
    with resumable(arguments) if arguments.explainer else locked(arguments.out), ExitStack() as locks:
        comparison = compare(
            _run_audits(arguments, locks) if arguments.explainer else _saved_audits(arguments)
        )
        comparison.save(arguments.out)
    print(f"Markdown, LaTeX and PDF: {arguments.out}\n\n{comparison}", end="")


def _add_audit_arguments(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument(
        "--save-audits", type=Path, metavar="DIR", help="with a graph: keep each audit in DIR/E"
    )
    add_input_arguments(parser, graph=False)
    add_attack_arguments(parser)
    return parser


def _saved_audits(arguments: Namespace) -> list[str]:
    if len(arguments.sources) < 2:
        raise InputError("give two or more saved audits, or one graph and two or more of --explainer")
    for name, default in vars(_add_audit_arguments(ArgumentParser()).parse_args([])).items():
        if getattr(arguments, name) != default:
            raise InputError(
                f"--{name.replace('_', '-')} applies to a graph with --explainer, not to saved audits"
            )
    return arguments.sources


def _run_audits(arguments: Namespace, locks: ExitStack) -> dict[str, AuditReport]:
    names = list(dict.fromkeys(arguments.explainer))
    if len(arguments.sources) > 1 or len(names) < 2:
        raise InputError("with --explainer, give one graph and two or more different explainers")
    folders = _audit_folders(arguments, names) if arguments.save_audits else {}
    for folder in folders.values():
        locks.enter_context(locked(folder))
    explainers, options = {name: open_explainer(name, arguments) for name in names}, attack_options(arguments)
    arguments.graph = arguments.sources[0]
    inputs, reports = read_inputs(arguments), {}
    for name, explainer in explainers.items():
        reports[name] = run_audit(arguments, inputs, explainer, options)
        if folders:
            reports[name].save(folders[name])
    return reports


def _audit_folders(arguments: Namespace, names: list[str]) -> dict[str, Path]:
    folders = {name: AUDIT_FOLDER.check(arguments.save_audits / re.sub(r"\W", "-", name)) for name in names}
    if len(set(folders.values())) < len(names):
        raise InputError("--save-audits: two explainers' names differ only in punctuation; rename one")
    out = COMPARISON_FOLDER.check(arguments.out)
    if any(folder.is_relative_to(out) or out.is_relative_to(folder) for folder in folders.values()):
        raise InputError("--save-audits must lie outside --out, which is replaced whole")
    return folders
