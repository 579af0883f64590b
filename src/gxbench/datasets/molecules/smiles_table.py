"""A table with a row for each molecule: which columns are its SMILES, its label and its split."""

import re
from pathlib import Path

import numpy as np
from fsspec.implementations.local import LocalFileSystem
from pyarrow import dataset

from gxbench.datasets import csv_folder, labels
from gxbench.datasets.delimited import Delimited
from gxbench.datasets.features import is_numbers
from gxbench.datasets.graph_list import MAX_GRAPHS, GraphList, set_labels
from gxbench.datasets.molecules.chemistry import graph_of, parse, rdkit
from gxbench.datasets.names import ENDS, IDS, LABELS, ROW_NUMBERS, key, named, usual
from gxbench.datasets.parquet import read_parquet
from gxbench.datasets.reading import Options, Reading, listed, naming, note
from gxbench.datasets.splits import read_split_columns
from gxbench.datasets.table import MISSING, Table
from gxbench.support.errors import InputError

MAX_CLASSES = 20  # whole numbers with more values than this are measurements
_SMILES = (
    {"smiles"},
    {"isomericsmiles"},
    {"canonicalsmiles"},
    {"smile", "smi", "smilesstring", "cansmiles", "stdsmiles", "standardizedsmiles", "rdkitsmiles"},
)
_SMILES_FILE = re.compile(r".*\.(smi|smiles)(\.(gz|bz2|xz|zip))?", re.IGNORECASE)
_NODES_OR_EDGES = re.compile(
    r"(.*[\W_])?(nodes?|vertices|edges?|links|(node|edge)_?list)\]?\..*", re.IGNORECASE
)
_HEAD_BYTES, _LISTED_ROWS = 2**16, 20


def read_smiles_table(path: Path, options: Options) -> Reading | None:
    """None if the file is something else, such as a list of edges."""
    certain = bool(options.smiles or _SMILES_FILE.fullmatch(path.name))
    if not certain and (options.ends or _NODES_OR_EDGES.fullmatch(path.name) or not _mentions_smiles(path)):
        return None
    with naming(path):
        table = _open(path, options)
        keys = set(map(key, table.columns))
        if not certain and not options.label and any(set(pair) <= keys for pair in ENDS):
            return None
        column = _smiles_column(table, options, certain)
        return None if column is None else _read(table, column, options)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _mentions_smiles(path: Path) -> bool:
    """A glance at the head, so that a long list of edges is not read twice."""
    if not csv_folder.is_table(path):
        return False
    try:
        if _is_parquet(path):
            head = " ".join(dataset.dataset(path, format="parquet").schema.names).encode()
        else:
            with LocalFileSystem().open(str(path), compression="infer") as stream:
                head = stream.read(_HEAD_BYTES).replace(b"\0", b"")  # UTF-16 has one in each letter
    except Exception:  # each compression has its own, and the reader of edges says what is wrong
        return False
    return bool(re.search(rb"smiles|\b(smile|smi|mol)\b", head.lower()))


def _open(path: Path, options: Options) -> Table:
    if _is_parquet(path):
        return read_parquet(path, MAX_GRAPHS)
    given = options.smiles and not options.smiles.isdecimal()
    signs = [{key(options.smiles or "")}] if given else [{name} for name in sorted(set.union(*_SMILES))]
    file = Delimited(path, MAX_GRAPHS, signs, options.encoding)
    header = file.header
    if header is None:
        if (options.smiles and not given) or _SMILES_FILE.fullmatch(path.name):
            return file.table(None, lambda name, _: name == (options.smiles or "1"))
        file.drop_titles()
        header = file.rows[0]
    return file.table(
        header, lambda name, _: key(name) in {key(options.label or "label"), *set.union(*signs)}
    )


def _smiles_column(table: Table, options: Options, certain: bool) -> str | None:
    if options.smiles:
        return named(options.smiles, table.columns, "--smiles")
    others = {key(name) for name in table.columns if "smiles" in key(name)}
    found = usual([*_SMILES, others, {"mol"}], table.columns, "--smiles COLUMN")
    return found or (table.columns[0] if certain else None)


