"""A table with a row for each edge: which columns are its ends, its weight and its direction."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxbench.datasets.delimited import Delimited, Line
from gxbench.datasets.features import is_numbers
from gxbench.datasets.names import ENDS, ROW_NUMBERS, WEIGHTS, key, named, usual
from gxbench.datasets.node_ids import ids_named_by, rows_of
from gxbench.datasets.reading import Options, listed, note
from gxbench.datasets.table import Table, number
from gxbench.datasets.undirected import rows_without_reverse
from gxbench.support.errors import InputError

_EARLIEST_TIME = 10**8  # as a Unix time, 1973
_NO_END = set.union({"id", "edgeid", "type", "label", "time", "timestamp"}, *WEIGHTS)
_DIRECTIONS = {
    "type": {"directed": True, "undirected": False, "mutual": False},
    "directed": {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False},
}


class Edges(NamedTuple):
    ids: pd.Index
    arrays: dict[str, np.ndarray]
    note: str


def open_edge_table(path: Path, max_rows: int, options: Options, ids: pd.Index | None, beside: str) -> Table:
    def is_id(text: str) -> bool:
        return ids is not None and rows_of([text], ids)[0] >= 0

    numbered = all(name.isdecimal() for name in options.ends or ["source"])
    signs = [set(map(key, pair)) for pair in ([options.ends] if options.ends and not numbered else ENDS)]
    file = Delimited(path, max_rows, signs, options.encoding, beside, is_id)
    header = file.header
    if header is None:
        file.drop_titles()
        first = file.rows[0]
        known = [is_id(cell) for cell in first.cells]
        if not (numbered or any(known[:2])) and _names_columns(first, file.rows[1:], ids is not None):
            header = first
        elif not first.cells[0] and not numbered:
            header = first  # pandas' row index, before columns that it has numbered
    elif header in file.rows[:1] and all(len(cell) == 1 and is_id(cell) for cell in header.cells[:2]):
        header = None  # an edge between nodes that are called u and v
    names = header.cells if header else [str(place + 1) for place in range(len(file.rows[0].cells))]
    ends = _ends(names, options)
    return file.table(header, lambda name, _: name in ends)


def _names_columns(first: Line, rest: Sequence[Line], has_ids: bool) -> bool:
    """Whether a first row with neither usual names nor known ids is a header."""
    if any(number(cell, ".") is not None for cell in first.cells):
        return False
    if not has_ids and set(first.cells[:2]).isdisjoint(cell for row in rest for cell in row.cells):
        raise InputError(
            f"line {first.number} holds {listed(first.cells)}; if this is a list of edges, name the columns of "
            "their ends with --ends, or give --ends 1 2 if it has no header"
        )
    return has_ids


def _ends(columns: list[str], options: Options) -> list[str]:
    if options.ends:
        return [named(name, columns, "--ends") for name in options.ends]
    by_key = {key(name): name for name in columns}
    for source, target in ENDS:
        if source in by_key and target in by_key:
            return [by_key[source], by_key[target]]
    others = [name for name in columns if not ROW_NUMBERS.fullmatch(key(name)) and key(name) not in _NO_END]
    if len(others) < 2:
        raise InputError(
            f"an edge needs two columns for its ends, such as source and target, got {listed(columns)}"
        )
    return others[:2]


def read_edges(table: Table, options: Options, ids: pd.Index | None, nodes_file: str) -> Edges:
    """Without `ids`, the nodes are those that the edges name, in sorted order."""
    ends = _ends(table.columns, options)
    if ids is None:
        ids = ids_named_by(table, ends)
    edge_index = np.stack([_node_rows(table, end, ids, nodes_file) for end in ends])
    if isinstance(ids, pd.RangeIndex) and edge_index.size and edge_index.min():
        raise InputError(
            f"no edge names node 0, so rows may count from 0 or 1; give {nodes_file} an id column"
        )
    others = [name for name in table.columns if name not in ends]
    weight_column = _weight_column(table, others, options)
    weight = table.numbers([weight_column], "give --edge-weight none")[:, 0] if weight_column else None

    direction_column, is_arc = _arcs(table, others)
    if options.directed:
        direction_column, is_arc = None, np.ones(len(table.frame), bool)
    both_ways = np.flatnonzero(~is_arc)
    turned = both_ways[
        rows_without_reverse(
            edge_index[:, both_ways],
            None if weight is None else weight[both_ways],
            lambda row: table.place_of(both_ways[row]),
        )
    ]
    directed = options.directed or is_arc.any()
    arrays = {
        "edge_index": np.concatenate([edge_index, edge_index[::-1, turned]], axis=1),
        "directed": np.array(directed),
    }
    if weight is not None:
        arrays["edge_weight"] = np.concatenate([weight, weight[turned]])

    shown = {
        name: f"column {name}" if name.isdecimal() else name or "the first column" for name in table.columns
    }
    how = f" (as {direction_column} says)" if direction_column else ""
    roles = {
        f"{'arcs' if directed else 'undirected edges'}{how}": f"{shown[ends[0]]} -> {shown[ends[1]]}",
        "weight": shown[weight_column] if weight_column else "",
        "ignored": listed([shown[name] for name in others if name not in (weight_column, direction_column)]),
    }
    return Edges(ids, arrays, note(table.path, roles, table.encoding))


def _node_rows(table: Table, end: str, ids: pd.Index, nodes_file: str) -> np.ndarray:
    texts = table.texts(end)
    rows = rows_of(texts.distinct, ids)[texts.codes]
    if (rows < 0).any():
        row = int(rows.argmin())
        text, name = texts.distinct[texts.codes[row]], f"column {end}" if end.isdecimal() else end
        remedy = "" if row else "; --ends and --id name the columns, if they are others"
        raise table.error(
            row, f"{name} {text!r} is not an id in {nodes_file}{remedy}" if text else f"{name} is empty"
        )
    return rows


def _weight_column(table: Table, names: list[str], options: Options) -> str | None:
    if options.edge_weight:
        return None if options.edge_weight == "none" else named(options.edge_weight, names, "--edge-weight")
    if table.columns[:3] == ["1", "2", "3"] and "3" in names and is_numbers(table, "3"):
        is_time = table.frame["3"].dtype.kind == "i" and table.frame["3"].min() >= _EARLIEST_TIME
        return None if is_time else "3"
    weights = [name for name in names if key(name) == "weight" or is_numbers(table, name)]
    return usual(WEIGHTS, weights, "--edge-weight COLUMN")


def _arcs(table: Table, names: list[str]) -> tuple[str | None, np.ndarray]:
    """The column that gives each row's direction, as Gephi's Type does, and the rows that are one arc."""
    for name in names:
        if words := _DIRECTIONS.get(key(name)):
            texts = table.texts(name)
            stated = [words.get(text.lower()) for text in texts.distinct]
            if any(each is not None for each in stated):
                if None in stated:
                    text = texts.distinct[stated.index(None)]
                    raise table.error(texts.first_row(text), f"{name} is {text!r}, which is no direction")
                return name, np.array(stated)[texts.codes]
    return None, np.zeros(len(table.frame), bool)
