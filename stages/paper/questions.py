"""The evidence for RQ1 and RQ2: GXAttack alone, and against the random baselines."""

import pandas as pd

from stages.common.statistics import estimates


def table(rows: pd.DataFrame) -> pd.DataFrame:
    """With t intervals over seeds; the differences between attacks are paired by seed."""
    measures = ["gea_clean", "gea_chance", "delta_gea", "delta_label"]
    means = rows[rows.status == "ok"].pivot_table(
        measures, ["definitions", "dataset", "seed"], "attack", sort=False
    )
    evidence = {
        "gea_over_chance": means.gea_clean.gxattack - means.gea_chance.gxattack,
        "delta_gea": means.delta_gea.gxattack,
        "delta_label": means.delta_label.gxattack,
        "delta_gea_over_flip": means.delta_gea.gxattack - means.delta_gea.flip,
        "delta_label_under_rewire": means.delta_label.rewire - means.delta_label.gxattack,
    }
    return estimates(pd.DataFrame(evidence).reset_index(), ["definitions", "dataset"], list(evidence))