def _read(table: Table, column: str, options: Options) -> Reading:
    options.allow_only("a table of SMILES", "smiles", "label", "categorical", "split", "encoding")
    if table.frame.empty:
        raise InputError("no rows below the header")
    rdkit()
    free = [name for name in table.columns if name != column]
    label = named(options.label, free, "--label") if options.label else None
    masks, splits, which = read_split_columns(
        table, [name for name in free if name != label], options.split, True
    )
    label = label or _label_column(table, [name for name in free if name not in splits])
    for name in options.categorical or ():
        if named(name, table.columns, "--categorical") != label:
            raise InputError("--categorical: only the label can be categorical in a table of SMILES")

    texts = table.texts(column)
    smiles = [texts.distinct[code] for code in texts.codes]
    found = [molecule and graph_of(molecule, text) for text in smiles for molecule in [parse(text)]]
    usable = np.array([graph is not None for graph in found])
    if not usable.any():
        raise table.error(
            0, f"{smiles[0][:60]!r} is no SMILES, nor is anything else in {column!r}; name --smiles"
        )
    graphs = GraphList(
        (graph for graph in found if graph is not None),
        masks={name: mask[usable] for name, mask in masks.items()},
        skipped=int((~usable).sum()),
    )
    roles = {
        "molecules": f"{column} ({len(graphs):,})",
        "label": _add_labels(graphs, table, label, usable, options) if label else "none (--label names one)",
        "splits": which,
        "ignored": listed([name or "the first column" for name in free if name not in (label, *splits)]),
    }
    notes = [note(table.path, roles, table.encoding)]
    return Reading(graphs, [*notes, _skipped(table, smiles, usable)] if graphs.skipped else notes)


def _skipped(table: Table, smiles: list[str], usable: np.ndarray) -> str:
    rows = np.flatnonzero(~usable)
    shown = [f"{table.place_of(row)} ({smiles[row][:40]!r})" for row in rows[:_LISTED_ROWS]]
    more = f", and {len(rows) - len(shown):,} more" * (len(rows) > len(shown))
    return (
        f"Skipped {len(rows):,} of the {len(usable):,} rows of {table.path.name}, whose SMILES cannot be read: "
        f"{', '.join(shown)}{more}."
    )


def _label_column(table: Table, names: list[str]) -> str | None:
    """One with a usual name, or else the only column of numbers."""
    ids = set.union(*IDS)
    numbers = [
        name
        for name in names
        if not (ROW_NUMBERS.fullmatch(key(name)) or key(name) in ids or name.lower().endswith(("id", "num")))
        and not name.isdecimal()
        and is_numbers(table, name)
    ]
    return usual(LABELS, names, "--label COLUMN") or (numbers[0] if len(numbers) == 1 else None)


def _add_labels(graphs: GraphList, table: Table, name: str, usable: np.ndarray, options: Options) -> str:
    """A skipped row's label is not read, since the row may be a footnote or a total."""
    rows = np.flatnonzero(usable)
    texts = table.texts(name)
    filled = np.array([text.lower() not in {*MISSING, "none"} for text in texts.distinct])[texts.codes[rows]]
    if filled.any() and is_numbers(kept := _rows(table, name, rows[filled]), name):
        y = np.full(len(rows), np.nan)
        y[filled] = kept.numbers([name], "leave the cell empty")[:, 0]
        values = np.unique(y[filled])
        if options.categorical:
            classes = {"y": np.where(filled, np.searchsorted(values, y), -1)}
            classes["class_names"] = np.array([f"{value:g}" for value in values], object)
        elif (values % 1).any() or values[0] < -1 or values[-1] > MAX_CLASSES:
            set_labels(graphs, y)
            return f"{name} (regression{f', {(~filled).sum():,} unlabelled' * (not filled.all())})"
        else:
            classes = labels.from_numbers(y)
    else:
        kept = _rows(table, name, rows)
        texts = kept.texts(name)
        classes = labels.from_texts(*texts, lambda text, problem: kept.error(texts.first_row(text), problem))
    if "y" in classes:
        set_labels(graphs, classes["y"].astype(np.int64))
    if "class_names" in classes:
        graphs.class_names = classes["class_names"].tolist()
    return labels.describe(name, classes)


def _rows(table: Table, name: str, rows: np.ndarray) -> Table:
    return Table(
        table.path, table.frame.iloc[rows][[name]], lambda row: table.place_of(rows[row]), table.mark
    )
