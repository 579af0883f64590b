"""The verdict on each claim of the GXAttack paper."""

import numpy as np
import pandas as pd

from stages.common.verdicts import NEGATIVE, POSITIVE, every, overall, within

NEGLIGIBLE_EFFECT = 0.15  # of Cliff's delta
NEGLIGIBLE_GEA = 0.05
NEGLIGIBLE_LABELS = 0.01


def of_question(evidence: pd.DataFrame, number: int) -> str:
    """RQ1 or RQ2, dataset by dataset."""
    rules: dict[int, dict[str, tuple[float, float]]] = {
        1: {"delta_gea": POSITIVE, "delta_label": (-np.inf, NEGLIGIBLE_LABELS)},
        2: {"delta_gea_over_flip": POSITIVE, "delta_label_under_rewire": POSITIVE},
    }
    checks = pd.concat(
        within(evidence[evidence.metric == name], region) for name, region in rules[number].items()
    )
    return overall(checks.groupby(evidence.dataset).agg(every))


def of_transfers(margins: pd.DataFrame, metric: str) -> pd.Series:
    """For each explainer and dataset, whether GXAttack's flips leave `metric` below both controls'."""
    margins = margins[margins.metric == metric]
    return within(margins, NEGATIVE).groupby([margins.explainer, margins.dataset], sort=False).agg(every)


def of_transferability(margins: pd.DataFrame, metric: str) -> str:
    """RQ3. PGExplainer is the one attacked, and Random explains nothing."""
    return overall(of_transfers(margins[~margins.explainer.isin(["pgexplainer", "random"])], metric))


def of_observation(changes: pd.DataFrame, number: int) -> str:
    changes = changes[(changes.observation == number) & changes.metric.isin(["gea_clean", "delta_gea"])]
    return overall(within(changes, (-NEGLIGIBLE_GEA, NEGLIGIBLE_GEA) if number == 2 else NEGATIVE))


def of_presumption(effects: pd.DataFrame, number: int) -> str:
    chosen = (effects.presumption == number) & (effects.dataset == "all") & (effects.metric == "cliffs_delta")
    return overall(
        within(effects[chosen], (-NEGLIGIBLE_EFFECT, NEGLIGIBLE_EFFECT) if number == 1 else NEGATIVE)
    )
