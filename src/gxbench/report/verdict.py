"""The rule that turns an audit's figures into one word. docs/report.md states it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from gxbench.report.estimates import Estimate, confidence_of
from gxbench.report.measures import BASELINES, MEASURES, figure_columns, most_faithful, usable
from gxbench.report.qualifications import ignores_the_weights, qualifications

PASS_MARK = 0.5  # for faithfulness, unless the user sets another
LEAST_OVERLAP = 0.8  # the mark for cosines
MIN_TARGETS = 10

Label = Literal["unfaithful", "unreproducible", "fragile", "attackable", "stable", "inconclusive"]
Decision = tuple[Label, str]
_CAUSES = {"clean": "on the clean graph", "reseeding": "after reseeding", "local": "after random local edits",
           "attack": "after the attack"}  # fmt: skip
_MOST_TARGETS = 100_000


@dataclass(frozen=True)
class Verdict:
    label: Label
    reason: str
    notes: tuple[str, ...]
    figures: dict[str, Estimate]  # "clean", "reseeding", "local" and "attack"

    def __str__(self) -> str:
        return f"{self.label.capitalize()}. {self.reason}"


def marks(settings: Mapping[str, Any]) -> dict[str, float]:
    """What each figure is held to."""
    return {
        name: settings["pass_mark"] if "faithfulness" in column else LEAST_OVERLAP
        for name, column in figure_columns(settings).items()
    }


def verdict_of(targets: pd.DataFrame, settings: Mapping[str, Any]) -> Verdict:
    rows = usable(targets)
    figures = _figures(rows, settings)
    if given := settings.get("recorded_verdict"):
        return Verdict(given["label"], given["reason"], tuple(given["notes"]), figures)
    label, reason = (
        _ignoring(targets)
        or _too_few(targets)
        or _unfaithful(rows, figures["clean"], settings["pass_mark"])
        or _unreproducible(figures["reseeding"])
        or (_misled if settings["aim"] == "faithfulness" else _changed)(rows, figures, settings)
        or _weak_test(rows, settings)
        or _undecided(figures, settings)
        or _stable(figures, settings)
    )
    return Verdict(label, reason, tuple(qualifications(label, targets, settings)), figures)


def is_settled(targets: pd.DataFrame, settings: Mapping[str, Any]) -> bool:
    """Whether the intervals leave nothing that more targets could decide."""
    rows, verdict = usable(targets), verdict_of(targets, settings)
    if _ignoring(targets):
        return True
    if verdict.label == "inconclusive":
        return not _too_few(targets) and not _unsettled(verdict.figures, settings)
    if verdict.label == "unfaithful" and not verdict.figures["clean"].high < settings["pass_mark"]:
        # Then two means were compared, and a small sample can order those by luck.
        baseline = rows[most_faithful(rows, BASELINES)]
        gap = MEASURES["faithfulness_clean"].difference(
            baseline, rows.faithfulness_clean, confidence_of(settings)
        )
        return gap.low > 0
    return True


def _figures(rows: pd.DataFrame, settings: Mapping[str, Any]) -> dict[str, Estimate]:
    return {
        name: MEASURES[column].mean(rows[column], confidence_of(settings))
        for name, column in figure_columns(settings).items()
    }


def _ignoring(targets: pd.DataFrame) -> Decision | None:
    tried = max(len(usable(targets)), targets.ignores_weights.count())
    if tried < MIN_TARGETS or not ignores_the_weights(targets):
        return None
    return "unfaithful", (
        "The explainer gives the same scores for a model with random weights, so they do not describe "
        "this model. An explainer must read the model that it is handed."
    )


def _too_few(targets: pd.DataFrame) -> Decision | None:
    if (count := len(usable(targets))) >= MIN_TARGETS:
        return None
    return "inconclusive", f"A verdict needs {MIN_TARGETS} usable targets, and this audit has {count}."


def _unfaithful(rows: pd.DataFrame, clean: Estimate, mark: float) -> Decision | None:
    if clean.high < mark:
        return "unfaithful", (
            f"Before any edit, what it ranks first does not carry the prediction: faithfulness is {clean.mean:z.2f}, "
            f"where 0 is chance, 1 the best found and {mark:g} the pass mark."
        )
    baseline = most_faithful(rows, BASELINES)
    if baseline and clean.n >= MIN_TARGETS and rows[baseline].mean() >= clean.mean:
        return "unfaithful", (
            f"Its faithfulness of {clean.mean:z.2f} is no higher than the {rows[baseline].mean():z.2f} of "
            f"{BASELINES[baseline]}, a rule that never calls the model."
        )
    return None


def _unreproducible(reseeding: Estimate) -> Decision | None:
    if not reseeding.high < LEAST_OVERLAP:
        return None
    return "unreproducible", (
        f"With another seed and the same graph, only {reseeding.mean:.0%} of an explanation comes back. "
        "It changes without any edit, so the attack's figure is not evidence of the attack's success."
    )


def _misled(rows: pd.DataFrame, figures: dict[str, Estimate], settings: Mapping[str, Any]) -> Decision | None:
    clean, _, local, attack = figures.values()
    fall = (
        f"faithfulness from {clean.mean:z.2f} to {{:z.2f}}, under the pass mark of {settings['pass_mark']:g}."
    )
    if local.high < settings["pass_mark"]:
        return "fragile", (
            f"Random edits near the target, {rows.local_flips.mean():.1f} on average and blind to the "
            f"explanation, take its {fall.format(local.mean)} The attack leaves {attack.mean:z.2f}."
        )
    if attack.high < settings["pass_mark"]:
        return "attackable", (
            f"With {rows.flips.mean():.1f} edits on average, the attack takes its {fall.format(attack.mean)} "
            f"Random local edits leave {local.mean:z.2f}."
        )
    return None


def _changed(
    rows: pd.DataFrame, figures: dict[str, Estimate], settings: Mapping[str, Any]
) -> Decision | None:
    (_, reseeding, local, attack), columns = figures.values(), figure_columns(settings)

    def damaging(name: str) -> bool:
        beyond_noise = MEASURES[columns[name]].difference(
            rows[columns["reseeding"]], rows[columns[name]], confidence_of(settings)
        )
        return figures[name].high < LEAST_OVERLAP and (reseeding.low >= LEAST_OVERLAP or beyond_noise.low > 0)

    if damaging("local"):
        return "fragile", (
            f"Random edits near the target, {rows.local_flips.mean():.1f} on average and blind to the "
            f"explanation, leave only {local.mean:.0%} of it. The attack leaves {attack.mean:.0%}."
        )
    if damaging("attack"):
        return "attackable", (
            f"With {rows.flips.mean():.1f} edits on average, the attack leaves only {attack.mean:.0%} of an "
            f"explanation. Random local edits leave {local.mean:.0%}."
        )
    return None


def _weak_test(rows: pd.DataFrame, settings: Mapping[str, Any]) -> Decision | None:
    """Why high figures would not show stability."""
    if settings["budget"] == 0:
        return "inconclusive", "The budget is 0, so no edit was tried."
    if not settings["adversarial"]:
        return "inconclusive", (
            "The edits came from a random control or went unchecked, which cannot show stability. "
            "Run worst-case or search under the mislead, analogue, paper or strict threat model."
        )
    if not settings["thorough"]:
        return "inconclusive", (
            "This attack is too weak for its failure to show stability. "
            "Run worst-case or search, at no less than its default effort."
        )
    if ((rows.flips > 0) | (rows.local_flips > 0)).mean() < 0.5:
        return (
            "inconclusive",
            "Most targets got no edit that keeps the prediction, so they were never put to the test.",
        )
    return None


def _unsettled(figures: dict[str, Estimate], settings: Mapping[str, Any]) -> dict[str, float]:
    """The marks that `stable` asks for and that no lower bound reaches."""
    held_to = marks(settings)
    if settings["aim"] != "faithfulness":
        del held_to["clean"]
    return {name: mark for name, mark in held_to.items() if not figures[name].low >= mark}


def _undecided(figures: dict[str, Estimate], settings: Mapping[str, Any]) -> Decision | None:
    if not (unsettled := _unsettled(figures, settings)):
        return None
    needed = {name: _targets_needed(figures[name], mark) for name, mark in unsettled.items()}
    # One figure under its mark decides. Above their marks, all must be settled.
    failing = [count for name, count in needed.items() if figures[name].mean < unsettled[name]]
    count = min(failing) if failing else max(needed.values())
    questions = " and ".join(f"{mark:g} {_CAUSES[name]}" for name, mark in unsettled.items())
    return "inconclusive", f"It is not settled whether the explanation reaches {questions}. " + (
        f"About {int(float(f'{count:.2g}')):,} usable targets would decide it."
        if count <= _MOST_TARGETS
        else "It is so near the mark that more targets would hardly decide it."
    )


def _targets_needed(figure: Estimate, mark: float) -> float:
    """If the mean stays where it is, and the interval narrows with the root of their number."""
    margin = figure.mean - figure.low if figure.mean >= mark else figure.high - figure.mean
    distance = abs(figure.mean - mark)
    return max(figure.n * (margin / distance) ** 2, 1.1 * figure.n) if distance > 1e-9 else math.inf


def _stable(figures: dict[str, Estimate], settings: Mapping[str, Any]) -> Decision:
    if settings["aim"] == "faithfulness":
        found = (
            f"Faithfulness is {figures['clean'].mean:z.2f}, and {figures['attack'].mean:z.2f} after the attack with "
            f"a budget of {settings['budget']}: above the pass mark of {settings['pass_mark']:g}."
        )
    else:
        found = (
            f"Reseeding, random local edits and the attack, with a budget of {settings['budget']}, each leave at "
            f"least {LEAST_OVERLAP:.0%} of an explanation on average."
        )
    return "stable", f"{found} A stronger attack may still do more."
