"""A table with a row for each node: which column is the id, the label, a split or a feature."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxbench.datasets import labels
from gxbench.datasets.delimited import Delimited
from gxbench.datasets.features import are_names, is_numbers, read_features
from gxbench.datasets.names import IDS, LABELS, ROW_NUMBERS, key, named, usual
from gxbench.datasets.node_ids import read_ids
from gxbench.datasets.reading import Options, listed, note
from gxbench.datasets.splits import read_split_columns
from gxbench.datasets.table import Table
from gxbench.support.errors import InputError

_TOTAL_ROW = {"total", "totals", "grand total", "sum"}
_ID_NAMES, _LABEL_NAMES = set.union(*IDS), set.union(*LABELS)
_ABOUT_A_NODE = {
    "name",
    "nodename",
    "title",
    "description",
    "comment",
    "comments",
    "note",
    "notes",
    "remarks",
}


class Nodes(NamedTuple):
    ids: pd.Index
    arrays: dict[str, np.ndarray]
    note: str


def open_node_table(path: Path, max_rows: int, options: Options) -> Table:
    given = {key(name) for name in (options.id, options.label, *(options.categorical or ())) if name}
    signs = (
        [{key(options.id)}] if options.id else [{name} for group in (*IDS, *LABELS) for name in group - {"y"}]
    )
    file = Delimited(path, max_rows, signs, options.encoding)
    if not (header := file.header):
        file.drop_titles()
        header = file.rows[0]
    texts = given | _ID_NAMES | _LABEL_NAMES | {""}
    return file.table(header, lambda name, _: key(name) in texts or key(name).endswith("id"))


def read_nodes(table: Table, options: Options) -> Nodes:
    if table.frame.empty:
        raise InputError("no rows below the header")
    label = named(options.label, table.columns, "--label") if options.label else None
    features = [named(name, table.columns, "--features") for name in options.features or ()]
    categorical = [named(name, table.columns, "--categorical") for name in options.categorical or ()]
    free = [name for name in table.columns if name not in (label, *features, *categorical)]
    id_column = named(options.id, table.columns, "--id") if options.id else _id_column(table, free)
    ids = pd.RangeIndex(len(table.frame)) if id_column is None else read_ids(table, id_column)
    free = [name for name in free if name != id_column and not _only_identifies(table, name)]
    label = label or _label_column(table, free)
    if label in (*features, *categorical):
        raise InputError(f"{label!r} cannot be both the label and a feature")
    free = [name for name in free if name != label and not _is_caption(table, name, label)]
    masks, splits, which = read_split_columns(table, free, options.split, lenient=bool(features))

    left = [name for name in table.columns if name in categorical or (name in free and name not in splits)]
    found = read_features(table, features or left, categorical, chosen=bool(features))
    _check_no_total(table, ids, found.x)
    classes = _classes(table, label) if label else {}
    used = {id_column, label, *splits, *found.columns}
    roles = {
        "id": "row numbers from 0" if id_column is None else id_column or "the first column",
        "label": labels.describe(label, classes) if label else "none (--label names one)",
        "features": found.description,
        "splits": which,
        "ignored": listed([name or "the first column" for name in table.columns if name not in used]),
    }
    arrays = {"node_ids": ids.to_numpy(), "x": found.x, **masks, **classes}
    return Nodes(ids, arrays, note(table.path, roles, table.encoding))


def _id_column(table: Table, names: list[str]) -> str | None:
    """None if no column could hold the ids, so that edges can only mean row numbers."""
    if found := usual(IDS[:2], names, "--id COLUMN"):
        return found
    distinct = [name for name in names if _all_differ(table, name)]
    like_ids = [name for name in distinct if name.endswith(("_id", "_ID", " id", " ID", "Id"))]
    if found := like_ids[0] if len(like_ids) == 1 else usual(IDS[2:], distinct, "--id COLUMN"):
        return found
    row_numbers = [name for name in distinct if ROW_NUMBERS.fullmatch(key(name))]
    if row_numbers and not any(
        _numbers_the_rows(table, name) for name in distinct if name not in row_numbers
    ):
        return row_numbers[-1]
    if distinct or not any(key(name) in _LABEL_NAMES for name in table.columns):
        raise InputError(
            f"no column has a usual name for ids among {listed(table.columns)}; name them in a header, "
            "and say which is which with --id COLUMN, --label COLUMN and --features COLUMN ..."
        )
    return None


def _numbers_the_rows(table: Table, name: str) -> bool:
    """Whether a column of different values could pass for row numbers, in more rows than chance explains."""
    column = table.frame[name]
    return column.dtype.kind == "i" and len(column) > 10 and column.max() - column.min() < len(column)


def _all_differ(table: Table, name: str) -> bool:
    column = table.frame[name]
    if column.dtype.kind == "f" or isinstance(column.iloc[0], np.ndarray) or key(name) in _LABEL_NAMES:
        return False
    return column.is_unique


def _only_identifies(table: Table, name: str) -> bool:
    """Row numbers, another id, or words about a node: a model would learn nothing from them but the node."""
    if key(name) in _ABOUT_A_NODE:
        return not is_numbers(table, name)
    # R's `read.csv` calls a nameless column X, and readr "...1".
    if name == table.columns[0] and name in ("X", "...1"):
        return np.array_equal(table.frame[name], np.arange(len(table.frame)) + 1)
    return (
        key(name) == ""
        or key(name).startswith("unnamed")
        or (
            (bool(ROW_NUMBERS.fullmatch(key(name))) or key(name) in IDS[0] | IDS[1])
            and _all_differ(table, name)
        )
    )


def _label_column(table: Table, names: list[str]) -> str | None:
    candidates = [name for name in names if key(name) in _LABEL_NAMES]
    # Gephi's Label is a name to draw, and y may be a coordinate.
    candidates = [
        name
        for name in candidates
        if (key(name) == "label" or not _has_fractions(table, name))
        and (is_numbers(table, name) or not are_names(table.texts(name)))
    ]
    if len(candidates) > 1:
        repeating = [
            name for name in candidates if is_numbers(table, name) or not table.frame[name].is_unique
        ]
        candidates = repeating or candidates
    label = usual(LABELS, candidates, "--label COLUMN")
    beside_x = label and key(label) == "y" and "x" in map(key, names)
    if label and beside_x and is_numbers(table, label) and len(table.texts(label).distinct) > 2:
        raise InputError(f"{label!r} may be the label or a coordinate; say which with --label or --features")
    return label


def _is_caption(table: Table, name: str, label: str | None) -> bool:
    """A column that is called label, and lost to another since it names each node."""
    return (
        bool(label) and key(name) == "label" and not is_numbers(table, name) and table.frame[name].is_unique
    )


def _has_fractions(table: Table, name: str) -> bool:
    decimals = (text.replace(",", ".").partition(".")[2] for text in table.texts(name).distinct)
    return is_numbers(table, name) and any(part.isdecimal() and part.strip("0") for part in decimals)


def _classes(table: Table, name: str) -> dict[str, np.ndarray]:
    texts = table.texts(name)
    return labels.from_texts(*texts, lambda text, problem: table.error(texts.first_row(text), problem))


def _check_no_total(table: Table, ids: pd.Index, x: np.ndarray) -> None:
    if str(ids[-1]).lower() in _TOTAL_ROW and np.isclose(x[:-1].sum(0, np.float64), x[-1], rtol=1e-3).any():
        raise table.error(len(ids) - 1, f"{ids[-1]!r} is a row of column sums, not a node; delete it")
