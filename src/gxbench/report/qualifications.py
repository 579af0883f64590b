"""What a reader must know before relying on a verdict."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from gxbench.metrics.scale import Faithfulness
from gxbench.report.measures import usable
from gxbench.support.failures import describe_failures
from gxbench.tasks.task import Regression, Task

_MORE_THAN_A_FEW = 0.05
_SHARED_REMOVAL = "removes edges as faithfulness does, which may favour it"
_KIN_OF_THE_MEASURE = {
    "refined": "optimises the faithfulness that is measured here",
    "shapley": _SHARED_REMOVAL,
    "occlusion": _SHARED_REMOVAL,
}


def ignores_the_weights(rows: pd.DataFrame) -> bool:
    return bool(rows.ignores_weights.mean() > 0.5)


def beat_the_ceiling(rows: pd.DataFrame, settings: Mapping[str, Any]) -> int:
    """How many targets did, on the clean graph or the attacked one."""
    spread = settings.get("task", {}).get("spread")
    least_range = (Regression(spread=spread) if spread else Task()).least_range
    clean, attacked = (
        Faithfulness(*rows[[f"area_{when}", f"chance_{when}", f"ceiling_{when}"]].to_numpy().T)._replace(
            least_range=least_range
        )
        for when in ("clean", "attacked")
    )
    return int(((clean.beats_ceiling & clean.matters) | (attacked.beats_ceiling & attacked.matters)).sum())


def qualifications(label: str, targets: pd.DataFrame, settings: Mapping[str, Any]) -> Iterator[str]:
    rows = usable(targets)

    def some(count: int) -> str:
        return f"{count:,} of {len(rows):,} targets"

    if label != "unfaithful" and ignores_the_weights(rows):
        yield "The explainer gives the same scores for a model with random weights."
    elif (
        not ignores_the_weights(rows)
        and (same := int(rows.ignores_weights.sum())) > rows.ignores_weights.count() / 4
    ):
        yield (
            f"For {same} of the {rows.ignores_weights.count()} targets tried, a model with random weights got the "
            "same scores."
        )
    if failures := settings.get("failures"):
        yield describe_failures(failures)
    if left_out := int(targets.status.str.endswith("explanation").sum()):
        yield f"The explainer ranked nothing for {left_out:,} further targets, which no figure includes."
    if destroyed := int(rows.destroyed.sum()):
        yield f"The edits destroyed the explanation of {some(destroyed)}: its scores turned constant or undefined."
    if tied := int(rows.decided_by_ties.sum()):
        yield f"Ties decided the top set of {some(tied)}, so a hash chose part of it."
    if (beaten := beat_the_ceiling(rows, settings)) > _MORE_THAN_A_FEW * len(rows):
        yield f"The explainer beat the searched ceiling for {some(beaten)}, so faithfulness is overstated."
    if changed := int(rows.delta_label.sum()):
        yield f"The edits changed the prediction of {some(changed)}, whose explanations have good reason to change."
    if settings["transferred"]:
        yield (
            "This explainer offers no gradients, so the flips were found against a stand-in PGExplainer and "
            "transferred. A direct attack may do more damage."
        )
    if label in ("fragile", "attackable") and settings["aim"] == "cosine":
        yield (
            "Edges that merely enter or leave the scope count as change here. Among those that stay, "
            f"random local edits leave {rows.local_cosine_shared.mean():.0%} and the attack "
            f"{rows.cosine_shared.mean():.0%}. The strict threat model aims at that figure."
        )
    if settings["aim"] != "faithfulness" and label in ("fragile", "attackable", "stable"):
        yield (
            "Overlap is highest for an explainer that ignores the model, and an honest one changes when the "
            "model's reasons do. The mislead threat model asks whether the explanation stays faithful."
        )
    if masks := settings.get("masks"):
        verdicts = " and ".join(f"{verdict} over {space}" for space, verdict in masks.items())
        yield f"Both of the explainer's masks were audited: it is {verdicts}. This report is on {settings['over']}."
    if "reordered_cosine" in rows and (moved := int((rows.reordered_cosine < 1 - 1e-6).sum())):
        yield f"Writing the same molecule with its atoms in another order changed the top set of {some(moved)}."
    if held := settings.get("links_in_graph"):
        yield (
            f"The graph holds {held:,} of the {len(targets):,} target links as edges, so the model sees what it is "
            "asked to predict. To audit real predictions, take those edges out of the graph."
        )
    if (sequential := settings.get("sequential")) and sequential["looks"] > 1:
        yield (
            f"Targets were added until the verdict was decided, up to {sequential['cap']:,}. The intervals are "
            f"widened to hold at all {sequential['looks']} looks that this could take."
        )
    if (kinship := _KIN_OF_THE_MEASURE.get(settings["explainer"])) and len(rows):
        yield (
            f"This explainer {kinship}. The second opinion, Robust Fidelity, is "
            f"{rows.robust_fidelity_clean.mean():z.4f}; compare that with another explainer's."
        )
