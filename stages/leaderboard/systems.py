"""The leaderboard's graphs and trained models."""

import hashlib
import os
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData

from gxbench.api.synhin import synhin
from gxbench.datasets.loading import load
from gxbench.datasets.npz import read_npz, write_npz
from gxbench.heterogeneous import training as heterogeneous
from gxbench.models.classifier import Training
from gxbench.models.weights import weights_of, with_weights
from gxbench.support.errors import InputError, checked
from stages.leaderboard.settings import Dataset


def train(name: str, dataset: Dataset, seed: int) -> None:
    data, training = _graph(dataset, seed), _training(name, dataset)
    model = training.gcn(data, seed) if isinstance(training, Training) else training.fit("hgt", data, seed)
    write_npz(weights_of(model) | {"graph_sha256": np.array(_content(data))}, _path(name))


def restore(name: str, dataset: Dataset, seed: int) -> tuple[nn.Module, Data | HeteroData]:
    data, training = _graph(dataset, seed), _training(name, dataset)
    weights = read_npz(_path(name))
    if weights.pop("graph_sha256", None) != _content(data):
        raise InputError(
            f"{name}: not the graph that its model was trained on; "
            f"run `dvc repro --force stages/leaderboard/dvc.yaml:prepare@{name}`"
        )
    model = training.untrained(data) if isinstance(training, Training) else training.build("hgt", data)
    return with_weights(model, weights), data


def _graph(dataset: Dataset, seed: int) -> Data | HeteroData:
    if dataset.synhin is None:
        return load(_located(dataset.source), seed=seed)
    return synhin(dataset.source, seed=seed, **dataset.synhin)


def _located(source: str) -> str | Path:
    """Where a dataset lies differs between machines and changes no result, so it is no parameter."""
    folder = os.environ.get("GXBENCH_REFERENCE_DATA")
    return Path(folder, source) if folder and Path(folder, source).exists() else source


def _content(data: Data | HeteroData) -> str:
    """It is stored with the weights, so that the later stages depend on what the graph holds."""
    digest = hashlib.sha256()
    for store in data.stores:
        for key, value in sorted(store.items()):
            if isinstance(value, Tensor):
                digest.update(f"{key} {list(value.shape)}".encode() + value.numpy().tobytes())
    return digest.hexdigest()


def _training(name: str, dataset: Dataset) -> Training | heterogeneous.Training:
    kind = Training if dataset.synhin is None else heterogeneous.Training
    return checked(f"leaderboard.datasets.{name}.model", kind, dataset.model)


def _path(name: str) -> Path:
    return Path("data", "leaderboard", f"{name}.npz")
