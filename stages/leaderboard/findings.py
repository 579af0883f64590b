"""What the figures say, as sentences."""

import pandas as pd

from stages.leaderboard.intervals import Estimate, estimate
from stages.leaderboard.results import CLEAN, OVERALL, ROBUST, Results
from stages.leaderboard.settings import smoothed_name
from stages.leaderboard.tables import MEASURES, measure_correlations, names, number, robust, with_margin

MODEL_FREE_LIMIT = 0.25  # a rule that ignores the model and gets above it would discredit the measure
OURS = "refined"


def headline(results: Results) -> str:
    ranks, mark = results.ranks(), results.settings.effort.pass_mark
    if not (first := [entry for entry, rank in ranks.items() if rank == 1]):
        return f"No explainer reaches the pass mark of {mark} even before the attack."
    # An upper bound cannot show that a figure is above the mark.
    passing = [
        entry for entry in ranks if not results.is_bound(entry) and results.figure(entry, ROBUST).low >= mark
    ]
    widest = max(results.figure(entry, ROBUST).margin for entry in ranks)
    return (
        f"First place goes to {names(first)}, at {robust(results, first[0])}. Clearly above the pass mark of {mark} "
        f"after the attack: {names(passing)}. The widest interval of an overall robust figure is ±{number(widest, 3)}."
    )


def smoothing(results: Results) -> list[str]:
    sentences = []
    for plain in results.settings.smoothed:
        smoothed = smoothed_name(plain)
        if not (tasks := results.tasks(OVERALL, plain, smoothed)):
            continue
        clean = results.difference(smoothed, plain, CLEAN, tasks)
        text = f"Smoothing {_effect(clean)} the clean faithfulness of `{plain}` ({with_margin(clean, sign='+')})."
        if full := [
            task for task in tasks if not (results.is_bound(plain, task) or results.is_bound(smoothed, task))
        ]:
            attacked = results.difference(smoothed, plain, ROBUST, full)
            text += (
                f" Where both faced the default attack ({', '.join(full)}), it {_effect(attacked)} robust faithfulness"
                f" ({with_margin(attacked, sign='+')})."
            )
        sentences.append(f"{text} Overall, `{smoothed}` keeps {robust(results, smoothed)} after the attack.")
    return sentences


def _effect(change: Estimate) -> str:
    return (
        "**raises**"
        if change.low > 0
        else "**lowers**"
        if change.high < 0
        else "makes no clear difference to"
    )


def measures(results: Results) -> list[str]:
    sentences = []
    for metric, column in measure_correlations(results).items():
        known, median = column.dropna(), column.median()
        how = (
            "closely"
            if median >= 0.8
            else "in part"
            if median >= 0.4
            else "hardly"
            if median > -0.4
            else "inversely"
        )
        sentences.append(
            f"{MEASURES[metric]} follows clean faithfulness **{how}**: "
            f"the median over {len(known)} tasks is {number(median)}, from "
            f"{number(known.min())} on {known.idxmin()} to {number(known.max())} on {known.idxmax()}."
        )
    return sentences


def retraining(results: Results) -> str:
    means = pd.Series({entry: results.figure(entry, "agreement").mean for entry in results.entries}).dropna()
    chance = f" Random scores share {number(means['random'])}." if "random" in means else ""
    means = means.drop(results.settings.model_free, errors="ignore")
    if means.empty:
        return "There is nothing to compare."
    first = "".join(
        f" `{entry}`, which is ranked first, shares {number(means[entry])}."
        for entry, rank in results.ranks().items()
        if rank == 1 and entry in means
    )
    how = (
        "largely agree"
        if means.median() >= 0.8
        else "agree in part"
        if means.median() >= 0.5
        else "mostly differ"
    )
    return (
        f"Explanations **{how}** across the models. The median explainer that reads the model shares "
        f"{number(means.median())} of its top set, from {number(means.min())} for `{means.idxmin()}` to "
        f"{number(means.max())} for `{means.idxmax()}`.{first}{chance}"
    )


def model_free(results: Results) -> list[str]:
    """Task by task, since the overall figure hides a rule's best task and charges it for missing ones."""
    cells, sentences = [key for key in results.cells if key[0] in results.settings.model_free], []
    for metric, when in ((ROBUST, "After the attack"), (CLEAN, "Before it")) if cells else ():
        means = pd.Series({(entry, task): results.figure(entry, metric, task).mean for entry, task in cells})
        high = means[means > MODEL_FREE_LIMIT].items()
        above = ", ".join(f"`{entry}` on {task} ({number(mean)})" for (entry, task), mean in high)
        (entry, task), by_rule = means.idxmax(), means.groupby(level=0).mean()
        found = (
            f"these are above {MODEL_FREE_LIMIT}: {above}"
            if above
            else (
                f"**no model-free rule is above {MODEL_FREE_LIMIT}** on any task; the highest is `{entry}` on {task} "
                f"({number(means.max())})"
            )
        )
        sentences.append(
            f"{when}, {found}. The best mean over a rule's own tasks is "
            f"{number(by_rule.max())}, of `{by_rule.idxmax()}`."
        )
    return sentences


def loss_of_ours(results: Results) -> list[str]:
    published = [entry for entry in results.ranks() if entry in results.settings.published]
    if OURS not in results.entries or not published:
        return []
    best, tasks = published[0], results.tasks(OVERALL, OURS, published[0])
    if not (
        tasks := [task for task in tasks if not any(results.is_bound(each, task) for each in (OURS, best))]
    ):
        return []
    ours, theirs = (
        [results.values(entry, task, CLEAN) - results.values(entry, task, ROBUST) for task in tasks]
        for entry in (OURS, best)
    )
    excess = estimate([own - other / 2 for own, other in zip(ours, theirs, strict=True)])
    verdict = (
        "less than" if excess.high < 0 else "more than" if excess.low > 0 else "not clearly more or less than"
    )
    return [
        f"On the {len(tasks)} tasks where both faced the default attack, `{OURS}` loses "
        f"{with_margin(estimate(ours))} to it. The best published explainer, `{best}`, loses "
        f"{with_margin(estimate(theirs))}. So `{OURS}` loses **{verdict} half** as much: its loss minus half "
        f"of the other's is {with_margin(excess, sign='+')}."
    ]
