"""Each task's data: generated, read from the folder of reference data, or downloaded."""

import os
from pathlib import Path

import numpy as np
from torch_geometric.data import Data, HeteroData
from torch_geometric.datasets import HeterophilousGraphDataset

from gxbench.api.synhin import synhin
from gxbench.datasets.graph_list import GraphList
from gxbench.datasets.loading import load
from gxbench.models.autoencoder import with_held_out_links
from gxbench.models.gine import split
from gxbench.support.errors import InputError
from stages.common.locations import located
from stages.leaderboard.mutagenicity import with_smiles
from stages.leaderboard.settings import Task


def data_of(task: Task, seed: int) -> Data | HeteroData | GraphList:
    """With one split, so that what is held out is held out from every model."""
    if task.synhin is not None:
        return synhin(task.source, seed=seed, **task.synhin)
    data = load(_located(task), seed=seed)
    if isinstance(data, GraphList):
        data = with_smiles(data) if task.source == "mutagenicity" else data
        data.masks = {"test_mask": np.isin(np.arange(len(data)), split(data, seed)[1])}
    return with_held_out_links(data, seed) if task.model == "gae" else data


def _located(task: Task) -> str | Path:
    if task.file and isinstance(copy := located(task.file), Path):
        return copy
    return _downloaded_by_pyg(task) if task.source == "minesweeper" else task.source


def _downloaded_by_pyg(task: Task) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gxbench", "heterophilous")
    try:
        return Path(HeterophilousGraphDataset(str(cache), task.source).raw_paths[0])
    except OSError as error:
        raise InputError(
            f"could not download {task.source} ({error}); put a copy at $GXBENCH_REFERENCE_DATA/{task.file}"
        ) from error
