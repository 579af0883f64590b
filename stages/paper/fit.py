"""Fit PGExplainer to a dataset's GCN for each seed."""

from functools import partial

from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.weights import weights_of
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_device, read_seeds
from stages.common.recovery import unfinished
from stages.common.stage import run_stage
from stages.paper import stored
from stages.paper.validation import validate_params


def fit(explainer: PGExplainer, predictor: Predictor, seed: int) -> Tables:
    return weights_of(explainer.fit(predictor, seed).mlp)


def main(dataset: str) -> None:
    explainer, device = read_block("explainers.pgexplainer", PGExplainer), read_device()
    weights = {
        str(seed): unfinished().once(partial(fit, explainer, Predictor(model, data, device=device), seed))
        for seed, data, model in stored.models(dataset, read_seeds())
    }
    write_groups(weights, path_of("explainers", dataset))


if __name__ == "__main__":
    run_stage(main, validate_params)
