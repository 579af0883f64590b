"""The options that say how a graph's files are read."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

    from gxbench.datasets.graph_list import GraphList

_COLUMNS: dict[str, Any] = {"nargs": "+", "metavar": "COLUMN"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "directed": {"action": "store_true", "help": "read each edge as one arc"},
    "id": {"metavar": "COLUMN", "help": "the column of node ids"},
    "label": {"metavar": "COLUMN", "help": "the column of labels"},
    "smiles": {"metavar": "COLUMN", "help": "the column of SMILES in a table of molecules"},
    "features": {**_COLUMNS, "help": "the feature columns, in order; default: all others"},
    "categorical": {**_COLUMNS, "help": "columns to encode one-hot, even if they hold numbers"},
    "ends": {"nargs": 2, "metavar": ("SOURCE", "TARGET"), "help": "the columns of an edge's ends"},
    "edge_weight": {"metavar": "COLUMN", "help": "the column of edge weights, or none"},
    "split": {"type": int, "metavar": "N", "help": "which of several splits, counted from 0; default: 0"},
    "encoding": {"metavar": "NAME", "help": "that of the text files, such as cp1250"},
}


def add_graph_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("files", "Columns and arrays with usual names need no option.")
    for name, options in _OPTIONS.items():
        group.add_argument("--" + name.replace("_", "-"), **options)


def open_graph(arguments: Namespace) -> Data | HeteroData | GraphList:
    """Prints what each column or array was read as."""
    from gxbench.datasets.loading import read
    from gxbench.datasets.reading import Options
    from gxbench.support.progress import step

    with step("reading the graph"):
        data, notes = read(arguments.graph, Options(**{name: getattr(arguments, name) for name in _OPTIONS}))
    for line in notes:
        encoding = sys.stdout.encoding or "utf-8"  # which may lack the letters of a column's name
        print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    return data
