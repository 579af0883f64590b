"""The failures of one run's explainer, in the user's ids."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gxbench.auditing.rows import flip_rows
from gxbench.auditing.targets import NodeIds
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.support.errors import InputError
from gxbench.support.failures import Failure, describe_failures, logging_to


@dataclass(eq=False)
class FailureLog:
    """It counts each target and set of flips once, so that the count does not depend on where the batches ran."""

    explainer: str
    predictor: Predictor
    ids: NodeIds
    targets: np.ndarray
    _first: dict[tuple, tuple[Failure, bool]] = field(default_factory=dict, init=False)

    @contextmanager
    def open(self, *, altered_model: bool = False) -> Iterator[list[Failure]]:
        """Inside, an exception costs one explanation. It is an error if no target's clean graph was explained."""
        log: list[Failure] = []
        with logging_to(log):
            yield log
        if log and not self._first and not altered_model:
            self._require_a_success(log)
        for each in log:
            self._first.setdefault((each.target, each.flips, each.molecule), (each, altered_model))

    @property
    def failed_targets(self) -> set[int]:
        return {target for target, *_ in self._first}

    def summary(self) -> dict[str, Any] | None:
        if not self._first:
            return None
        first, altered_model = next(iter(self._first.values()))
        target, keys = np.array([first.target]), np.array(first.flips, np.int64)
        flips = self.ids.name(flip_rows(self.predictor.graph, target, Ragged(keys, np.array([0, len(keys)]))))
        return {
            "count": len(self._first),
            "targets": len(self.failed_targets),
            "first": {
                "target": self.ids.target_names(target).tolist()[0],
                "flips": flips.drop(columns="target").to_dict("records"),
                "altered_model": altered_model,
                "error": first.error,
                **({"molecule": first.molecule} if first.molecule else {}),
            },
        }

    def warn(self) -> None:
        """For a result that has no report to say it in."""
        if summary := self.summary():
            warnings.warn(describe_failures(summary), stacklevel=4)

    def _require_a_success(self, log: list[Failure]) -> None:
        failed = np.isin(self.targets, [each.target for each in log if not each.flips and not each.molecule])
        if failed.any() and not self.predictor.degree[self.targets[~failed]].any():
            raise InputError(f"explainer {self.explainer} failed on every target: {log[0].error}")
