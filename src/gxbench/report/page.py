"""report.html: one page that needs no network."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gxbench.report.advice import QUESTION, advise
from gxbench.report.drawings import drawings
from gxbench.report.estimates import Estimate, rounded
from gxbench.report.measures import ALTERNATIVES, BASELINES, MEASURES, figure_columns
from gxbench.report.molecule_pictures import molecule_pictures
from gxbench.report.rerun import given_targets, rerun_command
from gxbench.report.summary import plain_settings, summarise
from gxbench.report.target_table import places_by_damage, table_columns
from gxbench.report.verdict import LEAST_OVERLAP, MIN_TARGETS
from gxbench.report.vocabulary import vocabulary_of

_SHOWN_ELSEWHERE = ("hashes", "command", "failures", "recorded_verdict", "origin")


def render_page(
    targets: pd.DataFrame,
    flips: pd.DataFrame,
    edges: pd.DataFrame,
    settings: Mapping[str, Any],
    edges_left_out: int = 0,
) -> str:
    places, words = places_by_damage(targets, settings), vocabulary_of(settings)
    return (
        _environment()
        .get_template("report.html")
        .render(
            **summarise(targets, settings),
            advice=advise(targets, settings),
            words=words,
            figure_columns=figure_columns(settings),
            edges_left_out=edges_left_out,
            command=rerun_command(settings, given_targets(targets)),
            record=_record(settings),
            data={
                "columns": table_columns(targets, settings),
                "places": places.tolist(),
                "changed": (targets.delta_label > 0).tolist(),
                "drawings": drawings(targets, places, flips, edges, settings.get("task", {})),
                "pictures": molecule_pictures(targets, places, edges),
                "analogues": targets.get("smiles_attacked", pd.Series()).tolist(),
                "scoresEdges": "u" in edges,
                "directed": settings.get("graph", {}).get("directed", False),
                "words": words._asdict(),
            },
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gxbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"rounded": rounded, "grouped": "{:,}".format}
    environment.globals |= {
        "question": QUESTION,
        "measures": MEASURES,
        "other_explainers": BASELINES | ALTERNATIVES,
        "least_overlap": LEAST_OVERLAP,
        "min_targets": MIN_TARGETS,
        "interval": _interval,
    }
    return environment


def _interval(means: Mapping[str, Mapping[str, Any]], name: str) -> str:
    if name not in means:
        return "–"
    mean, low, high = (
        math.nan if means[name][end] is None else means[name][end] for end in ("mean", "low", "high")
    )
    return Estimate(mean, low, high, means[name]["n"]).text(MEASURES[name].digits)


def _record(settings: Mapping[str, Any]) -> dict[str, str]:
    shown = {name: value for name, value in plain_settings(settings).items() if name not in _SHOWN_ELSEWHERE}
    record = {_spaced(name).capitalize(): _in_words(value) for name, value in shown.items()}
    record |= {f"SHA-256 of the {name}": digest for name, digest in settings.get("hashes", {}).items()}
    return {name: text for name, text in record.items() if text}


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        texts = {name: _in_words(each) for name, each in value.items()}
        return "; ".join(
            f"{_spaced(name)} ({text})" if isinstance(value[name], dict) else f"{_spaced(name)}: {text}"
            for name, text in texts.items()
            if text
        )
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _spaced(name: str) -> str:
    return name.replace("_", " ")
