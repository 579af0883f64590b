"""report.html: one page that needs no network."""

import json
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from pandas.api.types import is_numeric_dtype

from gxbench.report.drawings import drawings
from gxbench.report.estimates import Estimate
from gxbench.report.measures import AIMS, BASELINES, MEASURES, figure_columns
from gxbench.report.rerun import rerun_command
from gxbench.report.summary import class_name, summarise
from gxbench.report.verdict import LEAST_OVERLAP, MIN_TARGETS


def render_page(
    targets: pd.DataFrame, flips: pd.DataFrame, edges: pd.DataFrame, settings: Mapping[str, Any]
) -> str:
    summary, columns = summarise(targets, settings), figure_columns(settings)
    environment = Environment(
        loader=PackageLoader("gxbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["interval"] = _interval
    environment.filters["setting"] = _setting
    return environment.get_template("report.html").render(
        **summary,
        aim=AIMS[settings["aim"]],
        baselines=BASELINES,
        least_overlap=LEAST_OVERLAP,
        figure_labels={name: MEASURES[column].label for name, column in columns.items()},
        figure_columns=columns,
        measures=MEASURES,
        min_targets=MIN_TARGETS,
        command=rerun_command(settings, targets.target.tolist()),
        data={
            "columns": _table(targets, settings, summary["means"]),
            "drawings": drawings(targets.target, -targets[columns["attack"]], flips, edges),
            "directed": settings.get("graph", {}).get("directed", False),
        },
    )


def _table(targets: pd.DataFrame, settings: Mapping[str, Any], means: Mapping[str, Any]) -> list[dict]:
    """The sortable table, by column. `digits` is None for text."""
    figures = figure_columns(settings)
    numbers = {
        "prob_clean": ("Prob. before", 2),
        "prob_attacked": ("Prob. after", 2),
        "scope_size": ("Scope", 0),
        "flips": ("Flips", 0),
        **{column: (MEASURES[column].label, 2) for column in figures.values()},
    }
    optional = {
        "gea_clean": "GEA before",
        "gea_attacked": "GEA after",
        "gea_chance": "GEA chance",
        "gea_ceiling": "GEA ceiling",
        "fidelity_plus": "Fidelity+",
        "sanity": "Sanity",
    }
    numbers |= {name: (label, 2) for name, label in optional.items() if name in means}
    texts = {
        "Target": [str(target) for target in targets.target],
        "Status": targets.status.tolist(),
        "Class": [class_name(label, settings) for label in targets.label_clean],
    }
    columns: list[dict] = [{"label": label, "digits": None, "values": each} for label, each in texts.items()]
    if is_numeric_dtype(targets.target):
        columns[0]["keys"] = targets.target.rank().tolist()  # JavaScript would round large ids
    for name, (label, digits) in numbers.items():
        values = json.loads(targets[name].to_json(orient="values", double_precision=4))
        columns.append(
            {"label": label, "digits": digits, "values": values, "first": name == figures["attack"]}
        )
    return columns


def _interval(figure: Mapping[str, Any] | None) -> str:
    if not figure:
        return "–"
    mean, low, high = (math.nan if figure[name] is None else figure[name] for name in ("mean", "low", "high"))
    return str(Estimate(mean, low, high, figure["n"]))


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
