"""A folder with `nodes.csv` (id, label, features) and `edges.csv` (source, target, weight)."""

import re
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from gxbench.core.errors import InputError
from gxbench.datasets.arrays import sorted_distinct
from gxbench.datasets.table import Table
from gxbench.datasets.validation import MASKS, MAX_ARCS, MAX_NODES

FILE_NAMES = ("nodes.csv", "edges.csv")
ENDS = ("source", "target")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_SHORT_INTEGERS = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17}) )*+")
_PADDED_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_DECIMAL = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?")
_UNLABELLED = re.compile(r"(-1([.,]0*)?)?")
_TOTAL_ROW = {"total", "totals", "grand total", "sum"}
_MISSING_NUMBER = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}


def find_csv_files(folder: Path) -> dict[str, Path]:
    """Those of `FILE_NAMES` that the folder holds, in any letter case."""
    return {path.name.lower(): path for path in sorted(folder.iterdir()) if path.name.lower() in FILE_NAMES}


def read_csv_folder(folder: Path, directed: bool) -> dict[str, np.ndarray]:
    files = find_csv_files(folder)
    for name in FILE_NAMES:
        if name not in files:
            raise InputError(f"{folder}: {name} is missing")
    node_table = Table(files["nodes.csv"], ["id"], MAX_NODES)
    edge_table = Table(files["edges.csv"], ENDS, MAX_ARCS)
    nodes = _read_nodes(node_table)
    return nodes | _read_edges(edge_table, pd.Index(nodes["node_ids"]), directed)


def _read_nodes(table: Table) -> dict[str, np.ndarray]:
    numbers = [name for name in table.columns if name not in ("id", "label")]
    features = [name for name in numbers if name not in MASKS]
    if not features:
        raise InputError(f"{table.path}: no feature columns; add one, if only a column of 1s")
    frame = table.read(numbers)
    if frame.empty:
        raise InputError(f"{table.path}: no rows below the header")
    ids, x = _node_ids(table, frame["id"]), frame[features].to_numpy(np.float32)
    if str(ids[-1]).lower() in _TOTAL_ROW and np.isclose(x[:-1].sum(0, np.float64), x[-1], rtol=1e-3).any():
        raise table.error(len(ids) - 1, f"{ids[-1]!r} is a row of column sums, not a node; delete it")
    return {
        "node_ids": ids,
        "x": x,
        **{name: frame[name].to_numpy() for name in MASKS if name in frame},
        **(_labels(table, frame["label"]) if "label" in frame else {}),
    }


def _tidy(cells: pd.Series) -> list[str]:
    """Without padding, and with accents composed, so that texts that look the same are equal."""
    return [normalize("NFC", cell.strip()) if isinstance(cell, str) else "" for cell in cells.tolist()]


def _node_ids(table: Table, cells: pd.Series) -> np.ndarray:
    # The usual column, of plain integers, is told in one go.
    if _SHORT_INTEGERS.fullmatch(joined := " ".join(map(str, cells.tolist())) + " "):
        numbers = np.fromstring(joined, np.int64, sep=" ")
        if len(numbers) == len(cells) and pd.Index(numbers).is_unique:
            return numbers
    texts = _tidy(cells)
    if "" in texts:
        raise table.error(texts.index(""), "the id is empty")
    ids = pd.Index(list(map(int, texts)) if all(map(_PLAIN_INTEGER.fullmatch, texts)) else texts)
    if ids.has_duplicates:
        row = int(ids.duplicated().argmax())
        raise table.error(
            row, f"duplicate id {texts[row]!r}, first on line {table.line_of(texts.index(texts[row]))}"
        )
    return ids.to_numpy()


