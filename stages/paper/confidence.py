"""Tables 4 to 10: GXAttack by the confidence of the clean prediction."""

import numpy as np
import pandas as pd

from gxbench.report.tidy import TABLE1_METRICS
from stages.paper.counts import tidy_with_counts

GROUPS = ["G5", "G6", "G7", "G8", "G9"]
BOUNDS = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0]


def group_of(confidence: pd.Series) -> np.ndarray:
    """G5 is [0.5, 0.6), and so on up to G9, [0.9, 1]."""
    return np.array(GROUPS)[np.digitize(confidence, BOUNDS[1:-1])]


def table(rows: pd.DataFrame) -> pd.DataFrame:
    grouped = pd.concat([rows.assign(group=group_of(rows.prob_clean)), rows.assign(group="all")])
    grouped["place"] = grouped.groupby(["definitions", "dataset"], sort=False).ngroup()
    return tidy_with_counts(
        grouped.sort_values(["place", "group"], kind="stable"),
        ["definitions", "dataset", "group"],
        [*TABLE1_METRICS, "prob_clean"],
    )
