"""The inputs: a graph of the paper's usual size, one ten times as large, and files to read."""

import pickle
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import nn
from torch_geometric.data import Data, HeteroData

import gxbench
from gxbench.datasets.arrays import sorted_distinct
from gxbench.datasets.npz import write_npz
from gxbench.datasets.shapeggen import ShapeGGen
from gxbench.models.classifier import Training

SEED = 20  # no setting was tuned on it
FILE_NODES, FILE_FEATURES, MOTIFS = 20_000, 16, 2_000
MODEL_FILE = """from gxbench.models.classifier import Training

def model(data):
    return Training().untrained(data)
"""


def random_graph(nodes: int, features: int = 32, classes: int = 4, hubs: int = 0) -> Data:
    """Five random edges a node. A feature hints at the class, and each of `hubs` has 30,000 more neighbours."""
    random = np.random.default_rng(SEED)
    u = np.concatenate([random.integers(nodes, size=5 * nodes), np.arange(hubs).repeat(30_000)])
    v = random.integers(nodes, size=len(u))
    keys = sorted_distinct(np.minimum(u, v) * nodes + np.maximum(u, v))
    pairs = np.stack(np.divmod(keys, nodes))
    pairs = pairs[:, pairs[0] != pairs[1]]
    x, y = random.standard_normal((nodes, features), np.float32), random.integers(classes, size=nodes)
    x[np.arange(nodes), y] += 2
    return Data(torch.from_numpy(x), torch.from_numpy(np.hstack([pairs, pairs[::-1]])), y=torch.from_numpy(y))


@dataclass(eq=False)
class Case:
    """Everything at `times` the usual size. What is stored in `folder` is made once."""

    folder: Path
    times: int
    device: str = "cpu"

    @property
    def generator(self) -> ShapeGGen:
        """Syn3's settings, at the same degree."""
        return ShapeGGen(
            motif="house", clusters=50 * self.times, cluster_size=10, connection=0.06 / self.times
        )

    @cached_property
    def graph_file(self) -> Path:
        return self._stored("graph.npz", lambda path: write_npz(self.generator.generate(SEED), path))

    @cached_property
    def data(self) -> Data:
        return gxbench.load(self.graph_file)

    @cached_property
    def model_options(self) -> list[str]:
        weights = self._stored(
            "gcn.pt", lambda path: torch.save(Training().gcn(self.data, 0).state_dict(), path)
        )
        return [*self.untrained_options, "--weights", str(weights)]

    @cached_property
    def untrained_options(self) -> list[str]:
        return ["--model", f"{self._stored('model.py', lambda path: path.write_text(MODEL_FILE))}:model"]

    @cached_property
    def model(self) -> nn.Module:
        model = Training().untrained(self.data)
        model.load_state_dict(torch.load(self.model_options[-1], weights_only=True))
        return model

    def targets(self, every: int = 1) -> list[int]:
        """In random order, so that a loop can be timed on the first few."""
        return np.random.default_rng(SEED).permutation(self.data.num_nodes)[::every].tolist()

    @cached_property
    def report(self) -> Any:
        return gxbench.audit(self.model, self.data, "grad", "rewire", 15, "paper", sanity=None)

    @cached_property
    def saved_audits(self) -> list[str]:
        def save(explainer: str) -> Path:
            return self._stored(
                f"audit-{explainer}",
                lambda path: gxbench.audit(
                    self.model, self.data, explainer, "rewire", 15, "paper", sanity=None
                ).save(path),
            )

        return [str(save(explainer)) for explainer in ("grad", "random")]

    @cached_property
    def heterogeneous(self) -> HeteroData:
        return gxbench.synhin("imdb", motifs=MOTIFS * self.times, seed=SEED)

    @cached_property
    def file_graph(self) -> Data:
        return random_graph(FILE_NODES * self.times, FILE_FEATURES)

    def file(self, kind: str) -> Path:
        write = {"npz": _npz, "csv": _csv, "parquet": _parquet, "planetoid": _planetoid, "pth": _graphxai}[
            kind
        ]
        return self._stored(f"file.{kind}", lambda path: write(self.file_graph, path))

    def _stored(self, name: str, write: Any) -> Path:
        if not (path := self.folder / name).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write(path)
        return path


def _npz(data: Data, path: Path) -> None:
    write_npz({name: values.numpy() for name, values in data}, path)


def _tables(data: Data) -> dict[str, pd.DataFrame]:
    nodes = pd.DataFrame(data.x.numpy()).add_prefix("f").assign(label=data.y.numpy())
    edges = pd.DataFrame(data.edge_index.numpy().T, columns=["source", "target"])
    return {"nodes": nodes.reset_index(names="id"), "edges": edges[edges.source < edges.target]}


def _csv(data: Data, folder: Path) -> None:
    folder.mkdir()
    for name, table in _tables(data).items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.4f")


def _parquet(data: Data, folder: Path) -> None:
    folder.mkdir()
    for name, table in _tables(data).items():
        table.to_parquet(folder / f"{name}.parquet", index=False)


def _planetoid(data: Data, folder: Path) -> None:
    folder.mkdir()
    x, y, test = sparse.csr_matrix(data.x.numpy()), np.eye(4, dtype=np.int32)[data.y], len(data.x) - 1000
    graph = defaultdict(list)
    for tail, head in data.edge_index.T.tolist():
        graph[tail].append(head)
    parts = {"x": x[:140], "y": y[:140], "allx": x[:test], "ally": y[:test], "tx": x[test:], "ty": y[test:]}
    for name, part in (parts | {"graph": graph}).items():
        (folder / f"ind.made.{name}").write_bytes(pickle.dumps(part, protocol=4))
    (folder / "ind.made.test.index").write_text("".join(f"{node}\n" for node in range(test, len(data.x))))


def _graphxai(data: Data, path: Path) -> None:
    """As GraphXAI saves a dataset, with a stand-in for its class."""
    module: Any = ModuleType("graphxai")
    module.ShapeGGen = type("ShapeGGen", (), {"__module__": "graphxai"})
    dataset, nodes = module.ShapeGGen(), torch.arange(len(data.x))
    dataset.graph, dataset.num_hops = (
        data.clone().update({"shape": (nodes // 5 + 1) * (nodes < len(nodes) // 10)}),
        1,
    )
    with patch.dict(sys.modules, graphxai=module):
        torch.save(dataset, path)
