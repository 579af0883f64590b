"""What is measured in each run. A record is a mean over the targets that have a result."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxbench.explainers.common.base import Explainer
from gxbench.explainers.fixed_hash import FixedHash
from gxbench.explainers.random import RandomScores
from gxbench.randomisation.cascade import Cascade
from gxbench.randomisation.emprt import EnhancedMPRT, output_entropy
from gxbench.randomisation.mprt import MPRT
from gxbench.randomisation.smprt import SmoothMPRT
from stages.sanity.noisy import Noisy
from stages.sanity.plan import Plan
from stages.sanity.runs import Job, Run, by_explainer, scores_of


class Record(NamedTuple):
    experiment: str
    test: str
    explainer: str  # "model" for a figure about the model itself
    x: float  # the step, N or the level of added noise; otherwise 0
    metric: str
    value: float


def experiment_jobs(plan: Plan) -> list[Job]:
    seeds, deep = plan.experiments.seeds, plan.experiments.deep
    return [
        *[(on_pair, pair, seed) for pair in plan.common.pairs for seed in seeds],
        *[(sample_counts, plan.common.pairs[0], seed) for seed in seeds],
        *[(on_deep_pair, pair, seed) for pair in deep.pairs for seed in deep.seeds],
    ]


def on_pair(run: Run) -> pd.DataFrame:
    slow = run.plan.experiments.gnnexplainer
    cascade = _with_controls(run, [] if slow is None else [slow])
    return pd.DataFrame(
        chain(_ranking(run, cascade), _complexity_curves(run, cascade, run.rows), _added_noise(run))
    )


def on_deep_pair(run: Run) -> pd.DataFrame:
    cascade = _with_controls(run, [])
    curves = _complexity_curves(run, cascade, run.rows[: run.plan.experiments.deep.pools])
    return pd.DataFrame(chain(_layer_orders(run, cascade), curves))


def sample_counts(run: Run) -> pd.DataFrame:
    """sMPRT as N grows. `disagreement` is the gap between a target's scores under two draws of the noise."""
    cascade, test = Cascade(run.predictor, run.explainers, run.seed), SmoothMPRT()
    counts, steps = sorted(set(run.plan.experiments.samples)), cascade.steps(test.order)

    def scores(first_sample: int) -> Iterator[np.ndarray]:
        smoothing = test.smoothing._replace(samples=range(first_sample, first_sample + counts[-1]))
        means = [list(cascade.running_means(step, run.rows, smoothing, counts)) for step in steps]
        for explanations in zip(*means, strict=True):
            status, columns = test.summarise(test.compare(explanations))
            yield by_explainer(cascade, status, columns["score"])

    records: list[Record] = []
    for count, first, second in zip(counts, scores(0), scores(counts[-1]), strict=True):
        records += _means(cascade, "samples", "sMPRT", count, score=first, disagreement=abs(first - second))
        records.append(Record("samples", "sMPRT", "model", count, "explanations", count * len(steps)))
    return pd.DataFrame(records)


def _ranking(run: Run, cascade: Cascade) -> Iterator[Record]:
    tests = run.plan.common.tests() | run.plan.common.variants()
    for name, scores in scores_of(tests, cascade, run.rows).items():
        yield from _means(cascade, "ranking", name, 0, score=scores)
    for name, test in run.plan.common.tests().items():
        status, columns = test.score(cascade, run.rows)
        usable = (status == "ok").reshape(len(cascade.explainers), -1)
        shares = {
            key: by_explainer(cascade, status, columns[key])
            for key in ("collapsed", "saturated")
            if key in columns
        }
        yield from _means(cascade, "ranking", name, 0, share_ok=usable, **shares)


def _complexity_curves(run: Run, cascade: Cascade, rows: np.ndarray) -> Iterator[Record]:
    status, columns = EnhancedMPRT().curve(cascade, rows)
    for step, complexity in enumerate(by_explainer(cascade, status, columns["value"])):
        yield from _means(cascade, "curves", "eMPRT", step, complexity=complexity)
    for step, layers in enumerate(cascade.steps("bottom-up")):
        entropy = output_entropy(cascade.model(layers), run.rows).mean()
        yield Record("curves", "eMPRT", "model", step, "output_entropy", entropy)
    yield Record("curves", "eMPRT", "model", 0, "accuracy", run.accuracy)


def _layer_orders(run: Run, cascade: Cascade) -> Iterator[Record]:
    def log_odds(layers: range) -> np.ndarray:
        output = cascade.model(layers).clean_output
        return (output[:, 0] - output[:, 1:].logsumexp(1)).numpy()

    for name, test in run.plan.common.tests().items():
        if type(test) is not MPRT:
            continue
        status, columns = test.curve(cascade, run.rows)
        similarities = by_explainer(cascade, status, columns["value"])
        for step, layers in enumerate(cascade.steps(test.order)):
            yield from _means(cascade, "order", name, step, similarity=similarities[step])
            # A random last layer may turn the output's sign, which destroys no information.
            kept = abs(np.corrcoef(log_odds(range(0)), log_odds(layers))[0, 1])
            yield Record("order", name, "model", step, "similarity", kept)


def _added_noise(run: Run) -> Iterator[Record]:
    """The scores without noise are those of the ranking."""
    for level in run.plan.experiments.added_noise:
        cascade = Cascade(
            run.predictor, [Noisy(inner=each, level=level) for each in run.explainers], run.seed
        )
        for name, test in run.plan.common.tests().items():
            status, columns = test.score(cascade, run.rows)
            yield from _means(
                cascade, "added_noise", name, level, score=by_explainer(cascade, status, columns["score"])
            )


def _with_controls(run: Run, further: list[Explainer]) -> Cascade:
    return Cascade(run.predictor, [*run.explainers, *further, RandomScores(), FixedHash()], run.seed)


def _means(cascade: Cascade, experiment: str, test: str, x: float, **metrics: np.ndarray) -> Iterator[Record]:
    for metric, values in metrics.items():
        for explainer, row in zip(cascade.explainers, values, strict=True):
            if not np.isnan(row).all():
                yield Record(experiment, test, explainer.name, x, metric, float(np.nanmean(row)))
