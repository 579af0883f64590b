"""The frame around every stage's script."""

import argparse
import gc
import inspect
from collections.abc import Callable

from gxbench.support.exits import exit_on_bad_input
from stages.common.recovery import unfinished

_NEW_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def run_stage(main: Callable[..., None], validate: Callable[[], None] = lambda: None) -> None:
    """Call `validate`, then `main` with one command-line argument for each of its own."""
    parser = argparse.ArgumentParser(description=inspect.getdoc(inspect.getmodule(main)))
    for name in inspect.signature(main).parameters:
        parser.add_argument(name)
    arguments = parser.parse_args()
    # What was imported stays for good, so no collection need look at it again, least of all the one at exit.
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    with exit_on_bad_input():
        validate()
        main(**vars(arguments))
        unfinished().clear()
