"""The graphs and models of earlier stages, seed by seed."""

from collections.abc import Iterator

import numpy as np
from torch import nn
from torch_geometric.data import Data
from tqdm import tqdm

from gxbench.datasets.validation import to_data
from gxbench.models.classifier import Training
from gxbench.models.weights import with_weights
from stages.common.artefacts import path_of, read_groups
from stages.common.params import read_block


def graphs(dataset: str, seeds: list[int]) -> Iterator[tuple[int, Data]]:
    groups = read_groups(path_of("graphs", dataset))
    for seed in tqdm(seeds, desc=dataset, unit="seed", delay=2, leave=False):
        yield seed, to_data(groups[str(seed)])


def models(dataset: str, seeds: list[int]) -> Iterator[tuple[int, Data, nn.Module]]:
    for seed, data in graphs(dataset, seeds):
        yield (
            seed,
            data,
            with_weights(read_block("model", Training).untrained(data), weights("models", dataset, seed)),
        )


def weights(step: str, dataset: str, seed: int) -> dict[str, np.ndarray]:
    return read_groups(path_of(step, dataset))[str(seed)]
