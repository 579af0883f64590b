"""The three presumptions, each as a contrast between two groups of targets."""

import pandas as pd

from stages.common.statistics import cliffs_delta, estimates
from stages.paper.confidence import GROUPS, group_of

EFFECTS = ["cliffs_delta", "difference"]


def table(rows: pd.DataFrame) -> pd.DataFrame:
    """Effects are taken per seed, since the targets of one graph share a model and are not independent.

    The dataset `all` is each seed's mean effect over the datasets.
    """
    records = []
    for key, targets in rows[rows.status == "ok"].groupby(["definitions", "dataset", "seed"], sort=False):
        wrong = targets.label_clean != targets.label_true
        confident = group_of(targets.prob_clean) == GROUPS[-1]
        contrasts = (wrong, targets.gea_clean), (confident, targets.gea_clean), (confident, targets.delta_gea)
        for number, (member, values) in enumerate(contrasts, 1):
            inside, outside = values[member], values[~member]
            records.append((*key, number, cliffs_delta(inside, outside), inside.mean() - outside.mean()))
    effects = pd.DataFrame(records, columns=["definitions", "dataset", "seed", "presumption", *EFFECTS])
    overall = effects.groupby(["definitions", "seed", "presumption"], sort=False)[EFFECTS].mean()
    effects = pd.concat([effects, overall.reset_index().assign(dataset="all")])
    return estimates(effects, ["definitions", "dataset", "presumption"], EFFECTS)
