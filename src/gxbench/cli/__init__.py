"""The `gxbench` command. A subcommand is a file here with a docstring, `add_arguments(parser)` and `run(arguments)`."""

import pkgutil
import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from gxbench.support.exits import exit_on_bad_input

INTERRUPTED = 130  # what a shell reports for Ctrl-C


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    try:
        arguments = _parser().parse_args(argv)
        arguments.command_line = shlex.join(["gxbench", *argv])
        _load_libraries()
        with exit_on_bad_input():
            arguments.run(arguments)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED)


def _load_libraries() -> None:
    """Every command needs them, and from a cold disk they take long enough to be worth a word."""
    from gxbench.support.progress import step

    with step("loading PyTorch"):
        import_module("torch_geometric")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="gxbench", description="Can this GNN explanation be trusted?")
    parser.add_argument("--version", action="version", version=f"gxbench {version('gxbench')}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for _, name, _ in pkgutil.iter_modules(__path__):
        if name.startswith("_"):
            continue
        command = import_module(f"{__name__}.{name}")
        description = command.__doc__ or ""
        subparser = subparsers.add_parser(
            name.replace("_", "-"), help=description.partition("\n")[0], description=description
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser
