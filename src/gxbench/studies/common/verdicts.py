"""When a claim of the paper holds: each rule asks whether a 95% interval lies where the claim puts it."""

import numpy as np
import pandas as pd

NEGLIGIBLE_EFFECT = 0.15  # of Cliff's delta
NEGLIGIBLE_GEA = 0.05
NEGLIGIBLE_LABELS = 0.01

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
POSITIVE, NEGATIVE = (0, np.inf), (-np.inf, 0)


def within(estimates: pd.DataFrame, region: tuple[float, float]) -> pd.Series:
    """Holds if the interval lies inside the open `region`, and fails if it lies outside."""
    inside = (estimates.low > region[0]) & (estimates.high < region[1])
    outside = (estimates.high <= region[0]) | (estimates.low >= region[1])
    return pd.Series(np.select([inside, outside], [HOLDS, FAILS], UNDECIDED), estimates.index)


def every(checks: pd.Series) -> str:
    """The verdict on a claim that needs all of these checks."""
    return FAILS if (checks == FAILS).any() else HOLDS if (checks == HOLDS).all() else UNDECIDED


def overall(cases: pd.Series) -> str:
    """One verdict for a claim that is tried on several datasets or comparisons."""
    if cases.empty:
        return "not tested"
    if cases.nunique() == 1:
        return f"**{cases.iloc[0]}**"
    counts = ", ".join(
        f"{name}: {(cases == name).sum()}" for name in (HOLDS, UNDECIDED, FAILS) if name in {*cases}
    )
    verdict = "holds in part" if (cases == HOLDS).any() else "not supported"
    return f"**{verdict}** ({counts})"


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
