"""The meta-evaluation of every test, on each pair of dataset and model."""

import numpy as np
import pandas as pd

from gxbench.engine.predictor import Predictor
from gxbench.randomisation.cascade import Cascade
from gxbench.randomisation.meta import meta_evaluate
from stages.sanity.plan import Plan
from stages.sanity.runs import Job, Run, direction, scores_of


def reliability_jobs(plan: Plan) -> list[Job]:
    return [(reliability, pair, seed) for pair in plan.common.pairs for seed in plan.meta_evaluation.seeds]


def reliability(run: Run) -> pd.DataFrame:
    tests = run.plan.common.tests() | run.plan.common.variants()
    cascade = Cascade(run.predictor, run.explainers, run.seed)

    def scorer(predictor: Predictor) -> dict[str, np.ndarray]:
        # The tests keep their seed, so that only the perturbation differs between before and after.
        scores = scores_of(tests, cascade.varied(predictor), run.rows)
        return {name: direction(tests, name) * values for name, values in scores.items()}

    table = meta_evaluate(scorer, run.predictor, run.rows, run.plan.meta_evaluation.perturbations, run.seed)
    return table.melt(["test", "perturbation"], var_name="metric")
