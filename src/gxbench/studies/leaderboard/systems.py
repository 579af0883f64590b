"""The leaderboard's graphs and trained models."""

from pathlib import Path

from torch import nn
from torch_geometric.data import Data, HeteroData

from gxbench.core.errors import checked
from gxbench.datasets.loading import load
from gxbench.datasets.npz import read_npz, write_npz
from gxbench.heterogeneous import training as heterogeneous
from gxbench.heterogeneous.generator.generate import synhin
from gxbench.heterogeneous.models.network import Schema
from gxbench.models.classifier import Training
from gxbench.models.weights import weights_of, with_weights
from gxbench.studies.leaderboard.settings import Dataset


def train(name: str, dataset: Dataset, seed: int) -> None:
    data, training = _graph(dataset, seed), _training(name, dataset)
    model = training.gcn(data, seed) if isinstance(training, Training) else training.fit("hgt", data, seed)
    write_npz(weights_of(model), _path(name))


def restore(name: str, dataset: Dataset, seed: int) -> tuple[nn.Module, Data | HeteroData]:
    data, training = _graph(dataset, seed), _training(name, dataset)
    model = (
        training.untrained(data) if isinstance(training, Training) else training.build("hgt", Schema.of(data))
    )
    return with_weights(model, read_npz(_path(name))), data


def _graph(dataset: Dataset, seed: int) -> Data | HeteroData:
    if dataset.synhin is None:
        return load(dataset.source, seed=seed)
    return synhin(dataset.source, seed=seed, **dataset.synhin)


def _training(name: str, dataset: Dataset) -> Training | heterogeneous.Training:
    kind = Training if dataset.synhin is None else heterogeneous.Training
    return checked(f"leaderboard.datasets.{name}.model", kind, dataset.model)


def _path(name: str) -> Path:
    return Path("data", "leaderboard", f"{name}.npz")
