"""The frame around every stage's script."""

import argparse
import inspect
from collections.abc import Callable

from gxbench.core.errors import exit_on_bad_input
from gxbench.pipeline.recovery import unfinished
from gxbench.pipeline.validation import validate_params


def run_stage(main: Callable[..., None]) -> None:
    """Check the parameters, then call `main` with one command-line argument for each of its own."""
    parser = argparse.ArgumentParser(description=inspect.getdoc(inspect.getmodule(main)))
    for name in inspect.signature(main).parameters:
        parser.add_argument(name)
    arguments = parser.parse_args()
    with exit_on_bad_input():
        validate_params()
        main(**vars(arguments))
        unfinished().clear()
