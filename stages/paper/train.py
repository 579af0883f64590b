"""Train a dataset's GCN for each seed, and a feature-only MLP to compare its held-out accuracy with."""

from functools import partial

import pandas as pd
from torch_geometric.data import Data

from gxbench.execution.checkpoint import Tables
from gxbench.models.classifier import Training, accuracy
from gxbench.models.weights import weights_of
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_seeds
from stages.common.recovery import unfinished
from stages.common.stage import run_stage
from stages.paper import stored
from stages.paper.validation import validate_params


def train(training: Training, data: Data, seed: int) -> Tables:
    """The GCN's weights, and the table `accuracy`."""
    gcn, mlp = training.gcn(data, seed), training.mlp(data, seed)
    scores = [
        {"seed": seed, "model": name, "accuracy": accuracy(logits, data, data.test_mask)}
        for name, logits in (("gcn", gcn(data.x, data.edge_index)), ("mlp", mlp(data.x)))
    ]
    return weights_of(gcn) | {"accuracy": pd.DataFrame(scores)}


def main(dataset: str) -> None:
    trained = {
        str(seed): dict(unfinished().once(partial(train, read_block("model", Training), data, seed)))
        for seed, data in stored.graphs(dataset, read_seeds())
    }
    scores = pd.concat([tables.pop("accuracy") for tables in trained.values()])
    write_groups(trained, path_of("models", dataset))
    write_groups({"accuracy": scores}, path_of("accuracy", dataset))


if __name__ == "__main__":
    run_stage(main, validate_params)
