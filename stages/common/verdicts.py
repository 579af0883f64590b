"""When a published claim holds: each rule asks whether a 95% interval lies where the claim puts it."""

import numpy as np
import pandas as pd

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