def _labels(table: Table, cells: pd.Series) -> dict[str, np.ndarray]:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = _tidy(distinct)

    def error(name: str, problem: str) -> InputError:
        return table.error(int((codes == texts.index(name)).argmax()), problem)

    names = sorted(name for name in set(texts) if not _UNLABELLED.fullmatch(name))
    if not names:
        return {}
    present = [name for name in names if name.lower() not in _MISSING_NUMBER]
    if all(map(_DECIMAL.fullmatch, present)):
        classes = {name: float(name.replace(",", ".")) for name in present}
        for name, number in classes.items():
            if number < 0 or not number.is_integer():
                raise error(name, f"label {name!r} is not a class: use 0, 1, 2, ... or text")
        extra = {}
    else:
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
                raise error(name, f"labels {name!r} and {other!r} look like one class spelt two ways")
        classes = {name: number for number, name in enumerate(names)}
        extra = {"class_names": np.array(names, dtype=object)}
    return {"y": np.array([classes.get(text, -1) for text in texts])[codes], **extra}


def _read_edges(table: Table, ids: pd.Index, directed: bool) -> dict[str, np.ndarray]:
    numbers = ["weight"] if "weight" in table.columns else []
    # Integers parse several times faster than text, but only a clean column of them is exact.
    frame = table.read(numbers, inferred=ENDS) if ids.dtype == np.int64 else None
    if frame is None or any(frame[end].dtype != np.int64 for end in ENDS):
        frame = table.read(numbers)
    edge_index = np.stack([_node_rows(table, frame[end], ids) for end in ENDS])
    weight = frame["weight"].to_numpy() if numbers else None
    if not directed:
        rows = _rows_without_reverse(table, edge_index, weight)
        edge_index = np.concatenate([edge_index, edge_index[::-1, rows]], axis=1)
        weight = None if weight is None else np.concatenate([weight, weight[rows]])
    return {"edge_index": edge_index} | ({} if weight is None else {"edge_weight": weight})


def _node_rows(table: Table, cells: pd.Series, ids: pd.Index) -> np.ndarray:
    if cells.dtype == np.int64:
        codes, distinct = np.arange(len(cells)), pd.Index(cells)
    else:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        integer_ids = isinstance(ids[:1].tolist()[0], int)
        distinct = pd.Index(
            [
                int(text) if integer_ids and _PADDED_INTEGER.fullmatch(text) else text
                for text in _tidy(distinct)
            ],
            dtype=object,
        )
    rows = ids.get_indexer(distinct)[codes]
    if (rows < 0).any():
        row = int(rows.argmin())
        text = str(distinct[codes[row]])
        raise table.error(
            row, f"{cells.name} {text!r} is not an id in nodes.csv" if text else f"{cells.name} is empty"
        )
    return rows


def _rows_without_reverse(table: Table, edge_index: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
    """The rows of an undirected file whose other direction is still to be added.

    A row (v, u) is taken as the other direction of a row (u, v) of equal weight, not as a second edge.
    """
    u, v = edge_index
    if not len(u):
        return u
    pair = np.minimum(u, v) * MAX_NODES + np.maximum(u, v)
    if len(sorted_distinct(pair)) == len(pair):
        return np.flatnonzero(u != v)
    order = np.argsort(pair, kind="stable") if weight is None else np.lexsort((weight, pair))
    differs = np.diff(pair[order]) != 0
    if weight is not None:
        differs |= np.diff(weight[order]) != 0
    starts = np.flatnonzero(np.r_[True, differs])
    sizes = np.diff(starts, append=len(order))

    # Within each group of equal pair and weight, keep as many rows as one direction has over the other.
    direction = np.sign(v - u)[order]
    surplus = np.add.reduceat(direction, starts).repeat(sizes)
    in_majority = direction * surplus > 0
    before = in_majority.cumsum() - in_majority
    rows = order[in_majority & (before - before[starts].repeat(sizes) < np.abs(surplus))]

    clashes = np.flatnonzero((np.diff(pair[rows]) == 0) & (np.diff(u[rows]) != 0))
    if len(clashes):
        first, second = sorted(rows[clashes[0] : clashes[0] + 2])
        raise table.error(
            second,
            f"reverses line {table.line_of(first)} with another weight; load the graph as directed, "
            "or write parallel edges in the same direction",
        )
    return np.sort(rows)
