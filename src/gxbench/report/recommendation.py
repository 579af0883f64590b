"""Which of several explainers to use."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gxbench.report.measures import MEASURES
from gxbench.report.verdict import Verdict

_RULED_OUT = ("unfaithful", "unreproducible")


def recommend(
    verdicts: Mapping[str, Verdict],
    differences: pd.DataFrame,
    settings: Mapping[str, Any],
    refined: Sequence[str],
) -> str:
    """The best is the most faithful of those that are stable, or else of those that are not ruled out."""
    if "pass_mark" not in settings:
        return "No recommendation: these audits were saved before gxbench measured faithfulness."
    candidates = [name for name, verdict in verdicts.items() if verdict.label not in _RULED_OUT]
    if not candidates:
        return "None of these can be recommended: each is unfaithful or unreproducible."
    among = differences[differences["first"].isin(candidates) & differences.second.isin(candidates)]
    # Cosines are best for an explainer that ignores the model, so they never choose.
    attacked = settings["aim"] == "faithfulness" and among.comparable.all()
    figure, metric = ("attack", "faithfulness_attacked") if attacked else ("clean", "faithfulness_clean")
    best = max(
        candidates, key=lambda name: (verdicts[name].label == "stable", verdicts[name].figures[figure].mean)
    )
    gaps = among[among.metric == metric]
    beaten = {
        *gaps.second[(gaps["first"] == best) & (gaps.low > 0)],
        *gaps["first"][(gaps.second == best) & (gaps.high < 0)],
    }
    rivals, measure = (
        [name for name in candidates if name not in (best, *beaten)],
        MEASURES[metric].label.lower(),
    )
    label, mean = verdicts[best].label, verdicts[best].figures[figure].mean

    if len(candidates) == 1:
        sentences = [f"Recommendation: {best}. Every other is unfaithful or unreproducible."]
    elif not rivals:
        sentences = [f"Recommendation: {best}. Its {measure}, {mean:z.2f}, is clearly the highest."]
    elif label == "stable" and all(verdicts[name].label != "stable" for name in rivals):
        sentences = [
            f"Recommendation: {best}. Its {measure} is not clearly above that of {_listed(rivals)}, but only "
            f"{best} was shown to be stable."
        ]
    else:
        return f"The data do not separate {_listed([best, *rivals])} by {measure}. Add targets, or choose by cost."
    if not among.comparable.all():
        sentences.append(
            "The attack was direct for some and transferred for others, so it does not rank them."
        )
    if label != "stable":
        sentences.append(f"It is only the best of these: its own verdict is {label}.")
    if best in refined:
        sentences.append("It optimises faithfulness, so check that its Robust Fidelity holds up too.")
    return " ".join(sentences)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
