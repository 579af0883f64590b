"""Replay GXAttack's and random flipping's flips against one explainer, on the first seed of every dataset."""

from functools import partial

import pandas as pd

from gxbench.auditing.rows import flips_from_rows, stacked
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.support.registry import method_class
from stages.common.artefacts import gather, path_of, write_groups
from stages.common.params import read_block, read_device, read_names, read_seeds
from stages.common.recovery import shards
from stages.common.stage import run_stage
from stages.paper import blocks, stored
from stages.paper.benches import bench_on
from stages.paper.validation import validate_params

SOURCES = {"gxattack": "attacks", "flip": "baselines"}


def replay(method: Explainer, dataset: str) -> dict[str, pd.DataFrame]:
    ((seed, data, model),) = stored.models(dataset, read_seeds()[:1])
    predictor = Predictor(model, data, device=read_device())
    bench = bench_on(predictor, method.fit(predictor, seed), data, seed)
    tables = [bench.reseeded().assign(attack="none")]
    for attack, step in SOURCES.items():
        rows = gather(step, [dataset], table="flips")
        flips = flips_from_rows(
            predictor.graph, bench.targets, rows[(rows.attack == attack) & (rows.seed == seed)]
        )
        tables.append(bench.replay(flips).targets.assign(attack=attack))
    return {"targets": pd.concat(tables).assign(dataset=dataset)}


def main(explainer: str) -> None:
    method = read_block(f"explainers.{explainer}", method_class("explainer", explainer, Explainer))
    settings = read_block("model", dict), read_seeds()[0], blocks.top_fraction(), read_device()
    parts = [
        shards().once(
            partial(replay, method, dataset),
            settings,
            [path_of(step, dataset).read_bytes() for step in ("graphs", "models", *SOURCES.values())],
        )
        for dataset in read_names("datasets")
    ]
    write_groups(stacked(parts), path_of("transfer", explainer))


if __name__ == "__main__":
    run_stage(main, validate_params)
