"""Where a dataset lies. That differs between machines and changes no result, so it is no parameter."""

import os
from pathlib import Path


def located(source: str) -> str | Path:
    """The copy in the folder `$GXBENCH_REFERENCE_DATA` if there is one, else the name for `load`."""
    folder = os.environ.get("GXBENCH_REFERENCE_DATA")
    return Path(folder, source) if folder and Path(folder, source).exists() else source
