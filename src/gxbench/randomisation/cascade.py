"""A model whose layers are re-initialised one after another, and its explanations along the way."""

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.execution.executor import ONE_MACHINE, Executor
from gxbench.explainers.common.base import Explainer
from gxbench.randomisation.explaining import Explaining, Smoothing
from gxbench.randomisation.layers import find_layers, fresh_states, with_state
from gxbench.support.parallel import one_thread
from gxbench.support.seeds import derive

Order = Literal["top-down", "bottom-up"]
Step = range  # the layers that are random, counted from the input
Kept = TypeVar("Kept")


class Cascade:
    """Everything is computed once, so tests that are given the same cascade share their explanations.

    Explanations come as one `Ragged` with a row per explainer and target: the first explainer's rows first.
    They are always for `predictor.clean_labels`.
    """

    def __init__(
        self,
        predictor: Predictor,
        explainers: Sequence[Explainer],
        seed: int,
        executor: Executor = ONE_MACHINE,
    ) -> None:
        self.predictor, self.explainers, self.seed, self._executor = predictor, explainers, seed, executor
        with one_thread():
            self.layers = find_layers(predictor)
            self._fresh = fresh_states(predictor.model, self.layers, derive(seed, "randomised"))
        self._kept: defaultdict[Step, dict[Hashable, Any]] = defaultdict(dict)

    def keep_fitted(self, fitted: Sequence[Explainer]) -> None:
        """The explainers as they were already fitted to the trained model, with this seed."""
        self._kept[range(0)]["fitted"] = fitted

    def varied(self, predictor: Predictor) -> "Cascade":
        """The cascade of a `Predictor.varied` copy that has the same labels."""
        other = copy.copy(self)
        other.predictor, other._kept = predictor, defaultdict(dict)
        if predictor.x is self.predictor.x:
            # Nothing of the weights is left in the wholly random model.
            last = range(len(self.layers))
            other._kept[last] = self._kept[last]
        return other

    def steps(self, order: Order) -> list[Step]:
        """From the trained model to the wholly random one, which is the same in both orders."""
        depth = len(self.layers)
        return [
            range(done) if order == "bottom-up" else range(depth - done, depth) for done in range(depth + 1)
        ]

    def step_names(self, order: Order) -> list[str]:
        """The layer that each step adds."""
        return ["trained", *[layer.name for layer in self.layers][:: 1 if order == "bottom-up" else -1]]

    def model(self, step: Step) -> Predictor:
        def randomise() -> Predictor:
            state = {name: values for layer in step for name, values in self._fresh[layer].items()}
            model = with_state(self.predictor.model, state)
            return self.predictor.varied(model, labels=self.predictor.clean_labels)

        return self._once(step, "model", randomise) if step else self.predictor

    def explain(self, step: Step, rows: np.ndarray, smoothing: Smoothing | None = None) -> Ragged:
        """The explanations of `rows` at a step, or their mean under noise."""

        def compute() -> Ragged:
            if smoothing is None:
                # A random explainer gets a fresh draw on every randomised model.
                seed = derive(self.seed, "randomised", *step) if step else self.seed
                return self._explaining(step, rows).plain(seed, self._executor)
            return next(self.running_means(step, rows, smoothing, [len(smoothing.samples)]))

        return self._once(step, (rows.tobytes(), smoothing), compute)

    def running_means(
        self, step: Step, rows: np.ndarray, smoothing: Smoothing, counts: Sequence[int]
    ) -> Iterator[Ragged]:
        """The mean explanation after each of `counts` samples."""
        return self._explaining(step, rows).running_means(smoothing, counts, self.seed, step, self._executor)

    def _explaining(self, step: Step, rows: np.ndarray) -> Explaining:
        # One seed for every fit, so that a fitted explainer changes only through the model.
        fitted = self._once(
            step, "fitted", lambda: [each.fit(self.model(step), self.seed) for each in self.explainers]
        )
        return Explaining(self.model(step), fitted, rows)

    def _once(self, step: Step, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        kept = self._kept[step]
        if key not in kept:
            kept[key] = compute()
        return kept[key]
