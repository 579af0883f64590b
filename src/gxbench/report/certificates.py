"""Certificates in words, and as saved files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gxbench.report.folders import CERTIFICATES_FOLDER
from gxbench.report.saved_tables import save_table
from gxbench.report.tidy import write_json

FORMAT_VERSION = 1
STATUSES = ("proved", "broken", "unknown")
_FIGURES = {"faithfulness": "Faithfulness", "cosine": "The cosine", "cosine_shared": "The shared cosine"}


def counts_of(statuses: pd.Series) -> dict[str, int]:
    return {status: int((statuses == status).sum()) for status in STATUSES}


def counts_in_words(statuses: pd.Series, mark: float, only_seed: int | None) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in counts_of(statuses).items())
    seed = "" if only_seed is None else f", for seed {only_seed} only"
    return f"{counts}, at the mark of {mark:g}{seed}"


def describe_certificates(table: pd.DataFrame) -> str:
    """`table` is what `certify` returns."""
    settings, found = table.attrs, table[table.worst.notna()]
    seed = settings["seed"] if settings["one_seed_only"] else None
    lines = [
        f"{settings['explainer']}, with a budget of {settings['budget']} under {settings['threat']}: "
        f"{counts_in_words(table.status, settings['pass_mark'], seed)}"
    ]
    if len(found):
        figure = _FIGURES[settings["aim"]]
        bound = "" if found.exact.all() else "at most "
        lines.append(
            f"{figure}, as the mean of {len(found):,} targets: {found.unedited.mean():z.2f} without edits, and "
            f"{bound}{found.worst.mean():z.2f} in the worst case. {found.tried.sum():,} edited graphs were tried."
        )
    if len(gaps := table.note[~table.exact].str.split(";").str[0].value_counts()):
        lines.append(f"No exact worst case: {', '.join(f'{count:,} ({gap})' for gap, count in gaps.items())}")
    return "\n".join(lines)


def save_certificates(table: pd.DataFrame, folder: str | Path, more_settings: Mapping[str, Any]) -> None:
    with CERTIFICATES_FOLDER.replacing(folder) as new:
        save_table(table.assign(edits=table.edits.map(json.dumps)), new / "certificates.csv")
        summary: dict[str, Any] = {"format": CERTIFICATES_FOLDER.signature, "format_version": FORMAT_VERSION}
        summary |= {"counts": counts_of(table.status), "settings": {**table.attrs, **more_settings}}
        write_json(summary, new / "summary.json")
