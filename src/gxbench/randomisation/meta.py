"""Is a test reliable? Hedström et al., "The Meta-Evaluation Problem in Explainable AI", TMLR 2023.

A reliable test ignores a minor perturbation, which keeps the label, and reacts to a disruptive one, which
changes it. Scores here are arrays [explainers, targets] in which higher is better and NaN means no result.
"""

from collections.abc import Callable, Mapping
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.stats import rankdata, wilcoxon

from gxbench.engine.predictor import Predictor
from gxbench.randomisation.noise import Noise, perturbed
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive
from gxbench.support.settings import Settings

CRITERIA = ["iac_minor", "iac_disruptive", "iec_minor", "iec_disruptive"]
Scorer = Callable[[Predictor], Mapping[str, np.ndarray]]  # the scores of each test, by name


class Strengths(Settings):
    minor: float = Field(gt=0)
    disruptive: float = Field(gt=0)


class Perturbations(Settings):
    """Noise levels, as `perturbed` reads them, and K, the number of draws at each."""

    draws: int = Field(default=5, ge=1)
    inputs: Strengths = Strengths(minor=0.001, disruptive=1.0)
    weights: Strengths = Strengths(minor=0.001, disruptive=2.0)


def meta_evaluate(
    scorer: Scorer, predictor: Predictor, rows: np.ndarray, perturbations: Perturbations, seed: int
) -> pd.DataFrame:
    """One iteration: for each test and kind of perturbation, the four criteria and their mean, `mc`."""
    before = scorer(predictor)
    found: dict[tuple[str, str], dict[str, float]] = {}
    for noise, strength in product(get_args(Noise), ("minor", "disruptive")):
        level, disruptive = getattr(getattr(perturbations, noise), strength), strength == "disruptive"
        draws = []
        for draw in range(perturbations.draws):
            changed = perturbed(predictor, noise, level, derive(seed, "meta", noise, strength, draw))
            kept = predictor.task.kept(predictor.clean_output[rows], changed.clean_output[rows]).numpy()
            if (counted := kept != disruptive).any():
                draws.append(
                    {name: np.where(counted, after, np.nan) for name, after in scorer(changed).items()}
                )
        if not draws:
            verb = "changed" if disruptive else "kept"
            raise InputError(f"{noise}.{strength}: no draw at level {level} {verb} any target's label")
        for name, scores in before.items():
            iac, iec = consistency(scores, np.stack([draw[name] for draw in draws]), disruptive=disruptive)
            found.setdefault((name, noise), {}).update({f"iac_{strength}": iac, f"iec_{strength}": iec})
    table = pd.DataFrame.from_dict(found, orient="index")[CRITERIA]
    return table.assign(mc=table.mean(axis=1)).rename_axis(["test", "perturbation"]).reset_index()


def consistency(before: np.ndarray, after: np.ndarray, *, disruptive: bool) -> tuple[float, float]:
    """IAC and IEC, from the scores `before` and those `after` each draw, [draws, explainers, targets]."""
    known = ~np.isnan(after - before)
    before, after = (np.where(known, scores, np.nan) for scores in (before, after))
    changes = (after - before).reshape(-1, after.shape[2])
    p = float(np.mean([_p_value(row[~np.isnan(row)]) for row in changes if not np.isnan(row).all()]))
    if disruptive:
        return 1 - p, float((after < before)[known].mean())
    old, new = (rankdata(scores, axis=1, nan_policy="omit") for scores in (before, after))
    return p, float((old == new)[known].mean())


def _p_value(changes: np.ndarray) -> float:
    """Wilcoxon's signed-rank test, which drops unchanged pairs. With none left there is no evidence: 1."""
    return float(wilcoxon(changes[changes != 0]).pvalue) if changes.any() else 1.0
