"""A randomisation test by its name, and its results as tables."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gxbench.auditing.failure_log import FailureLog
from gxbench.auditing.inputs import Inputs
from gxbench.auditing.targets import Targets
from gxbench.execution.executor import Executor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.graph import Variants
from gxbench.randomisation.base import RandomisationTest
from gxbench.randomisation.cascade import Cascade
from gxbench.randomisation.emprt import EnhancedMPRT
from gxbench.randomisation.mprt import MPRT
from gxbench.randomisation.smprt import SmoothMPRT
from gxbench.support.errors import InputError, checked
from gxbench.support.failures import FAILED
from gxbench.support.settings import Whole

TESTS = {test.name: test for test in (MPRT, SmoothMPRT, EnhancedMPRT)}


def as_test(test: str | RandomisationTest) -> RandomisationTest:
    if isinstance(test, RandomisationTest):
        return test
    if not isinstance(test, str) or test not in TESTS:
        raise InputError(f"unknown test {test!r}; choose from {', '.join(TESTS)}, or pass a test object")
    return TESTS[test]()


class Randomised:
    """An explainer on some targets of the user's model, whose tables share their explanations."""

    def __init__(
        self,
        inputs: Inputs,
        explainer: Explainer,
        targets: Targets,
        predicted_class: int | None,
        seed: int,
        executor: Executor,
    ) -> None:
        seed, self._ids = checked("seed", Whole, seed), inputs.ids
        explainer.require(inputs.predictor)
        self._rows = inputs.ids.select(targets, inputs.predictor, seed, predicted_class)
        predictor = inputs.predictor.held_to(Variants.clean(self._rows))
        self._cascade = Cascade(predictor, [explainer], seed, executor)
        self._failures = FailureLog(explainer.name, inputs.predictor, inputs.ids, self._rows)

    def scores(self, test: RandomisationTest) -> pd.DataFrame:
        return self._table(score_table, test, "score")

    def curves(self, test: RandomisationTest) -> pd.DataFrame:
        return self._table(curve_table, test, "value")

    def _table(self, tabulate: Callable, test: RandomisationTest, figure: str) -> pd.DataFrame:
        with self._failures.open():
            table = tabulate(test, self._cascade, self._rows)
        self._failures.warn()
        # On a randomised model, a failure would pass for a change of the explanation.
        table.loc[table.target.isin(self._failures.failed_targets), ["status", figure]] = FAILED, np.nan
        return self._ids.name(table)


def score_table(test: RandomisationTest, cascade: Cascade, rows: np.ndarray) -> pd.DataFrame:
    status, columns = test.score(cascade, rows)
    return pd.DataFrame({"target": rows, "score": columns["score"], "status": status} | columns)


def curve_table(test: RandomisationTest, cascade: Cascade, rows: np.ndarray) -> pd.DataFrame:
    status, columns = test.curve(cascade, rows)
    layers = cascade.step_names(test.order)
    return pd.DataFrame(
        {
            "target": rows.repeat(len(layers)),
            "step": np.tile(np.arange(len(layers)), len(rows)),
            "layer": layers * len(rows),
            "value": columns["value"].T.ravel(),
            "status": status.repeat(len(layers)),
        }
    )
