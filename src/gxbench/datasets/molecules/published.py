"""The published datasets of molecules, from a download or a local copy, with their ground truths."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np
import torch
from torch_geometric.data import Data

from gxbench.datasets.graph_list import GraphList
from gxbench.datasets.molecules.chemistry import parse, rdkit
from gxbench.datasets.molecules.smiles_table import read_smiles_table
from gxbench.datasets.molecules.truths import true_bonds
from gxbench.datasets.reading import Options, Reading
from gxbench.datasets.tu import read_tu
from gxbench.support.errors import InputError
from gxbench.support.files import atomic

MAX_BYTES = 2**22  # every file is smaller
TIMEOUT_SECONDS = 60
_ATTRIBUTION = (
    "https://raw.githubusercontent.com/google-research/graph-attribution/"
    "03e7495379df26a21395b25c6a14d92dc27fc3b0/data"
)
_CARBONYL = "[CX3]=O"


class Source(NamedTuple):
    url: str
    sha256: str
    pinned: bool = True  # whether the address names a commit, so that any other content is an error
    patterns: tuple[str, ...] = ()  # SMARTS; the label is 1 if each has a match
    label: str | None = None

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


SOURCES = {
    "benzene": Source(
        f"{_ATTRIBUTION}/benzene/benzene_smiles.csv",
        "aa52389639d0989dc5bb726c364fbc38ed520468d6606d67679d24b7e6720a28",
        patterns=("c1ccccc1",),
    ),
    "fluoride-carbonyl": Source(
        f"{_ATTRIBUTION}/logic7/logic7_smiles.csv",
        "7915107a397240cec3daf027d713db2bed107d19d9d941b6d36a4a334a5dfae8",
        patterns=("[FX1]", _CARBONYL),
    ),
    "alkane-carbonyl": Source(
        f"{_ATTRIBUTION}/logic8/logic8_smiles.csv",
        "7c4d1863a2f6a026ef3dafc4c7f54519cdd75aa15ea1f298b08e64fa3b75d11d",
        patterns=("[R0;D2,D1][R0;D2][R0;D2,D1]", _CARBONYL),
    ),
    "mutagenicity": Source(
        "https://github.com/flyingdoog/PGExplainer/raw/master/dataset/Mutagenicity.zip",
        "20c0134bad28fa23a1dd928c6cf5afa6b6f1db10758d8622cfac7245207a95ca",
        pinned=False,
    ),
    "esol": Source(
        "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets/delaney-processed.csv",
        "8c06a76f0c6487d29ab0f903e6a7a7139f189ab3c1178f159c8be8964602f189",
        pinned=False,
        label="measured log solubility in mols per litre",
    ),
}


def copy_of(path: Path) -> str | None:
    """The name of the dataset whose file this is, byte for byte."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return None
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return next((name for name, source in SOURCES.items() if source.sha256 == digest), None)


def fetch(name: str) -> Path:
    """The dataset's file in the user's cache, downloaded on first use."""
    source = SOURCES[name]
    path = Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gxbench", "molecules", source.file
    )
    if path.exists():
        if source.pinned and copy_of(path) != name:
            raise InputError(f"{path}: is not the published file of {name}; delete it to download it again")
        return path
    if source.file.endswith(".csv"):
        rdkit()
    remedy = f"load a copy of {source.file}, or put one in {path.parent}"
    try:
        with urlopen(source.url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_BYTES)
    except (OSError, HTTPException) as error:
        raise InputError(f"could not download {name} from {source.url} ({error}); {remedy}") from error
    with atomic(path) as draft:
        draft.write_bytes(content)
        if copy_of(draft) != name and (source.pinned or not _is_readable(name, draft)):
            raise InputError(f"{source.url} gave something other than the published file of {name}; {remedy}")
    return path


def _is_readable(name: str, path: Path) -> bool:
    try:
        read_published(name, path)
    except InputError:
        return False
    return True


def read_published(name: str, path: Path) -> Reading:
    source = SOURCES[name]
    if name == "mutagenicity":
        reading = read_tu(path, Options())
    else:
        reading = read_smiles_table(path, Options(smiles="smiles", label=source.label))  # type: ignore[assignment]
    graphs: GraphList = reading.data
    if name == "mutagenicity":
        graphs.class_names = ["mutagen", "nonmutagen"]
        for graph in graphs:
            if graph.y:  # the groups explain why a molecule is a mutagen, and not why it is none
                graph.truth_edges = graph.truth_edges[:0]
    if not source.patterns:
        return reading
    # The `label` column of the two carbonyl files belongs to another task.
    label_by_patterns(graphs, *source.patterns)
    told = f"molecules = smiles ({len(graphs):,}); label and ground truth = {' and '.join(source.patterns)}"
    return Reading(graphs, [f"Read {path.name} as {name}: {told}."])


def label_by_patterns(graphs: list[Data], *patterns: str) -> None:
    """Set each molecule's `y` to whether every SMARTS pattern matches, and its ground truth to where."""
    chem = rdkit()
    with chem.rdBase.BlockLogs():
        queries = [chem.MolFromSmarts(pattern) for pattern in patterns]
    if not queries or not all(queries):
        raise InputError(
            f"patterns must be one or more SMARTS, got {', '.join(map(repr, patterns)) or 'none'}"
        )
    for graph in graphs:
        molecule = parse(graph.smiles)
        matches = [molecule.GetSubstructMatches(query) for query in queries]
        rows = [
            (pattern, match, atom)
            for pattern, found in enumerate(matches if all(matches) else ())
            for match, atoms in enumerate(found)
            for atom in atoms
        ]
        graph.y = torch.tensor([int(bool(rows))])
        graph.truth_matches = torch.tensor(rows, dtype=torch.int64).view(-1, 3)
        graph.truth_nodes = graph.truth_matches[:, 2].unique()
        bonds = graph.edge_index[:, graph.edge_index[0] < graph.edge_index[1]].numpy()
        atoms = np.isin(np.arange(len(graph.x)), graph.truth_nodes.numpy())
        graph.truth_edges = torch.from_numpy(bonds.T[true_bonds(atoms[None], bonds)[0]])
