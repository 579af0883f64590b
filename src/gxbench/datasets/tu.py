"""A dataset in the TU format (Morris et al., 2020): text files named DS_A.txt, DS_graph_indicator.txt and so on.

The graphs equal those of PyG's `TUDataset` with node and edge attributes.
"""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from torch_geometric.data import Data

from gxbench.datasets import npz
from gxbench.datasets.csv_folder import is_table
from gxbench.datasets.delimited import Delimited
from gxbench.datasets.features import CONSTANT, MAX_CATEGORIES, constant_feature
from gxbench.datasets.graph_list import MAX_GRAPHS, GraphList, set_labels
from gxbench.datasets.reading import Options, Reading, listed, note
from gxbench.datasets.table import Table
from gxbench.datasets.validation import MAX_ARCS, MAX_NODES
from gxbench.support.errors import InputError

_LIMITS = {
    "graph_indicator": MAX_NODES,
    **dict.fromkeys(("a", "edge_labels", "edge_attributes", "edge_gt"), MAX_ARCS),
    **dict.fromkeys(("node_labels", "node_attributes"), MAX_NODES),
    **dict.fromkeys(("graph_labels", "graph_attributes"), MAX_GRAPHS),
}
_PART = re.compile(rf"([^.].*)_({'|'.join(_LIMITS)})\.txt", re.IGNORECASE)
_REMEDY = "repair the file"


def is_tu(path: Path) -> bool:
    return any(name.lower().endswith("_graph_indicator.txt") for name in _names(path))


def read_tu(path: Path, options: Options) -> Reading:
    """`path` is the folder, one or two folders above it, or a zip archive."""
    options.allow_only("a TU dataset", "encoding")
    names = _parts(path, _names(path))
    if path.is_dir():
        return _read(path, {part: path / name for part, name in names.items()}, options)
    with tempfile.TemporaryDirectory() as folder:
        files = {part: Path(folder, PurePosixPath(name).name) for part, name in names.items()}
        try:
            with zipfile.ZipFile(path) as archive:
                npz.check_unpacked_size(archive)
                for part, file in files.items():
                    with archive.open(names[part]) as packed, file.open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
            return _read(path, files, options)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path}: cannot be unpacked ({error})") from error
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from error


def _names(path: Path) -> list[str]:
    if path.is_dir():
        found = (list(path.glob(f"{inside}*_*.[tT][xX][tT]")) for inside in ("", "*/", "*/raw/"))
        return [file.relative_to(path).as_posix() for files in found for file in files]
    if path.suffix.lower() != ".zip" or is_table(path):
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: cannot be read ({error})") from error


def _parts(path: Path, names: Iterable[str]) -> dict[str, str]:
    datasets: dict[str, dict[str, str]] = {}
    for name in map(PurePosixPath, names):
        if match := _PART.fullmatch(name.name):
            datasets.setdefault(str(name.parent / match[1]), {})[match[2].lower()] = str(name)
    stems = sorted(stem for stem, parts in datasets.items() if "graph_indicator" in parts)
    if len(stems) != 1:
        raise InputError(f"{path}: holds {len(stems)} TU datasets ({listed(stems)}); give the folder of one")
    if "a" not in datasets[stems[0]]:
        raise InputError(f"{path}: {stems[0]}_A.txt, which holds the edges, is missing")
    return datasets[stems[0]]


def _read(path: Path, files: Mapping[str, Path], options: Options) -> Reading:
    tables = {part: _open(file, _LIMITS[part], options.encoding) for part, file in files.items()}
    owner = _owners(tables["graph_indicator"])
    ends = _ends(tables["a"], owner)
    counts = {"node": len(owner), "edge": len(ends), "graph": int(owner[-1]) + 1}
    for part, table in tables.items():
        thing = part.partition("_")[0]
        if part not in ("a", "graph_indicator") and len(table.frame) != counts[thing]:
            raise InputError(f"{table.path}: has {len(table.frame):,} rows for {counts[thing]:,} {thing}s")

    x, edge_attr = _features(tables, "node"), _features(tables, "edge")
    # As in PyG: sorted, without loops, and each arc once.
    rows = np.unique(ends[:, 0] * len(owner) + ends[:, 1], return_index=True)[1]
    rows = rows[ends[rows, 0] != ends[rows, 1]]
    first_node = np.searchsorted(owner, np.arange(counts["graph"] + 1))
    first_arc = np.searchsorted(ends[rows, 0], first_node)
    true = _whole(tables["edge_gt"], 1)[:, 0] != 0 if "edge_gt" in tables else None
    graphs = GraphList()
    for (start, stop), arcs in zip(pairwise(first_node), np.split(rows, first_arc[1:-1]), strict=True):
        graph = Data(
            x=torch.tensor(constant_feature(stop - start) if x is None else x[start:stop]),
            edge_index=torch.tensor(ends[arcs].T - start).contiguous(),
        )
        if edge_attr is not None:
            graph.edge_attr = torch.from_numpy(edge_attr[arcs])
        if true is not None:
            graph.truth_edges = torch.from_numpy(np.unique(np.sort(ends[arcs[true[arcs]]] - start), axis=0))
        graphs.append(graph)
    roles = {
        "graphs": f"{len(graphs):,}",
        "label": _add_labels(graphs, tables),
        "features": listed([part for part in tables if part.startswith("node")]) or CONSTANT,
        "edge features": listed([part for part in tables if part in ("edge_labels", "edge_attributes")]),
        "ground truth": "edge_gt" * (true is not None),
    }
    return Reading(graphs, [note(path, roles)])


