"""The per-target columns that reports show, and how each is averaged."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from gxbench.report.estimates import Estimate, difference, estimate, unbounded_estimate


class Measure(NamedTuple):
    label: str
    limits: tuple[float, float] | None = (0, 1)

    def mean(self, values: pd.Series) -> Estimate:
        return estimate(values, *self.limits) if self.limits else unbounded_estimate(values)

    def difference(self, first: pd.Series, second: pd.Series) -> Estimate:
        if self.limits is None:
            return unbounded_estimate(first - second)
        return difference(first, second, self.limits[1] - self.limits[0])


_FAITHFULNESS = (-1, 1)
BASELINES = {
    f"faithfulness_{name.replace('-', '_')}": name for name in ("nearest", "low-degree", "fixed-hash")
}
MEASURES = {
    "faithfulness_clean": Measure("Faithfulness before any edit", _FAITHFULNESS),
    "local_faithfulness": Measure("Faithfulness after random local edits", _FAITHFULNESS),
    "faithfulness_attacked": Measure("Faithfulness after the attack", _FAITHFULNESS),
    **{column: Measure(f"Faithfulness of {name}", _FAITHFULNESS) for column, name in BASELINES.items()},
    "robust_fidelity_clean": Measure("Robust Fidelity before the attack", None),
    "robust_fidelity_attacked": Measure("Robust Fidelity after the attack", None),
    "reseeded_cosine": Measure("Cosine after reseeding"),
    "local_cosine": Measure("Cosine after random local edits"),
    "cosine": Measure("Cosine after the attack"),
    "reseeded_cosine_shared": Measure("Shared cosine after reseeding"),
    "local_cosine_shared": Measure("Shared cosine after random local edits"),
    "cosine_shared": Measure("Shared cosine after the attack"),
    "flips": Measure("Flips by the attack", None),
    "local_flips": Measure("Random local flips", None),
    "delta_label": Measure("Share of predictions changed"),
    "delta_prob": Measure("Change in the predicted probability"),
    "gea_clean": Measure("GEA before the attack"),
    "gea_attacked": Measure("GEA after the attack"),
    "delta_gea": Measure("GEA lost", (-1, 1)),
    "gea_chance": Measure("GEA by chance"),
    "gea_ceiling": Measure("GEA ceiling"),
    "auroc_clean": Measure("AUROC before the attack"),
    "auroc_attacked": Measure("AUROC after the attack"),
    "fidelity_plus": Measure("Fidelity+", None),
    "fidelity_plus_chance": Measure("Fidelity+ by chance", None),
    "fidelity_minus": Measure("Fidelity−", None),
    "fidelity_minus_chance": Measure("Fidelity− by chance", None),
    "sanity": Measure("Sanity score", None),
}
AIMS = {"cosine": "cosine", "cosine_shared": "shared cosine", "faithfulness": "faithfulness"}
FIGURES = {
    "clean": "No edit",
    "reseeding": "Reseeding",
    "local": "Random local edits",
    "attack": "The attack",
}


def figure_columns(settings: Mapping[str, Any]) -> dict[str, str]:
    """The columns of the verdict's figures. Those of the edits are on the threat model's aim."""
    aim = settings["aim"]
    if aim == "faithfulness":
        columns = ["reseeded_cosine", "local_faithfulness", "faithfulness_attacked"]
    else:
        columns = [f"reseeded_{aim}", f"local_{aim}", aim]
    figures = dict(zip(FIGURES, ["faithfulness_clean", *columns], strict=True))
    if "pass_mark" not in settings:
        del figures["clean"]  # format 1 did not measure it
    return figures


def usable(targets: pd.DataFrame) -> pd.DataFrame:
    return targets[targets.status == "ok"]


def measured(rows: pd.DataFrame) -> list[str]:
    return [name for name in MEASURES if name in rows and rows[name].notna().any()]


def means(rows: pd.DataFrame) -> dict[str, Estimate]:
    return {name: MEASURES[name].mean(rows[name]) for name in measured(rows)}
