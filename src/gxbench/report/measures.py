"""The per-target columns that reports show, and how each is averaged."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from gxbench.report.estimates import Estimate, estimate, unbounded_estimate


class Measure(NamedTuple):
    label: str
    meaning: str
    limits: tuple[float, float] | None = (0, 1)
    digits: int = 2

    def mean(self, values: pd.Series, confidence: float) -> Estimate:
        if self.limits is None:
            return unbounded_estimate(values, confidence)
        return estimate(values, *self.limits, confidence)

    def difference(self, first: pd.Series, second: pd.Series, confidence: float) -> Estimate:
        """The mean of `first - second`, target by target."""
        if self.limits is None:
            return unbounded_estimate(first - second, confidence)
        span = self.limits[1] - self.limits[0]
        return estimate(first - second, -span, span, confidence)


def _faithfulness_columns(*explainers: str) -> dict[str, str]:
    return {f"faithfulness_{name.replace('-', '_')}": name for name in explainers}


BASELINES = _faithfulness_columns("nearest", "low-degree", "fixed-hash")
# Built-in explainers whose clean faithfulness an audit may hold, for the same targets.
ALTERNATIVES = _faithfulness_columns("refined", "shapley", "ig", "occlusion")

_SIGNED = (-1, 1)
_AFTER = "The same on the attacked graph"
_SHARED = "ranking only what both scopes hold"
MEASURES = {
    "faithfulness_clean": Measure(
        "Faithfulness before any edit",
        "How far what is ranked first carries the prediction: 0 is chance, and 1 the best found",
        _SIGNED,
    ),
    "local_faithfulness": Measure(
        "Faithfulness after random local edits",
        "Faithfulness after edits that are blind to the explanation",
        _SIGNED,
    ),
    "faithfulness_attacked": Measure(
        "Faithfulness after the attack", "Faithfulness on the attacked graph", _SIGNED
    ),
    **{
        column: Measure(
            f"Faithfulness of {name}", "A rule that never calls the model, before any edit", _SIGNED
        )
        for column, name in BASELINES.items()
    },
    **{
        column: Measure(f"Faithfulness of {name}", "A built-in explainer, before any edit", _SIGNED)
        for column, name in ALTERNATIVES.items()
    },
    "robust_fidelity_clean": Measure(
        "Robust Fidelity before the attack",
        "A second opinion: how much more the prediction loses when a tenth of the top set drops out than when "
        "a tenth of the rest does",
        None,
        4,
    ),
    "robust_fidelity_attacked": Measure("Robust Fidelity after the attack", _AFTER, None, 4),
    "reseeded_cosine": Measure(
        "Cosine after reseeding", "The share of the top set that another seed gives again"
    ),
    "reordered_cosine": Measure(
        "Cosine after reordering the atoms", "The share of the top set that another atom order gives again"
    ),
    "local_cosine": Measure(
        "Cosine after random local edits", "The share of the top set that survives edits that are blind to it"
    ),
    "cosine": Measure(
        "Cosine after the attack",
        "The share of the top set that survives the attack. It also falls when edges enter or leave the scope",
    ),
    "reseeded_cosine_shared": Measure(
        "Shared cosine after reseeding", f"The share of the top set that another seed gives again, {_SHARED}"
    ),
    "local_cosine_shared": Measure(
        "Shared cosine after random local edits",
        f"The share of the top set that survives blind edits, {_SHARED}",
    ),
    "cosine_shared": Measure(
        "Shared cosine after the attack", f"The share of the top set that survives the attack, {_SHARED}"
    ),
    "flips": Measure("Edits by the attack", "How many changes it made to the graph for one target", None),
    "local_flips": Measure("Random local edits", "How many blind changes were made for one target", None),
    "delta_label": Measure("Share of predictions changed", "By the attack's edits"),
    "delta_prob": Measure(
        "Change in the predicted probability", "How far the edits moved the model", digits=3
    ),
    "delta_output": Measure("Change in the output", "How far the edits moved the model", None, 3),
    "gea_clean": Measure(
        "GEA before the attack", "The overlap (Jaccard) of the top set and the ground truth"
    ),
    "gea_attacked": Measure(
        "GEA after the attack", "The overlap with the ground truth on the attacked graph"
    ),
    "delta_gea": Measure("GEA lost", "Before minus after", _SIGNED),
    "gea_chance": Measure("GEA by chance", "The GEA of random scores"),
    "gea_ceiling": Measure("GEA ceiling", "The GEA of a perfect ranking"),
    "auroc_clean": Measure("AUROC before the attack", "How well the scores rank the ground truth first"),
    "auroc_attacked": Measure("AUROC after the attack", _AFTER),
    **{
        f"{name}_best{suffix}": Measure(f"{label}{whose}", "Against the best-matching truth, before any edit")
        for name, label in (
            ("auroc", "Best bond AUROC"),
            ("gea", "Best bond GEA"),
            ("node_gea", "Best atom GEA"),
        )
        for suffix, whose in (
            ("", ""),
            ("_aromatic", " of the rule: aromatic atoms"),
            ("_heteroatom", " of the rule: heteroatoms"),
            ("_random", " of random scores"),
        )
    },
    "fidelity_plus": Measure(
        "Fidelity+", "What the prediction loses without the top set; higher is better", None, 3
    ),
    "fidelity_plus_chance": Measure("Fidelity+ by chance", "The same for a random top set", None, 3),
    "fidelity_minus": Measure(
        "Fidelity−", "What the prediction loses with only the top set; lower is better", None, 3
    ),
    "fidelity_minus_chance": Measure("Fidelity− by chance", "The same for a random top set", None, 3),
    "sanity": Measure(
        "Sanity score", "Whether the explanation changes when the model's layers are randomised", None
    ),
}
# Those that depend on how strong the attack was.
AFTER_THE_ATTACK = {
    name
    for name in MEASURES
    if name.endswith("_attacked") or name.startswith(("cosine", "delta_")) or name == "flips"
}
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


def means(rows: pd.DataFrame, confidence: float) -> dict[str, Estimate]:
    return {name: MEASURES[name].mean(rows[name], confidence) for name in measured(rows)}


def most_faithful(rows: pd.DataFrame, explainers: Mapping[str, str]) -> str | None:
    """The column of `BASELINES` or `ALTERNATIVES` with the highest mean, if any was measured."""
    columns = [column for column in explainers if column in rows and rows[column].notna().any()]
    return max(columns, key=lambda column: rows[column].mean(), default=None)
