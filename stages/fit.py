"""Fit PGExplainer to a dataset's GCN for each seed."""

from functools import partial

from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.weights import weights_of
from gxbench.pipeline import blocks, stored
from gxbench.pipeline.artefacts import path_of, write_groups
from gxbench.pipeline.params import read_block
from gxbench.pipeline.recovery import unfinished
from gxbench.pipeline.stage import run_stage


def fit(explainer: PGExplainer, predictor: Predictor, seed: int) -> Tables:
    return weights_of(explainer.fit(predictor, seed).mlp)


def main(dataset: str) -> None:
    explainer, device = read_block("explainers.pgexplainer", PGExplainer), blocks.device()
    weights = {
        str(seed): unfinished().once(partial(fit, explainer, Predictor(model, data, device=device), seed))
        for seed, data, model in stored.models(dataset, blocks.seeds())
    }
    write_groups(weights, path_of("explainers", dataset))


run_stage(main)
