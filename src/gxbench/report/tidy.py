"""Per-target rows to tidy tables: keys, then metric, mean and std."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from gxbench.support.files import atomic

TABLE1_METRICS = [
    "gea_clean", "gea_attacked", "delta_gea", "cosine", "cosine_shared",
    "flips", "delta_label", "delta_prob", "gea_chance", "gea_ceiling",
]  # fmt: skip


def tidy(rows: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """Means over the targets whose status is "ok". `std` is over seeds where there are several, else over targets."""
    keys, rows = list(keys), rows[rows.status == "ok"]
    if "seed" in rows and rows.seed.nunique() > 1:
        rows = rows.groupby([*keys, "seed"], sort=False)[list(metrics)].mean().reset_index()
    groups = rows.groupby(keys, sort=False)[list(metrics)]
    table = pd.concat({"mean": groups.mean().stack(), "std": groups.std().stack()}, axis=1)
    return table.rename_axis([*keys, "metric"]).reset_index()


def interval(values: pd.Series | np.ndarray, confidence: float = 0.95) -> tuple[float, float, float]:
    """The mean and its t interval, leaving out NaN. One value has no interval."""
    values = pd.Series(values, dtype=float).dropna()
    # Scaled here, since SciPy gives NaN for a scale of 0.
    low, high = values.mean() + values.sem() * np.array(stats.t.interval(confidence, len(values) - 1))
    return float(values.mean()), float(low), float(high)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    # Adding 0 turns a rounded -0 into 0. Keys such as beta = 1e-6 keep their digits.
    figures = [name for name in ("mean", "std", "low", "high") if name in table]
    with atomic(path) as temporary:
        table.assign(**{name: table[name].round(4) + 0 for name in figures}).to_csv(
            temporary, index=False, lineterminator="\n"
        )


def write_text(text: str, path: str | Path) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_json(values: Mapping, path: str | Path) -> None:
    write_text(json.dumps(values, indent=2, allow_nan=False) + "\n", path)
