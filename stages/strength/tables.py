"""The study's tidy tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from gxbench.report.tidy import write_table
from stages.common.statistics import estimates


def path_of(part: str) -> Path:
    return Path("metrics", "strength", f"{part}.csv")


def write_means(part: str, rows: Iterable[pd.DataFrame], keys: Sequence[str], metrics: Sequence[str]) -> None:
    """Means and t intervals over the targets that have a result, and their number."""
    kept = pd.concat(rows).query("status == 'ok'")
    counts = kept.groupby(list(keys), sort=False).size().reset_index(name="mean").assign(metric="targets")
    write_table(pd.concat([estimates(kept, keys, metrics), counts]), path_of(part))
