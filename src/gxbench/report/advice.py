"""An audit in plain words: what was audited, whether it can be trusted, and what to do next."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from gxbench.report.certificates import counts_in_words
from gxbench.report.estimates import Estimate, confidence_of
from gxbench.report.measures import ALTERNATIVES, BASELINES, MEASURES, figure_columns, most_faithful, usable
from gxbench.report.verdict import Verdict, marks, verdict_of
from gxbench.report.vocabulary import vocabulary_of

QUESTION = "Can these explanations be trusted?"
_ANSWERS = {
    "stable": "Yes, on average over the targets, and against the edits that were tried.",
    "attackable": "No: a few chosen edits that keep the prediction can spoil them.",
    "fragile": "No: a few random edits that keep the prediction spoil them.",
    "unreproducible": "No: they change from one run to the next.",
    "unfaithful": "No: they do not show what the model relies on.",
    "inconclusive": "This audit cannot tell.",
}
_ONLY_UNATTACKED = "Only where nobody can tamper with the graph."
_STEPS = {
    "stable": "Use it, and audit it again when the model or the graph changes.",
    "attackable": "Do not rely on it where someone can edit the graph.",
    "fragile": "Do not rely on it where the graph is noisy or incomplete.",
    "unreproducible": "Give it more samples or steps, or average several seeds, and audit it again.",
    "unfaithful": "Do not show these explanations to anyone who will act on them.",
    "inconclusive": "Do not count this as a pass. Audit it again with what the reason asks for.",
}
_DECIDED_BY = {"unfaithful": "clean", "unreproducible": "reseeding", "fragile": "local"}


class Figure(NamedTuple):
    label: str
    estimate: Estimate
    mark: float | None  # what it is held to; None for a figure that is shown for comparison


class Advice(NamedTuple):
    verdict: Verdict
    subject: dict[str, str]  # the explainer, the model, the graph and the test
    answer: str
    figures: list[Figure]  # the one that decides, then the best model-free baseline
    tested: list[Figure]  # all that the verdict rests on
    scale: str  # how to read them
    steps: list[str]


def advise(targets: pd.DataFrame, settings: Mapping[str, Any]) -> Advice:
    verdict, rows, held_to = verdict_of(targets, settings), usable(targets), marks(settings)
    answer = _ANSWERS[verdict.label]
    if verdict.label == "attackable" and "clean" in held_to and _clears(verdict, held_to, "clean", "local"):
        answer = _ONLY_UNATTACKED
    tested = {
        name: Figure(MEASURES[column].label, verdict.figures[name], held_to[name])
        for name, column in figure_columns(settings).items()
    }
    shown = list(tested.values())
    if "reordered_cosine" in rows:  # beside reseeding, though no verdict rests on it
        measure = MEASURES["reordered_cosine"]
        shown.insert(
            2, Figure(measure.label, measure.mean(rows.reordered_cosine, confidence_of(settings)), None)
        )
    figures = [*_deciding(verdict, tested, settings), *_baseline(rows, settings)]
    steps = [_STEPS[verdict.label], *_alternative(verdict, rows, settings)]
    return Advice(verdict, _subject(targets, settings), answer, figures, shown, _scale(settings), steps)


def _clears(verdict: Verdict, held_to: Mapping[str, float], *names: str) -> bool:
    return all(verdict.figures[name].low >= held_to[name] for name in names)


def _subject(targets: pd.DataFrame, settings: Mapping[str, Any]) -> dict[str, str]:
    words, origin = vocabulary_of(settings), settings.get("origin", {})
    model = [settings.get("model", {}).get("class", "not recorded"), origin.get("model")]
    size, unit = (
        (settings["graphs"], words.target)
        if "graphs" in settings
        else (settings.get("graph", {}).get("nodes"), "node")
    )
    graph = [origin.get("graph"), size and f"{size:,} {unit}s"]
    subject = {
        "Explainer": settings["explainer"],
        "Model": ", ".join(filter(None, model)),
        "Data" if "graphs" in settings else "Graph": ", ".join(filter(None, graph)) or "not recorded",
        "Test": (
            f"{len(usable(targets)):,} of {len(targets):,} targets usable; the attack {settings['attack']}, with a "
            f"budget of {settings['budget']} for each {words.target}; {settings['threat']} threat model"
        ),
    }
    if certificates := settings.get("certificates"):
        seed = settings["seed"] if certificates["one_seed_only"] else None
        subject["Certified"] = counts_in_words(targets.certificate, marks(settings)["attack"], seed)
    return subject


def _deciding(verdict: Verdict, tested: Mapping[str, Figure], settings: Mapping[str, Any]) -> list[Figure]:
    name = _DECIDED_BY.get(verdict.label, "attack")
    # A cosine cannot be set against the baseline's faithfulness, so the explainer's own goes between them.
    names = [name] if "faithfulness" in figure_columns(settings)[name] else [name, "clean"]
    return [tested[name] for name in names if name in tested]


def _baseline(rows: pd.DataFrame, settings: Mapping[str, Any]) -> Iterator[Figure]:
    if baseline := most_faithful(rows, BASELINES):
        mean = MEASURES[baseline].mean(rows[baseline], confidence_of(settings))
        yield Figure(f"Faithfulness of {BASELINES[baseline]}, a rule that never calls the model", mean, None)


def _scale(settings: Mapping[str, Any]) -> str:
    first = f"the {vocabulary_of(settings).parts} ranked first"
    faithfulness = (
        f"Faithfulness says how far {first} carry the prediction: 0 is chance, and 1 the best found. "
    )
    return (faithfulness if "clean" in marks(settings) else "") + (
        f"A cosine is the share of {first} that stay there. Brackets hold 95% intervals."
    )


def _alternative(verdict: Verdict, rows: pd.DataFrame, settings: Mapping[str, Any]) -> Iterator[str]:
    """Only what was measured: another explainer's faithfulness before any edit."""
    others = {column: name for column, name in ALTERNATIVES.items() if name != settings["explainer"]}
    if (column := most_faithful(rows, others)) is None:
        if verdict.label not in ("stable", "inconclusive"):
            yield "No other explainer was measured here. gxbench compare audits several on the same targets."
        return
    name, both = others[column], rows[["faithfulness_clean", column]].dropna()
    gap = MEASURES[column].difference(both[column], both.faithfulness_clean, confidence_of(settings))
    measured = (
        f"on the same {len(both):,} targets, its faithfulness before any edit is {both[column].mean():z.2f} against "
        f"{both.faithfulness_clean.mean():z.2f}, a difference of {gap}"
    )
    caveat = "It was not attacked here" + (", and it optimises this measure" if name == "refined" else "")
    if gap.low > 0:
        yield f"The built-in explainer {name} did better: {measured}. {caveat}, so audit it before you switch."
    elif verdict.label != "stable":
        yield f"The built-in explainer {name} was not clearly better: {measured}. {caveat}."
