"""The one style of every figure."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from gxbench.support.files import atomic

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "*"]

_STYLE: dict = {
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "font.size": 9.5,
    "figure.titlesize": 11.5,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "image.cmap": "cividis",
    "pdf.fonttype": 42,
}
# Without versions and dates, so that equal figures have equal bytes.
_METADATA: dict = {
    ".png": {"Software": None},
    ".pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


@contextmanager
def figure(
    path: str | Path, rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4), **subplots: object
) -> Iterator[tuple[Figure, np.ndarray]]:
    """A figure of `size` inches and its [rows, columns] axes, saved to `path` (.png or .pdf) on leaving."""
    with mpl.rc_context(_STYLE):
        drawing = Figure(figsize=size, layout="constrained")
        yield drawing, drawing.subplots(rows, columns, squeeze=False, **subplots)  # type: ignore[call-overload]
        with atomic(path) as temporary:
            drawing.savefig(temporary, dpi=130, metadata=_METADATA[temporary.suffix])
