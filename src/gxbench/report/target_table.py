"""The page's table of targets, by column."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from gxbench.report.measures import MEASURES, Measure, figure_columns, measured, usable
from gxbench.report.summary import class_name

_FACTS = {
    "prob_clean": Measure("Probability before", "Of the predicted class"),
    "prob_attacked": Measure("Probability after", "Of the same class, on the attacked graph"),
    "output_clean": Measure("Output before", "The value that the model predicts", digits=3),
    "output_attacked": Measure("Output after", "The same on the attacked graph", digits=3),
    "scope_size": Measure("Scope", "How much lies within the model's reach, and is ranked", digits=0),
}
_IF_MEASURED = (
    "reordered_cosine",
    "gea_clean",
    "gea_attacked",
    "gea_chance",
    "gea_ceiling",
    "fidelity_plus",
    "sanity",
)


def places_by_damage(targets: pd.DataFrame, settings: Mapping[str, Any]) -> np.ndarray:
    """Each target's place, 0 being the worst after the attack. Ties go by what else was lost, then by fewer edits."""
    others = ["cosine_shared", "cosine", "faithfulness_attacked"] if settings["aim"] != "faithfulness" else []
    keys = targets.reindex(columns=[figure_columns(settings)["attack"], *others]).to_numpy(float).T
    had = targets.get("faithfulness_clean", pd.Series(0, targets.index))
    return np.lexsort((targets.flips, -had, *keys[::-1])).argsort()


def table_columns(targets: pd.DataFrame, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The id comes first, and the attack's figure second. `digits` is None for text.

    A link or a molecule also has an alias, its ends or its SMILES, by which it can be looked up.
    """
    figures = figure_columns(settings)
    columns = [_text("target", "Target", "", targets.target)]
    if "source" in targets:
        columns[0]["aliases"] = [
            f"{u} – {v}" for u, v in zip(targets.source, targets.destination, strict=True)
        ]
    elif "smiles" in targets:
        columns[0]["aliases"] = targets.smiles.tolist()
    if is_numeric_dtype(targets.target):
        columns[0]["keys"] = targets.target.rank().tolist()  # JavaScript would round large ids
    columns += [
        _numbers(targets[name], MEASURES[name])
        for name in dict.fromkeys([figures["attack"], *figures.values()])
    ]
    columns.append(_numbers(targets.flips, MEASURES["flips"]._replace(digits=0)))
    columns.append(
        _text(
            "status",
            "Status",
            "Only targets that are ok are attacked, and count in the means",
            targets.status,
        )
    )
    columns += _certificates(targets) + _classes(targets, settings)
    optional = {name: MEASURES[name] for name in measured(usable(targets)) if name in _IF_MEASURED}
    return columns + [
        _numbers(targets[name], each) for name, each in (_FACTS | optional).items() if name in targets
    ]


def _certificates(targets: pd.DataFrame) -> list[dict[str, Any]]:
    if "certificate" not in targets:
        return []
    meaning = (
        "Proved: no admissible graph within the budget takes the attack's figure under its mark. Broken: one does. "
        "Unknown: the limit on graphs was reached, or there is no figure"
    )
    worst = Measure("Lowest found", "By the attack or by trying every graph; exact for a proved target")
    return [
        _text("certificate", "Certificate", meaning, targets.certificate)
        | {"edits": targets.certificate_edits.tolist()},
        _numbers(targets.certificate_worst, worst),
    ]


def _classes(targets: pd.DataFrame, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    if "label_clean" not in targets:
        return []  # a regression
    before, after = (
        targets.get(name, targets.label_clean).map(lambda label: class_name(label, settings))
        for name in ("label_clean", "label_attacked")
    )
    columns = [_text("class", "Class", "What the model predicts", before)]
    if not before.equals(after):
        columns.append(_text("class_after", "Class after", "What it predicts on the attacked graph", after))
    return columns


def _text(key: str, label: str, meaning: str, values: pd.Series) -> dict[str, Any]:
    return {
        "key": key,
        "label": label,
        "meaning": meaning,
        "digits": None,
        "values": [str(each) for each in values],
    }


def _numbers(values: pd.Series, measure: Measure) -> dict[str, Any]:
    """Rounded as they are shown, so that a range holds what it seems to."""
    numbers = json.loads((values.astype(float).round(measure.digits) + 0).to_json(orient="values"))
    return {
        "key": values.name,
        "label": measure.label,
        "meaning": measure.meaning,
        "digits": measure.digits,
        "values": numbers,
    }