def _open(path: Path, max_rows: int, encoding: str | None) -> Table:
    file = Delimited(path, max_rows, [], encoding, is_id=lambda text: text.startswith("#") and len(text) > 1)
    file.drop_titles()
    table = file.table(None, lambda name, place: False)
    return replace(table, frame=table.frame.loc[:, table.frame.ne("").any()])  # a separator may end each row


def _whole(table: Table, columns: int | None = None) -> np.ndarray:
    if columns and len(table.columns) != columns:
        raise InputError(f"{table.path}: has {len(table.columns)} values a row, and should have {columns}")
    if all(dtype.kind == "i" for dtype in table.frame.dtypes):
        return table.frame.to_numpy(np.int64)
    values = table.numbers(table.columns, _REMEDY)
    for row, place in np.argwhere((values % 1 != 0) | (abs(values) > 2**24))[:1]:
        raise table.error(row, f"{values[row, place]:g} is not a plain whole number")
    return values.astype(np.int64)


def _owners(table: Table) -> np.ndarray:
    """Each node's graph, counted from 0."""
    owner = _whole(table, 1)[:, 0] - 1
    for row in np.flatnonzero(~np.isin(np.diff(owner, prepend=-1), (0, 1)) | (owner < 0))[:1]:
        raise table.error(
            row, f"graph {owner[row] + 1} is out of turn; graphs are numbered 1, 2, 3, ... in order"
        )
    if owner[-1] >= MAX_GRAPHS:
        raise InputError(f"{table.path}: has {owner[-1] + 1:,} graphs; the limit is {MAX_GRAPHS:,}")
    return owner


def _ends(table: Table, owner: np.ndarray) -> np.ndarray:
    ends = _whole(table, 2) - 1
    for row, place in np.argwhere((ends < 0) | (ends >= len(owner)))[:1]:
        raise table.error(row, f"names node {ends[row, place] + 1}, but the nodes are 1 to {len(owner):,}")
    for row in np.flatnonzero(owner[ends[:, 0]] != owner[ends[:, 1]])[:1]:
        raise table.error(row, "joins nodes of two graphs")
    return ends


def _features(tables: Mapping[str, Table], thing: str) -> np.ndarray | None:
    """The attributes, and then each column of labels one-hot."""
    blocks = []
    if table := tables.get(f"{thing}_attributes"):
        blocks.append(table.numbers(table.columns, _REMEDY))
    if table := tables.get(f"{thing}_labels"):
        for column in _whole(table).T:
            if (width := int(np.ptp(column)) + 1) > MAX_CATEGORIES:
                raise InputError(
                    f"{table.path}: labels span {width:,} values; the limit is {MAX_CATEGORIES:,}"
                )
            npz.check_bytes(4 * width * len(column), table.path)
            blocks.append(np.eye(width, dtype=np.float32)[column - column.min()])
    return np.hstack(blocks) if blocks else None


def _add_labels(graphs: GraphList, tables: Mapping[str, Table]) -> str:
    if table := tables.get("graph_labels"):
        names, classes = np.unique(_whole(table, 1)[:, 0], return_inverse=True)
        set_labels(graphs, classes)
        graphs.class_names = [str(name) for name in names]
        return f"graph_labels ({len(names):,} classes)"
    if table := tables.get("graph_attributes"):
        set_labels(graphs, table.numbers(table.columns[:1], _REMEDY)[:, 0])
        return f"{'the first column of ' * (len(table.columns) > 1)}graph_attributes (regression)"
    return "none"
