"""A graph as a table of nodes and a table of edges, or as a list of edges alone, in text or Parquet files."""

import re
from pathlib import Path

import numpy as np

from gxbench.datasets.edge_table import open_edge_table, read_edges
from gxbench.datasets.features import CONSTANT, constant_feature
from gxbench.datasets.node_table import open_node_table, read_nodes
from gxbench.datasets.parquet import read_parquet
from gxbench.datasets.reading import Options, Reading, listed, naming
from gxbench.datasets.validation import MAX_ARCS, MAX_NODES, to_data
from gxbench.support.errors import InputError

_PARQUET = (".parquet", ".pq")
_TABLE = re.compile(
    r"([^.].*?)(\.(csv|tsv|txt|tab|dat|edges|edgelist|el)(\.(gz|bz2|xz|zip))?|\.parquet|\.pq)", re.IGNORECASE
)
_ROLES = {
    "nodes": re.compile(r"(.*[\W_])?(nodes?|vertices|node_?list)\]?", re.IGNORECASE),
    "edges": re.compile(r"(.*[\W_])?(edges?|links|edge_?list)\]?", re.IGNORECASE),
}


def is_table(path: Path) -> bool:
    return bool(_TABLE.fullmatch(path.name))


def holds_tables(folder: Path) -> bool:
    return any(map(_role, folder.iterdir()))


def read_tables(path: Path, options: Options) -> Reading:
    """`path` is the folder, either table, or any list of edges."""
    node_file, edge_file = _find_files(path)
    ids, arrays, notes, encoding = None, dict[str, np.ndarray](), [], "utf_8"
    if node_file:
        with naming(node_file):
            parquet = node_file.suffix.lower() in _PARQUET
            table = (
                read_parquet(node_file, MAX_NODES)
                if parquet
                else open_node_table(node_file, MAX_NODES, options)
            )
            ids, arrays, note = read_nodes(table, options)
        notes, encoding = [note], table.encoding
    else:
        # Without a header nothing says that it holds edges, so the options may well be right.
        if edge_file.is_file() and not edge_file.stat().st_size:
            raise InputError(f"{edge_file}: the file is empty")
        options.allow_only("edges without a table of nodes", "directed", "ends", "edge_weight", "encoding")
    with naming(edge_file):
        parquet = edge_file.suffix.lower() in _PARQUET
        table = (
            read_parquet(edge_file, MAX_ARCS)
            if parquet
            else open_edge_table(edge_file, MAX_ARCS, options, ids, encoding)
        )
        ids, edges, note = read_edges(table, options, ids, node_file.name if node_file else "the graph")
    if not node_file:
        arrays = {"node_ids": ids.to_numpy(), "x": constant_feature(len(ids))}
        notes = [
            f"Found no table of nodes, so they are the {len(ids):,} that edges name; features = {CONSTANT}."
        ]
    with naming(path):
        return Reading(to_data(arrays | edges), [*notes, note])


def _role(path: Path) -> tuple[str, str] | None:
    """Whether the file is named for nodes or edges, and what comes before that word."""
    if table := _TABLE.fullmatch(path.name):
        for role, pattern in _ROLES.items():
            if match := pattern.fullmatch(table[1]):
                return role, (match[1] or "").lower()
    return None


def _find_files(path: Path) -> tuple[Path | None, Path]:
    given = is_table(path) and (path.is_file() or not holds_tables(path))
    if given and not _role(path):
        return None, path
    folder = path.parent if given else path
    tables = sorted(filter(is_table, folder.iterdir()))
    named = {file: found for file in tables if (found := _role(file))}
    if given:
        role, prefix = named.get(path) or ("", "")
        named = {
            file: each
            for file, each in named.items()
            if file == path or (each[0] != role and each[1] == prefix)
        }
    nodes, edges = (
        _the_file([file for file in named if named[file][0] == role], role, path) for role in _ROLES
    )
    if edges is None:
        raise InputError(f"{folder}: edges.csv is missing")
    if nodes is None and not given and (others := [file.name for file in tables if file != edges]):
        raise InputError(
            f"{folder}: nodes.csv is missing; give that name to the table of nodes among {listed(others)}, "
            f"or load {edges.name} alone"
        )
    return nodes, edges


def _the_file(files: list[Path], role: str, source: Path) -> Path | None:
    """Of several, the one that is stored like `source`, or else the plain CSV file."""
    alike = [file for file in files if file.suffixes == source.suffixes]
    plain = [file for file in files if file.name.lower() == f"{role}.csv"]
    files = alike or plain or files
    if len(files) > 1:
        names = listed([file.name for file in files])
        raise InputError(f"{source}: {names} could each hold the {role}; give the one that is meant")
    return files[0] if files else None
