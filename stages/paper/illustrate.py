"""Draw one target before and after GXAttack, on the first seed: Figures 8 and 9."""

from pathlib import Path

import pandas as pd

from gxbench.auditing.rows import flips_from_rows
from gxbench.support.errors import InputError
from stages.common.artefacts import gather
from stages.common.params import read_block, read_seeds
from stages.common.stage import run_stage
from stages.paper import blocks, case_study
from stages.paper.benches import benches
from stages.paper.validation import validate_params


def main() -> None:
    study = read_block("case_study", blocks.CaseStudy)
    ((bench, data),) = benches(study.dataset, read_seeds()[:1])
    found = gather("attacks", [study.dataset], table="flips")
    found = found[(found.attack == "gxattack") & (found.seed == bench.seed)]
    outcome = bench.replay(flips_from_rows(bench.predictor.graph, bench.targets, found), with_edges=True)
    usable = outcome.targets[outcome.targets.status == "ok"]
    target = case_study.typical_target(usable) if study.target is None else study.target
    if target not in usable.target.to_numpy():
        raise InputError(f"case_study.target: {study.dataset} has no node {target} with an explanation")
    truth = pd.DataFrame(data.truth_edges.numpy(), columns=["target", "u", "v"])
    measures, edges, flips, truth = (
        rows[rows.target == target] for rows in (usable, outcome.edges, outcome.flips, truth)
    )
    case = case_study.Case(study.dataset, measures.iloc[0], edges, flips, truth)
    case_study.draw_graphs(case, Path("plots/figure8_graphs.png"))
    case_study.draw_matrices(case, Path("plots/figure9_matrices.png"))


if __name__ == "__main__":
    run_stage(main, validate_params)
