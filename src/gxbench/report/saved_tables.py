"""CSV tables that are safe to open in a spreadsheet and come back exactly as they were saved."""

import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from pydantic import BaseModel, ValidationError

from gxbench.support.errors import InputError

# Text that a spreadsheet would run gets a leading apostrophe. So does text that has one, to tell them apart.
_NEEDS_APOSTROPHE = re.compile(r"['\t\r\n]|\s*[=+\-@]")
_TEXT = "text"


class Manifest(BaseModel):
    """What CSV forgets: each column's type, and a digest of the values."""

    columns: list[tuple[str, str]]
    sha256: str


def save_table(table: pd.DataFrame, path: Path) -> Manifest:
    kinds = {name: str(column.dtype) if is_numeric_dtype(column) else _TEXT for name, column in table.items()}
    texts = [name for name, kind in kinds.items() if kind == _TEXT]
    table = table.assign(**{name: table[name].map(str) for name in texts})
    escaped = {
        name: table[name].map({text: _escape(text) for text in table[name].unique()}) for name in texts
    }
    # With this line end, text that holds either of its characters is quoted.
    table.assign(**escaped).to_csv(path, index=False, lineterminator="\r\n", encoding="utf-8")
    return Manifest(columns=list(kinds.items()), sha256=_digest(table, kinds))


def load_table(path: Path, manifest: Manifest) -> pd.DataFrame:
    """Refuses other values than were saved: a spreadsheet rounds numbers, and turns the id 007 into 7."""
    kinds = dict(manifest.columns)
    changed = (
        f"{path} has changed since the audit was saved; restore it, or run the audit into another folder"
    )
    # Floats are read as text, since the CSV parser's own conversion may be off in the last digit.
    floats = {name: kind for name, kind in kinds.items() if kind.startswith("float")}
    try:
        table = pd.read_csv(
            path,
            usecols=list(kinds),
            dtype={name: str if kind == _TEXT or name in floats else kind for name, kind in kinds.items()},
            keep_default_na=False,
            na_values={name: [""] for name, kind in kinds.items() if kind != _TEXT},
        )[list(kinds)].astype(floats)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(changed) from error
    table = table.assign(
        **{name: table[name].str.removeprefix("'") for name, kind in kinds.items() if kind == _TEXT}
    )
    if _digest(table, kinds) != manifest.sha256:
        raise InputError(changed)
    return table


def edited_tables(summary: Path) -> list[str]:
    """The tables that differ from their manifests in `summary`, added columns included; itself if it has none."""
    try:
        manifests = _Summary.model_validate_json(summary.read_text("utf-8-sig", "replace")).tables
    except ValidationError:
        return [summary.name]
    paths = {summary.parent / f"{name}.csv": manifest for name, manifest in manifests.items()}
    return [path.name for path, manifest in paths.items() if path.exists() and not _as_saved(path, manifest)]


class _Summary(BaseModel):
    tables: dict[str, Manifest]


def _as_saved(path: Path, manifest: Manifest) -> bool:
    try:
        return list(load_table(path, manifest)) == list(pd.read_csv(path, nrows=0))
    except InputError:
        return False


def _escape(text: str) -> str:
    return f"'{text}" if _NEEDS_APOSTROPHE.match(text) else text


def _digest(table: pd.DataFrame, kinds: dict[str, str]) -> str:
    digest = hashlib.sha256()
    for name, kind in sorted(kinds.items()):
        if kind == _TEXT:
            digest.update(json.dumps(table[name].tolist()).encode())
        else:
            values = table[name].to_numpy("<f8")
            digest.update(np.where(np.isnan(values), np.nan, values).tobytes())  # NaN has many bit patterns
    return digest.hexdigest()
