"""How a command or a stage ends on an error that the user can fix."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from gxbench.support.errors import InputError, describe


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """Turn bad input into one line on standard error and a non-zero exit."""
    try:
        yield
    except ValidationError as error:
        sys.exit(f"error: {describe(error)}")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
