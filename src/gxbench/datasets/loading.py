"""`gxbench.load`: one entry point for every source of graphs."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch_geometric.data import Data, HeteroData

from gxbench.datasets import csv_folder, ogb, planetoid, tu
from gxbench.datasets.ba_2motifs import generate_ba_2motifs
from gxbench.datasets.graph_list import GraphList
from gxbench.datasets.molecules import published
from gxbench.datasets.molecules.smiles_table import read_smiles_table
from gxbench.datasets.motif_graphs import RECIPES, generate_motif_graph
from gxbench.datasets.named_arrays import read_arrays
from gxbench.datasets.npz import read_npz
from gxbench.datasets.reading import Options, Reading, naming
from gxbench.datasets.saved_graphs import read_saved_graph
from gxbench.datasets.shapeggen import PAPER
from gxbench.datasets.typed_arrays import is_hetero, to_hetero
from gxbench.datasets.typed_graphs import read_typed
from gxbench.datasets.validation import to_data
from gxbench.support.errors import InputError, checked

GRAPH_LISTS = (*published.SOURCES, "ba-2motifs")
BUILT_IN = (*PAPER, *RECIPES, *planetoid.NAMES)


def load(
    source: str | Path,
    *,
    seed: int = 0,
    directed: bool = False,
    id: str | None = None,
    label: str | None = None,
    features: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    ends: Sequence[str] | None = None,
    edge_weight: str | None = None,
    split: int | None = None,
    encoding: str | None = None,
    smiles: str | None = None,
) -> Data | HeteroData | GraphList:
    """A checked graph, or a list of small graphs, from a built-in name or a path.

    Args:
        source: "syn1" to "syn7", "ba-shapes", "tree-cycles", "tree-grid", "cora", "citeseer" or "pubmed";
            a folder with tables of nodes and edges; a list of edges; an `.npz` file; a file from
            `torch.save`; or a Planetoid folder. A built-in name wins over a folder of that name, which
            "./cora" or a `Path` reaches. These give a list: "benzene", "fluoride-carbonyl", "alkane-carbonyl",
            "mutagenicity", "esol" or "ba-2motifs"; a table of SMILES; a TU folder or its zip archive.
        seed: which graph the generator draws. Other sources ignore it.
        directed: each edge is one arc, and `data.directed` is set.
        id, label, features: the columns or arrays that hold these, if they have no usual names.
        categorical: columns to encode one-hot, even if they hold numbers.
        ends: the two columns that hold an edge's source and target.
        edge_weight: the column or array of edge weights, or "none".
        split: which of a file's splits to take, counted from 0. The default is the first.
        encoding: that of the text files, such as "cp1250".
        smiles: the column of SMILES, if it has no usual name.
    """
    lists = {"features": features, "categorical": categorical, "ends": ends}
    given = {
        name: [names] if isinstance(names, str) else list(names)
        for name, names in lists.items()
        if names is not None
    }
    others = {"id": id, "label": label, "edge_weight": edge_weight, "split": split, "encoding": encoding}
    options = checked("", Options, {"directed": bool(directed), "smiles": smiles, **given, **others})
    data, notes = read(source, options, seed)
    if isinstance(data, GraphList) and data.skipped:
        warnings.warn(notes[-1], stacklevel=2)
    return data


def read(source: str | Path, options: Options, seed: int = 0) -> Reading:
    """The graph, and what its files' columns or arrays were read as."""
    name, path = str(source).lower(), Path(source).expanduser()
    if name in BUILT_IN and (isinstance(source, str) or not path.exists()):
        options.allow_only(f"the built-in graph {name}", "directed")
        return _fixed(_built_in(name, seed), options)
    if name in GRAPH_LISTS and (isinstance(source, str) or not path.exists()):
        options.allow_only(f"the built-in dataset {name}")
        if name == "ba-2motifs":
            return Reading(generate_ba_2motifs(seed))
        return published.read_published(name, published.fetch(name))
    if not path.exists():
        names = ", ".join((*BUILT_IN, *GRAPH_LISTS))
        raise InputError(f"{source}: no such file or folder, and not one of {names}")
    if reading := _read_graph_list(path, options):
        return reading
    if path.is_dir() and not csv_folder.holds_tables(path) and (stem := planetoid.find_planetoid(path)):
        options.allow_only("a Planetoid dataset", "directed")
        arrays = planetoid.read_planetoid(stem)
        with naming(path):
            return _fixed(arrays, options)
    if csv_folder.is_table(path) or (path.is_dir() and csv_folder.holds_tables(path)):
        return csv_folder.read_tables(path, options)
    if path.is_dir():
        raise InputError(f"{source}: holds neither nodes.csv and edges.csv nor a Planetoid or TU dataset")
    with naming(path):
        if path.suffix.lower() == ".npz":
            return _read_npz(path, options)
        if path.suffix.lower() in (".pt", ".pth"):
            return read_saved_graph(path, options)
    raise InputError(
        f"{source}: give an .npz file, a .pt file, a list of edges, or a folder with nodes.csv and edges.csv; "
        "or a table of SMILES or a TU dataset; tables may be CSV, TSV, text or Parquet files"
    )


def _read_graph_list(path: Path, options: Options) -> Reading | None:
    if options == Options() and (name := published.copy_of(path)):
        return published.read_published(name, path)
    if tu.is_tu(path) and not (path.is_dir() and csv_folder.holds_tables(path)):
        return tu.read_tu(path, options)
    return read_smiles_table(path, options)


def _built_in(name: str, seed: int) -> dict[str, np.ndarray]:
    if name in PAPER:
        return PAPER[name].generate(seed)
    if name in RECIPES:
        return generate_motif_graph(name, seed)
    return planetoid.read_planetoid(planetoid.fetch_planetoid(name))


def _fixed(arrays: dict[str, np.ndarray], options: Options) -> Reading:
    """Of a source that leaves nothing open."""
    return Reading(to_data(arrays | {"directed": np.array(options.directed)}))


def _read_npz(path: Path, options: Options) -> Reading:
    arrays = read_npz(path)
    if is_hetero(arrays):
        return read_typed(path, to_hetero(arrays), options)
    if "num_nodes_list" in arrays:
        arrays |= {name: array for name, array in ogb.arrays_beside(path).items() if name not in arrays}
    return read_arrays(path, arrays, options)
